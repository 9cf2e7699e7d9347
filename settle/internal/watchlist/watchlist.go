// Package watchlist owns waiting for a change among scattered paths, such as a
// trace names: files anywhere, absences, links, and listings without what they list.
// No Selection can say those, so a settle.Live cannot wait for them.
//
// It watches the folders that hold the paths, and polls those that it cannot
// watch. A watch says only where to look again.
package watchlist

import (
	"context"
	"io/fs"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/question"
)

// rewriteDelay is how long after a command sets out to write a file it may still not have opened it.
const rewriteDelay = 100 * time.Millisecond

// largestUnread is the size up to which a file that was only stat-ed is read, so that a touch does not count.
const largestUnread = 64 << 20

// List holds absolute paths whose folders are no symlinks. Its methods must be called one at a time.
type List struct {
	asker *question.Asker
	folders
	differing map[*folder]bool // those that may hold a Difference
	own       map[string]bool  // what the command has written, and whether all below it is its own too
	// rewriting holds the files that the command read and is now changing, and when
	// to see if it has finished. That is zero until their folder is next stirred.
	rewriting map[string]time.Time
}

// Difference is a change, with what is there now.
type Difference struct {
	settle.Change
	Now question.Answer
}

// entry is what counts of one name in a folder.
type entry struct {
	kind     question.Kind
	was, now question.Answer
}

// listing is a folder's names and kinds.
type listing struct{ was, now map[string]settle.Kind }

// New returns an empty list, which must be closed.
func New(asker *question.Asker) *List {
	return &List{asker: asker, folders: newFolders(asker.Disk), differing: map[*folder]bool{}, own: map[string]bool{}, rewriting: map[string]time.Time{}}
}

// Add has a path count by a kind of question: Entry, Stamp or Bytes. Seen is what the
// command found there, less the digest. Nil stands for whatever is there now.
func (l *List) Add(path string, kind question.Kind, seen *question.State) {
	if kind == question.Stamp && l.look(path, kind).Stat.Size <= largestUnread {
		kind = question.Bytes // which is why make looks at a time
	}
	dir, name := fspath.Split(path)
	f := l.folder(dir)
	if e := f.entries[name]; e != nil && (e.kind == question.Bytes || e.kind == kind || kind == question.Entry) {
		return
	}
	now := l.look(path, kind)
	e := &entry{kind: kind, was: answer(kind, now), now: answer(kind, now)}
	if seen != nil && !alike(kind, *seen, now) {
		e.was, l.differing[f] = answer(kind, *seen), true
	}
	f.entries[name] = e
}

// Missed notes a change that was made before its path was added.
func (l *List) Missed(op settle.Op, path string) {
	l.Add(path, question.Entry, nil)
	dir, name := fspath.Split(path)
	f := l.folder(dir)
	if l.differing[f], f.entries[name].was = true, question.Absent; op != settle.Added {
		f.entries[name].was = question.Answer{0: 'u', 31: 'u'} // unlike any other
	}
}

// alike reports whether the command would find the same now.
func alike(kind question.Kind, seen, now question.State) bool {
	return answer(question.Entry, seen) == answer(question.Entry, now) &&
		(kind == question.Entry || seen.Kind != settle.File || seen.Stat.Size == now.Stat.Size && seen.Stat.Mtime == now.Stat.Mtime && seen.Stat.ID.Low == now.Stat.ID.Low)
}

func answer(kind question.Kind, s question.State) question.Answer {
	if s.Kind != settle.File {
		kind, s.Stat.Mode = question.Entry, 0 // a command may well set the permissions of its folders
	}
	return kind.Answer(s)
}

// look takes what cannot be read for a file with no content, and what cannot be stat-ed for absent.
func (l *List) look(path string, kind question.Kind) question.State {
	var read question.State
	if kind == question.Bytes {
		read, _ = l.asker.LookAt(question.ReadEntry, path)
	}
	// The stat comes last, so that it vouches for the digest if it is the one that the command saw.
	state, _ := l.asker.LookAt(question.StatEntry, path)
	state.Digest = read.Digest
	return state
}

// AddListing has a folder's names and kinds count. Nil stands for those that it has now.
func (l *List) AddListing(ctx context.Context, path string, seen map[string]settle.Kind) {
	if f := l.folder(path); f.listing == nil {
		f.listing = &listing{was: seen, now: l.list(ctx, path)}
		if l.differing[f] = true; seen == nil {
			f.listing.was = f.listing.now
		}
	}
}

func (l *List) list(ctx context.Context, path string) map[string]settle.Kind {
	entries, _ := l.asker.Index.List(ctx, path)
	kinds := make(map[string]settle.Kind, len(entries))
	for _, e := range entries {
		kinds[e.Name] = e.Kind
	}
	return kinds
}

// Own says that the command is about to write a path, so that neither it nor anything below it counts.
// A source is a file that the command read first. That counts again, as it is left, once it has been closed.
func (l *List) Own(path string, source bool) {
	dir, name := fspath.Split(path)
	if l.own[path] = true; source {
		delete(l.folder(dir).entries, name)
		l.rewriting[path] = time.Now().Add(rewriteDelay)
	}
}

// Share has what others put in one of the command's folders count.
func (l *List) Share(folder string) { l.own[folder] = false }

// Disown says that the command's attempt to write a path came to nothing.
func (l *List) Disown(path string) { delete(l.own, path) }

// Owns reports whether the command has written a path, or a folder above it that is not shared.
func (l *List) Owns(path string) bool {
	if _, written := l.own[path]; written {
		return true
	}
	for above := ""; path != above; path, above = fspath.Dir(path), path {
		if l.own[path] {
			return true
		}
	}
	return false
}

// Ended says that the command has ended, so its sources are as it leaves them.
func (l *List) Ended() {
	for path := range l.rewriting {
		if l.writers(path) != disk.WritersPresent { // or it has left a process at work
			l.takeBack(path)
		}
	}
	clear(l.rewriting)
}

func (l *List) takeBack(path string) {
	delete(l.rewriting, path)
	delete(l.own, path)
	l.Add(path, question.Bytes, nil)
	// If the command made or removed it, that is no change to the listing.
	if dir, name := fspath.Split(path); l.folder(dir).listing != nil {
		listing, kind := l.folder(dir).listing, l.look(path, question.Entry).Kind
		listing.was[name], listing.now[name] = kind, kind
	}
}

func (l *List) writers(path string) disk.Writers {
	folder, name := fspath.Split(path)
	dir, err := l.fsys.OpenDir(folder)
	if err != nil {
		return disk.WritersUnknown
	}
	defer dir.Close()
	if stat, err := dir.Lstat(name); err != nil || stat.Mode&fs.ModeType != 0 {
		return disk.WritersUnknown
	}
	file, err := dir.Open(name)
	if err != nil {
		return disk.WritersUnknown
	}
	defer file.Close()
	return file.Writers()
}

// Refresh looks again wherever something may have changed.
func (l *List) Refresh(ctx context.Context) {
	stirred := l.stirred()
	for f := range stirred {
		for name, e := range f.entries {
			e.now = answer(e.kind, l.look(disk.Join(f.path, name), e.kind))
		}
		if l.differing[f] = true; f.listing != nil {
			f.listing.now = l.list(ctx, f.path)
		}
	}
	for path, due := range l.rewriting {
		switch {
		case due.IsZero() && stirred[l.folder(fspath.Dir(path))]:
			l.rewriting[path] = time.Now().Add(rewriteDelay)
		case due.IsZero() || time.Now().Before(due):
		case l.writers(path) == disk.WritersNone:
			l.takeBack(path)
		default:
			l.rewriting[path] = time.Time{}
		}
	}
}

// Differences compares what Refresh found with what the command saw. A path may come more than once, and then first as an entry.
func (l *List) Differences() (found []Difference) {
	for f := range l.differing {
		before := len(found)
		note := func(name string, was, now question.Answer) {
			if path := disk.Join(f.path, name); was != now && !l.Owns(path) {
				found = append(found, Difference{settle.Change{Op: opOf(was, now), Path: path}, now})
			}
		}
		for name, e := range f.entries {
			note(name, e.was, e.now)
		}
		if f.listing != nil {
			for _, kinds := range [...]map[string]settle.Kind{f.listing.was, f.listing.now} {
				for name := range kinds {
					note(name, question.Answer{byte(f.listing.was[name])}, question.Answer{byte(f.listing.now[name])})
				}
			}
		}
		if len(found) == before {
			delete(l.differing, f)
		}
	}
	return found
}

func opOf(was, now question.Answer) settle.Op {
	switch question.Absent {
	case was:
		return settle.Added
	case now:
		return settle.Removed
	}
	return settle.Modified
}

// Await returns once Refresh may find something new, or ctx is done. Where it must poll, that is after interval.
func (l *List) Await(ctx context.Context, interval time.Duration) {
	const forever = time.Duration(-1)
	limit := forever
	if len(l.polled) > 0 {
		limit = interval
	}
	wakeAt := func(due time.Time) {
		if left := max(0, time.Until(due)); !due.IsZero() && (limit == forever || left < limit) {
			limit = left
		}
	}
	for _, due := range l.rewriting {
		wakeAt(due)
	}
	for f := range l.resting {
		wakeAt(f.rested)
	}
	disk.Await(ctx, l.fsys, l.watcher, limit)
}
