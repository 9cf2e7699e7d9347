// Package live owns the watches that stand in for stats. It never interprets an
// event: a watch that has not fired spares one stat, and all else gets the ordinary scan.
//
// Mapped, asynchronous and half-done writes fire nothing, but each needs a
// descriptor. So a file's watch fires on any open, and comes to count in this order:
//
//  1. Open the file, so that our own open comes before the watch.
//  2. Set the watch on that handle. A writer who opens later fires it.
//  3. Test for a writer, however old the file is. One who opened earlier fails the test.
//  4. Let a later scan stat that inode and believe its stamp.
//
// Steps 1 to 3 are in arm.go, and step 4 is in folder.go.
package live

import (
	"context"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

const (
	// squeezedScans is how long a Set makes do with less after the user ran out of watches.
	squeezedScans = 1000
	// spareWatches are left in our half for the Set's owner, such as a server that watches its socket.
	spareWatches = 2
	// parts is how many pieces the half is cut into, for several Sets to share it.
	parts = 128
)

// Set holds the watches of some Views. They must share them, since setting a
// watch opens the file and so fires any other. A Set and its Views are for one
// goroutine at a time.
type Set struct {
	// Budget, if positive, is the most watches to hold. All of a user's Sets hold at most half of the limit anyway.
	Budget int

	fsys    disk.FS
	watcher disk.Watcher // nil where there is none
	byID    map[disk.WatchID]*watch
	byInode map[inode]*watch
	views   []*View
	scans   int // so far; the clock by which setting a watch is put off

	half                  int     // of the user's limit
	claims                *claims // nil where no other process can have these watches
	claimed               int64   // parts
	squeezed, squeezedFor int
}

// inode names a file for as long as a watch keeps it from being freed.
type inode struct{ device, number uint64 }

func inodeOf(stat *disk.Stat) inode { return inode{stat.Device, stat.Inode} }

type watch struct {
	inode inode
	id    disk.WatchID
	ended bool
	// holders are the folders that rely on it, once for each name.
	holders []*folder
	first   [1]*folder // spares most watches an allocation
}

func (w *watch) stands() bool { return w != nil && !w.ended }

// NewSet returns an empty Set. If it can hold no watches it says why, and still works.
func NewSet(fsys disk.FS) (*Set, error) {
	s := &Set{fsys: fsys}
	return s, s.open()
}

func (s *Set) open() (err error) {
	s.byID, s.byInode = map[disk.WatchID]*watch{}, map[inode]*watch{}
	if s.watcher, err = disk.NewWatcher(s.fsys); err != nil {
		return err
	}
	if s.half, s.claimed = s.watcher.Limit()/2, parts; s.fsys == disk.Native() {
		s.claims, s.claimed = openClaims(), 0
	}
	return nil
}

// Len counts the watches that are held.
func (s *Set) Len() int { return len(s.byID) }

// Full reports whether the Set may take no more watches.
func (s *Set) Full() bool {
	if s.Budget > 0 && s.Len() >= s.Budget || s.scans < s.squeezedFor && s.Len() >= s.squeezed {
		return true
	}
	for s.Len()+spareWatches >= int(int64(s.half)*s.claimed/parts) {
		if s.claims == nil || !s.claims.takeOne() {
			return true
		}
		s.claimed++
	}
	return false
}

// Close removes all watches. The Views then stat every file.
func (s *Set) Close() (err error) {
	for _, w := range s.byID {
		w.ended = true
	}
	s.doubtAll()
	if s.watcher != nil {
		err = s.watcher.Close()
	}
	if s.claims != nil {
		s.claims.close()
	}
	s.watcher, s.claims, s.byID, s.byInode, s.half = nil, nil, nil, nil, 0
	return err
}

func (s *Set) doubtAll() {
	for _, v := range s.views {
		v.doubted = true
	}
}

// restart replaces the Watcher, which costs less than removing each watch.
func (s *Set) restart() {
	s.Close()
	s.open() // with none, scans stat
}

func (s *Set) add(id disk.WatchID, at inode) *watch {
	w := &watch{inode: at, id: id}
	w.holders = w.first[:0]
	s.byID[id], s.byInode[at] = w, w
	return w
}

func (s *Set) end(w *watch) {
	w.ended = true
	delete(s.byID, w.id)
	delete(s.byInode, w.inode)
	for _, f := range w.holders {
		f.stir()
	}
	w.holders, w.first[0] = nil, nil
}

func (s *Set) remove(w *watch) {
	s.watcher.Remove(w.id)
	s.end(w)
}

func (w *watch) hold(f *folder) {
	if w.stands() {
		w.holders = append(w.holders, f)
	}
}

// release undoes one hold, and removes a watch that no one needs.
func (s *Set) release(w *watch, f *folder) {
	if !w.stands() {
		return
	}
	i := slices.Index(w.holders, f)
	if w.holders = slices.Delete(w.holders, i, i+1); len(w.holders) == 0 {
		s.remove(w)
	}
}

// drain takes in all that has happened so far.
func (s *Set) drain() {
	if s.watcher == nil {
		return
	}
	drained := s.watcher.Drain(func(id disk.WatchID) {
		if w := s.byID[id]; w != nil {
			s.end(w)
		}
	})
	if drained.Lost {
		s.restart()
	} else if drained.Remounted {
		s.doubtAll()
	}
}

// squeeze makes do with half of the watches, since the user's editor needs some too.
func (s *Set) squeeze() {
	s.squeezed, s.squeezedFor = s.Len()/2, s.scans+squeezedScans
	if s.Len() > 0 {
		s.restart()
	}
}

// Idle keeps the kernel's queue from overflowing until ctx is done, and mends the Views
// whenever it has fallen silent. While nothing fires it uses no CPU.
func (s *Set) Idle(ctx context.Context) {
	const gather = 5 * time.Millisecond // so that a busy program does not wake us for each file
	for ctx.Err() == nil {
		for limit := time.Duration(-1); disk.Await(ctx, s.fsys, s.watcher, limit) && s.fsys.Sleep(ctx, gather) == nil; limit = gather {
			s.drain()
		}
		for _, v := range s.views {
			v.mend(ctx)
		}
	}
}
