package settle

import (
	"io/fs"
	"path/filepath"
	"runtime"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// finder examines files by path, with no listing. It keeps the last folder open.
type finder struct {
	examiner
	once         bool // it has one path to find, for which opening the folder does not pay
	stopsAtLinks bool

	root         disk.Dir // opened with the second folder, when it starts to pay
	opened       int
	at           place
	record       record
	rewind       rewind
	next         int // the entry after the last one found
	maybePending bool
}

func (x *finder) close() {
	for _, dir := range []disk.Dir{x.at.dir, x.root} {
		if dir != nil {
			dir.Close()
		}
	}
	x.flushCounts()
	runtime.KeepAlive(x.ix)
}

// find returns the fact about what path leads to.
func (x *finder) find(path string) (fact, error) {
	target := path
	for range maxLinkHops {
		f, err := x.findHere(target)
		if err == nil && f.kind == Symlink && !x.stopsAtLinks {
			var link string
			if link, err = x.at.dir.Readlink(x.at.name); err == nil {
				target = x.ix.relative(tidyPath(disk.Join(x.at.dirPath, filepath.ToSlash(link))))
				continue
			}
		}
		if disk.IsAbsent(err) || err == nil && f.kind == 0 {
			err = fs.ErrNotExist
		}
		if err != nil {
			return fact{}, pathError("read", path, err)
		}
		return f, nil
	}
	return fact{}, pathError("read", path, ErrLinkLoop)
}

// findHere is find without following a final symlink.
func (x *finder) findHere(path string) (fact, error) {
	dirPath, name := splitPath(path)
	if x.at.dir == nil || dirPath != x.at.dirPath {
		x.enter(dirPath)
	}
	x.at.name = name

	known := x.recorded(name)
	if x.maybePending {
		if f, ok := x.ix.table.pendingFact(dirPath, name, x.era); ok {
			known = f
		}
	}
	if x.at.dir == nil {
		if x.once && x.reusesByPath(path, &known) {
			return known, nil
		}
		if err := x.open(); err != nil {
			return fact{}, err
		}
	}
	f := known
	if f.verdict != Settled {
		f.kind = 0 // no listing says that it is safe to open
	}
	changed, err := x.examine(&x.at, &f)
	if changed && f != known && f.kind == File && (f.verdict == Settled || known.verdict == Settled) {
		x.ix.table.addPending(dirPath, name, f, x.era)
		x.maybePending = true
	}
	return f, err
}

// reusesByPath is examiner.reuses where that needs no open folder.
func (x *finder) reusesByPath(path string, known *fact) bool {
	if known.verdict != Settled || x.run.allMounts() == nil {
		return false
	}
	raw, err := x.run.fsys.Lstat(disk.Join(x.ix.root, path))
	x.mount = x.run.knownMount(raw.Device)
	return err == nil && x.mount != nil && !x.mount.policy.CachedAttributes && x.reuses(&x.at, &known.stamp, &raw)
}

// enter turns to a folder, without opening it yet.
func (x *finder) enter(path string) {
	if x.at.dir != nil {
		x.at.dir.Close()
	}
	x.at = place{dirPath: path}
	x.record, x.maybePending = x.ix.table.unmerged(path, &x.cursor)
	x.next = 0
	x.rewind = x.record.rewoundBy(x.era)
}

func (x *finder) open() (err error) {
	if x.opened++; x.opened == 1 {
		x.at.dir, err = x.ix.openDir(x.at.dirPath)
		return err
	}
	if x.root == nil {
		if x.root, err = x.ix.openDir("."); err != nil {
			return err
		}
	}
	x.at.dir, err = x.root.OpenDir(x.at.dirPath, true)
	return err
}

func (x *finder) recorded(name string) fact {
	i, found := x.next, x.next < x.record.count() && x.record.name(x.next) == name
	if !found {
		if i, found = x.record.find(name); !found {
			return fact{}
		}
	}
	x.next = i + 1
	return x.record.entry(i).get(&x.rewind)
}
