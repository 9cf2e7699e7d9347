package scan

import (
	"io/fs"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Finder examines files by path, for one goroutine. It keeps the last folder open.
type Finder struct {
	examiner
	once         bool // it has one path to find, for which opening the folder does not pay
	stopsAtLinks bool

	root         disk.Dir // opened with the second folder, when it starts to pay
	opened       int
	at           place
	record       index.Record
	rewind       index.Rewind
	next         int // the entry after the last one found
	maybePending bool
	ahead        *lookahead // nil unless it is one of Share's
}

func (x *Finder) close() {
	if x.leave(); x.root != nil {
		x.root.Close()
	}
	x.flushCounts()
}

// find returns the finding about what path leads to.
func (x *Finder) find(path string) (f index.Finding, err error) {
	err = fspath.Follow(path, func(target string) (string, error) {
		if disk.IsAbs(target) {
			target = fspath.Relative(x.scanner.Root, target)
		}
		if f, err = x.findHere(target); err != nil || f.Kind != index.Symlink || x.stopsAtLinks {
			return "", err
		}
		return x.at.dir.Readlink(x.at.name)
	})
	if disk.IsAbsent(err) || err == nil && f.Kind == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return index.Finding{}, disk.PathError("read", path, err)
	}
	return f, nil
}

// findHere is find without following a final symlink.
func (x *Finder) findHere(path string) (index.Finding, error) {
	dirPath, name := fspath.Split(path)
	x.enter(dirPath)
	x.at.name = name
	known := x.known(name)
	if x.at.dir == nil {
		if x.once && x.reusesByPath(path, &known) {
			return known, nil
		}
		if err := x.open(); err != nil {
			return index.Finding{}, err
		}
	}
	f := known
	if f.Verdict != index.Settled {
		f.Kind = 0 // no listing says that it is safe to open
	}
	changed, err := x.examine(&x.at, &f)
	if changed && f != known && f.Kind == index.File && (f.Verdict == index.Settled || known.Verdict == index.Settled) {
		x.scanner.Index.Add(dirPath, name, f, x.era)
		x.maybePending = true
	}
	return f, err
}

// reusesByPath is examiner.reuses where that needs no open folder.
func (x *Finder) reusesByPath(path string, known *index.Finding) bool {
	if known.Verdict != index.Settled || !x.rule.KnowsMounts() {
		return false
	}
	raw, err := x.scanner.Disk.Lstat(disk.Join(x.scanner.Root, path))
	x.mount, x.device = x.rule.KnownMount(raw.Device), raw.Device
	return err == nil && x.mount != nil && !x.mount.CachedAttributes() && x.reuses(&x.at, &known.Stamp, &raw)
}

// List returns the record of the folder at path, which is no symlink, with its names and kinds
// up to date. The folder stays open, so that the files in it are best found next.
func (x *Finder) List(path string) (index.Record, error) {
	x.leave()
	path = fspath.Relative(x.scanner.Root, path)
	dir, err := x.openFromRoot(path, false)
	if err != nil {
		return nil, err
	}
	listed, err := x.list(dir, path)
	x.publish(&listed)
	x.enter(path)
	x.at.dir = dir
	return listed.Record, err
}

// enter turns to a folder, unless that is the open one, and does not open it yet.
func (x *Finder) enter(path string) {
	if x.at.dir != nil && path == x.at.dirPath {
		return
	}
	x.leave()
	x.at.dirPath, x.next = path, 0
	x.record, x.maybePending = x.scanner.Index.Unmerged(path, &x.hint)
	x.rewind = x.scanner.Index.Rewound(x.record, x.era)
}

func (x *Finder) leave() {
	if x.at.dir != nil {
		x.at.dir.Close()
	}
	x.at = place{}
}

func (x *Finder) open() (err error) {
	if x.opened++; x.opened == 1 {
		x.at.dir, err = x.scanner.OpenDir(x.at.dirPath)
	} else {
		x.at.dir, err = x.openFromRoot(x.at.dirPath, true)
	}
	return err
}

func (x *Finder) openFromRoot(path string, follow bool) (_ disk.Dir, err error) {
	if x.root == nil {
		if x.root, err = x.scanner.OpenDir("."); err != nil {
			return nil, err
		}
	}
	return x.root.OpenDir(path, follow)
}

// known returns what the index holds about a name in the folder that was entered.
func (x *Finder) known(name string) index.Finding {
	if x.maybePending {
		if f, ok := x.scanner.Index.Pending(x.at.dirPath, name, x.era); ok {
			return f
		}
	}
	i, found := x.next, x.next < x.record.Len() && x.record.Name(x.next) == name
	if !found {
		if i, found = x.record.Find(name); !found {
			return index.Finding{}
		}
	}
	x.next = i + 1
	return x.record.Entry(i).After(x.rewind)
}
