package live

import (
	"errors"
	"math"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
)

const (
	// Setting a watch costs about as much as statsPerWatch stats, and the next grep
	// undoes it. So beyond freeWatches a scan, watches are set only as fast as the
	// stats that they would have spared pay for them.
	statsPerWatch, freeWatches = 8, 1024
	unlimited                  = math.MaxInt

	mostMends       = 16 // between two scans that are asked for
	longestPatience = 64 // scans
	// Arming asks whether to stop after this many watches, which take a fraction of a millisecond.
	armingSlice = 16
)

// reach is what a round of arming takes on.
type reach uint8

const (
	onlyFolders reach = iota
	allFiles
	unchangedFiles // it stops at the first sign of a change, which can wait until someone asks
)

// arming is one round of setting the watches that a View lacks.
type arming struct {
	view  *View
	rule  scan.Rule
	root  disk.Dir
	reach reach
	stop  func() bool

	tried   int
	stopped bool
}

// arm sets missing watches until stop holds, and reports whether it got to the end.
// They count after the next scan.
func (v *View) arm(reach reach, stop func() bool) (finished bool) {
	if v.isQuiet() || v.set.Full() {
		return true
	}
	root, err := v.scanner.OpenDir(".")
	if err != nil {
		return true
	}
	defer root.Close()
	a := arming{view: v, rule: v.scanner.NewRule(), root: root, reach: reach, stop: stop}
	for _, top := range v.tops {
		a.tree(top)
	}
	if !a.stopped {
		v.credit = min(v.credit, freeWatches)
	}
	return !a.stopped
}

func (a *arming) isOver() bool { return a.stopped || a.view.set.Full() }

func (a *arming) tree(f *folder) {
	if f.quiet && !a.view.doubted || f.last.found.Record == nil || a.isOver() {
		return
	}
	if a.view.set.scans >= f.armAt && a.lacksAny(f) {
		if a.folder(f) {
			f.patience = 0
		} else {
			f.patience = min(2*f.patience+1, longestPatience)
			f.armAt = a.view.set.scans + f.patience
		}
	}
	for _, sub := range f.last.subfolders {
		a.tree(sub)
	}
}

func (a *arming) lacksAny(f *folder) bool {
	if !f.last.own.stands() {
		return true
	}
	for i := 0; a.reach != onlyFolders && a.view.credit > 0 && i < f.last.found.Record.Len(); i++ {
		if f.lacksWatch(i) {
			return true
		}
	}
	return false
}

// lacksWatch leaves out the files that the next scan will open, which would fire the watch.
func (f *folder) lacksWatch(entry int) bool {
	record := f.last.found.Record
	return !f.last.entry(entry).stands() && f.needsWatch(entry) && record.Entry(entry).Verdict() == index.Settled && !f.isCheckedAsRules(entry)
}

// folder watches a folder and its files, and reports whether no watch was refused.
func (a *arming) folder(f *folder) bool {
	if a.reach == unchangedFiles && !f.last.own.stands() {
		a.stopped = true
		return true
	}
	found := f.last.found
	dir, err := a.root.OpenDir(found.Path, f.parent == nil)
	if err != nil {
		return false
	}
	defer dir.Close()
	if !f.last.own.stands() && !a.watchDir(dir) {
		return false
	}
	granted := true
	for i := 0; a.reach != onlyFolders && a.view.credit > 0 && i < found.Record.Len() && !a.isOver(); i++ {
		if f.lacksWatch(i) && !a.watchFile(dir, found.Record, i) {
			granted = false
		}
	}
	return granted
}

func (a *arming) watchDir(dir disk.Dir) bool {
	stat, err := dir.Stat()
	if err != nil || !a.isWatchable(&stat, func() (disk.Mount, error) { return dir.Mount(".") }) {
		return false
	}
	if a.view.set.byInode[inodeOf(&stat)] != nil {
		return true
	}
	id, err := a.view.set.watcher.WatchDir(dir)
	return a.took(id, err, &stat) != nil
}

func (a *arming) watchFile(dir disk.Dir, record index.Record, entry int) bool {
	set, name := a.view.set, record.Name(entry)
	// It may be watched under another name, and opening it would fire that watch.
	stat, err := dir.Lstat(name)
	if err != nil || !stat.Mode.IsRegular() || set.byInode[inodeOf(&stat)] != nil {
		return true
	}
	if a.reach == unchangedFiles && stat.Ctime != record.Entry(entry).Get().Stamp.Stat.Ctime {
		a.stopped = true
		return true
	}
	a.view.credit--
	file, err := dir.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	if stat, err = file.Stat(); err != nil || !stat.Mode.IsRegular() || !a.isWatchable(&stat, file.Mount) {
		return false
	}
	id, err := set.watcher.WatchFile(file)
	w := a.took(id, err, &stat)
	if w != nil && file.Writers() != disk.WritersNone {
		set.remove(w)
	}
	return w.stands()
}

func (a *arming) isWatchable(stat *disk.Stat, describe func() (disk.Mount, error)) bool {
	m, err := a.rule.Mount(stat.Device, describe)
	return err == nil && m.Watchable()
}

// took notes the outcome of asking for a watch.
func (a *arming) took(id disk.WatchID, err error, stat *disk.Stat) *watch {
	if a.tried++; a.tried%armingSlice == 0 {
		a.stopped = a.stop()
	}
	set := a.view.set
	if errors.Is(err, disk.ErrWatchLimit) {
		set.squeeze()
	}
	if err != nil {
		return nil
	}
	if fired := set.byInode[inodeOf(stat)]; fired != nil { // or the kernel would have refused a second
		set.end(fired)
	}
	w := set.add(id, inodeOf(stat))
	a.view.unconfirmed = append(a.view.unconfirmed, w)
	return w
}
