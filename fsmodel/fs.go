package fsmodel

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// FS is a simulated filesystem and its clock, as one program sees them. It is
// safe for concurrent use. Paths use "/", and relative ones start at the root.
// Errors are those that package os gives on Linux.
type FS struct {
	*world
	process *process
	base    *openFile // where relative paths start; nil for the root
}

var (
	_ afero.Fs        = (*FS)(nil)
	_ afero.Symlinker = (*FS)(nil)
	_ Clock           = (*FS)(nil)
)

// A process is one user of a world.
type process struct {
	hook    atomic.Pointer[Hook]
	outside bool
	instant bool // its changes take no time, so they commute with unrelated calls

	// These are for the checker.
	skipsTicks bool // those that cannot tell
	life       *life
	origin     *process    // whose Outside this is; it learns what this one does
	dead       bool        // its world has gone on to other uses
	cancelled  atomic.Bool // it has been told so, and may be tidying up
	seen       fingerprint // of every answer given so far
	inputsRead int
	hung       bool
	// randomNames holds the prefixes of temporary names that differ from run to run.
	randomNames []string
}

// errWouldBlock is returned in place of waiting for ever to open a FIFO.
var errWouldBlock = errors.New("opening a FIFO would block")

// New returns an empty filesystem whose root is a mount with that profile.
func New(profile Profile) *FS {
	w := &world{clock: clock{elapsed: time.Hour}}
	w.newMount(profile).links = 1
	return &FS{world: w, process: new(process)}
}

// Outside returns the same filesystem as another program sees it, on the server
// if there is one. Its calls skip the hook and the attribute cache.
func (f *FS) Outside() *FS {
	return &FS{world: f.world, process: &process{outside: true, origin: cmp.Or(f.process.origin, f.process)}}
}

// Clone returns an independent copy, without the hook or the open files.
func (f *FS) Clone() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	w := new(world)
	w.copyFrom(f.world)
	w.closeHandles()
	cmp.Or(f.process.origin, f.process).seen.add(uint64(w.fingerprint()))
	return &FS{world: w, process: &process{outside: f.process.outside}}
}

// call makes one filesystem call: the hook first, then step, atomically.
func (f *FS) call(kind OpKind, name string, step func() error) error {
	var note string
	if kind == OpStat { // the one call that an open file has too
		note = "by path"
	}
	err := f.announce(Op{Kind: kind, Path: f.fullName(name)}, note)
	if err == nil {
		err = f.atomically(step)
	}
	return pathError(kind, name, err)
}

// callOn is call for a step on what name leads to, which must exist.
func (f *FS) callOn(kind OpKind, name string, follow bool, step func(*node) error) error {
	return f.call(kind, name, func() error {
		n, err := f.find(name, follow)
		if err != nil {
			return err
		}
		return step(n)
	})
}

func (f *FS) atomically(step func() error) error {
	defer f.process.life.answered()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process.dead {
		return errNoRun
	}
	err := step()
	f.process.seen.addError(err)
	if origin := f.process.origin; origin != nil {
		origin.seen.add(uint64(f.process.seen))
	}
	return err
}

func pathError(kind OpKind, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: string(kind), Path: name, Err: err}
}

func (f *FS) fullName(name string) string {
	switch {
	case f.base == nil || name == "" || name[0] == '/':
		return name
	case name == ".":
		return f.base.path
	case f.base.path == "/":
		return "/" + name
	}
	return f.base.path + "/" + name
}

// Name returns "fsmodel".
func (f *FS) Name() string { return "fsmodel" }

// Create creates or truncates a file.
func (f *FS) Create(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Open opens a file or directory for reading.
func (f *FS) Open(name string) (afero.File, error) {
	return f.OpenFile(name, os.O_RDONLY, 0)
}

// OpenFile is like os.OpenFile.
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	kind := OpOpen
	if flag&os.O_CREATE != 0 {
		kind = OpCreate
	}
	var file afero.File
	err := f.call(kind, name, func() error {
		n, err := f.prepareOpen(name, flag, perm)
		if err == nil {
			file = f.newFile(n, name, flag)
		}
		return err
	})
	return file, err
}

func (f *FS) prepareOpen(name string, flag int, perm fs.FileMode) (*node, error) {
	create := flag&os.O_CREATE != 0
	exclusive := create && flag&os.O_EXCL != 0
	at, err := f.locate(name, !exclusive)
	n := at.node
	switch {
	case err != nil:
		return nil, err
	case create && at.wantDir:
		return nil, syscall.EISDIR
	case n == nil && create:
		if n, err = f.create(at, perm.Perm()); err == nil && exclusive {
			n.randomName = slices.ContainsFunc(f.process.randomNames, func(prefix string) bool {
				return strings.HasPrefix(at.name, prefix)
			})
		}
		return n, err
	case n == nil:
		return nil, syscall.ENOENT
	case exclusive:
		return nil, syscall.EEXIST
	case n.mode.IsDir() && (create || forWriting(flag) || flag&os.O_TRUNC != 0):
		return nil, syscall.EISDIR
	case n.mode&fs.ModeNamedPipe != 0 && flag&syscall.O_NONBLOCK == 0:
		f.process.hung = true
		return nil, errWouldBlock
	case !forWriting(flag) && flag&os.O_TRUNC == 0:
		return n, nil
	}
	if err := f.mayChange(n); err != nil {
		return nil, err
	}
	if flag&os.O_TRUNC != 0 {
		f.setData(n, nil)
		f.changed(n, true)
	}
	return n, nil
}

// OpenEntry opens anything for reading without waiting on a FIFO. Unless follow
// is set, a final symlink fails with ELOOP.
func (f *FS) OpenEntry(name string, follow bool) (afero.File, error) {
	var file afero.File
	err := f.callOn(OpOpen, name, follow, func(n *node) error {
		if n.mode&fs.ModeSymlink != 0 {
			return syscall.ELOOP
		}
		file = f.newFile(n, name, os.O_RDONLY)
		return nil
	})
	return file, err
}

// CreateUnnamed makes a file on dir's mount that vanishes on close, as
// O_TMPFILE does, or fails with errors.ErrUnsupported.
func (f *FS) CreateUnnamed(dir string) (afero.File, error) {
	var file afero.File
	err := f.callOn(OpCreate, dir, true, func(parent *node) error {
		switch {
		case !parent.mode.IsDir():
			return syscall.ENOTDIR
		case !f.profile(parent).UnnamedFiles:
			return errors.ErrUnsupported
		}
		if err := f.mayChange(parent); err != nil {
			return err
		}
		n := f.newNode(parent.mount, 0o600)
		n.own = !f.process.outside
		file = f.newFile(n, dir+"/(unnamed)", os.O_RDWR)
		return nil
	})
	return file, err
}

// Chmod changes the permission bits, which the model stores but does not enforce.
func (f *FS) Chmod(name string, mode fs.FileMode) error {
	return f.setAttributesOf(opChmod, name, func(n *node) {
		n.mode = n.mode.Type() | mode&(fs.ModePerm|fs.ModeSetuid|fs.ModeSetgid|fs.ModeSticky)
	})
}

// Chown only moves the change time: the model has no owners.
func (f *FS) Chown(name string, uid, gid int) error {
	return f.setAttributesOf(opChown, name, func(*node) {})
}

// Chtimes sets the modification time, unless it is the zero time.Time.
func (f *FS) Chtimes(name string, atime, mtime time.Time) error {
	return f.setAttributesOf(opChtimes, name, func(n *node) { f.setMtime(n, mtime) })
}

func (w *world) setMtime(n *node, mtime time.Time) {
	if !mtime.IsZero() {
		n.mtime, n.timesOwed = w.profile(n).stored(mtime), false
	}
}

func (f *FS) setAttributesOf(kind OpKind, name string, set func(*node)) error {
	return f.callOn(kind, name, true, func(n *node) error { return f.setAttributes(n, set) })
}

func (f *FS) setAttributes(n *node, set func(*node)) error {
	if err := f.mayChange(n); err != nil {
		return err
	}
	set(n)
	f.changed(n, false)
	return nil
}
