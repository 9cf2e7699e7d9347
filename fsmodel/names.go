package fsmodel

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const umask = 0o022

func (f *FS) mayAttach(at place, isDir bool) error {
	switch {
	case at.node != nil:
		return syscall.EEXIST
	case at.dir.links == 0 || at.wantDir && !isDir:
		return syscall.ENOENT
	}
	return f.mayChange(at.dir)
}

func (f *FS) create(at place, mode fs.FileMode) (*node, error) {
	if err := f.mayAttach(at, mode.IsDir()); err != nil {
		return nil, err
	}
	if mode&fs.ModeSymlink == 0 {
		mode &^= umask
	}
	n := f.newNode(at.dir.mount, mode)
	n.own = !f.process.outside
	f.attach(at.dir, at.name, n)
	return n, nil
}

// createNamed is a call that makes anything but a regular file. Only a symlink has a target.
func (f *FS) createNamed(kind OpKind, name string, mode fs.FileMode, target string) error {
	return f.call(kind, name, func() error {
		if kind == opSymlink && target == "" {
			return syscall.ENOENT
		}
		at, err := f.locate(name, false)
		if err != nil {
			return err
		}
		n, err := f.create(at, mode)
		if err == nil {
			n.data = []byte(target)
		}
		return err
	})
}

// Mkdir is like os.Mkdir.
func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	return f.createNamed(OpMkdir, name, fs.ModeDir|perm.Perm(), "")
}

// MkdirAll is like os.MkdirAll, and like it is made of several calls.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	if info, err := f.Stat(name); err == nil {
		if info.IsDir() {
			return nil
		}
		return pathError(OpMkdir, name, syscall.ENOTDIR)
	}
	trimmed := strings.TrimRight(filepath.ToSlash(name), "/")
	if slash := strings.LastIndexByte(trimmed, '/'); slash > 0 {
		if err := f.MkdirAll(trimmed[:slash], perm); err != nil {
			return err
		}
	}
	err := f.Mkdir(name, perm)
	if err != nil {
		if info, statErr := f.stat(name, false); statErr == nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// Mkfifo makes a named pipe that no one ever writes to.
func (f *FS) Mkfifo(name string) error {
	return f.createNamed(OpCreate, name, fs.ModeNamedPipe|0o666, "")
}

// SymlinkIfPossible is like os.Symlink.
func (f *FS) SymlinkIfPossible(target, name string) error {
	return linkError(target, name, f.createNamed(opSymlink, name, fs.ModeSymlink|fs.ModePerm, filepath.ToSlash(target)))
}

// ReadlinkIfPossible is like os.Readlink.
func (f *FS) ReadlinkIfPossible(name string) (string, error) {
	var target string
	err := f.callOn(opReadlink, name, false, func(n *node) error {
		if n.mode&fs.ModeSymlink == 0 {
			return syscall.EINVAL
		}
		f.process.seen.addBytes(n.data)
		target = string(n.data)
		return nil
	})
	return target, err
}

// Link is like os.Link.
func (f *FS) Link(oldName, newName string) error {
	return linkError(oldName, newName, f.call(opLink, newName, func() error {
		n, err := f.find(oldName, false)
		if err != nil {
			return err
		}
		at, err := f.locate(newName, false)
		if err != nil {
			return err
		}
		if err := f.mayAttach(at, false); err != nil {
			return err
		}
		if n.mount != at.dir.mount {
			return syscall.EXDEV
		}
		if n.mode.IsDir() {
			return syscall.EPERM
		}
		f.attach(at.dir, at.name, n)
		f.changed(n, false)
		return nil
	}))
}

// Remove is like os.Remove.
func (f *FS) Remove(name string) error {
	return f.call(OpRemove, name, func() error {
		at, err := f.locate(name, false)
		switch {
		case err != nil:
			return err
		case at.node == nil:
			return syscall.ENOENT
		case !at.isEntry():
			return syscall.EINVAL
		case at.node.mount != at.dir.mount:
			return syscall.EBUSY
		case len(at.node.entries) > 0:
			return syscall.ENOTEMPTY
		}
		if err := f.mayChange(at.dir); err != nil {
			return err
		}
		f.unlink(at)
		return nil
	})
}

func (f *FS) unlink(at place) {
	f.detach(at.dir, at.name)
	f.changed(at.node, false)
	f.release(at.node)
}

// RemoveAll is like os.RemoveAll, and like it is made of several calls.
func (f *FS) RemoveAll(name string) error {
	err := f.Remove(name)
	if errors.Is(err, syscall.ENOTEMPTY) {
		if err := f.removeEntries(name); err != nil {
			return err
		}
		err = f.Remove(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *FS) removeEntries(name string) error {
	dir, err := f.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	children, err := dir.Readdirnames(-1)
	for _, child := range children {
		if err := f.RemoveAll(name + "/" + child); err != nil {
			return err
		}
	}
	return err
}

// Rename is like os.Rename. A mount's root can be renamed, as a btrfs subvolume can.
func (f *FS) Rename(oldName, newName string) error {
	return linkError(oldName, newName, f.call(OpRename, newName, func() error {
		from, err := f.locate(oldName, false)
		if err != nil {
			return err
		}
		to, err := f.locate(newName, false)
		if err != nil {
			return err
		}
		if err := f.mayRename(from, to, oldName == newName); err != nil {
			return err
		}
		if to.node == from.node {
			changesCase := f.profile(to.dir).FoldsCase && from.dir == to.dir && strings.EqualFold(from.name, to.name)
			if !changesCase {
				return nil
			}
		} else if to.node != nil {
			f.unlink(to)
		}
		f.detach(from.dir, from.name)
		f.attach(to.dir, to.name, from.node)
		f.changed(from.node, false)
		from.node.randomName = false
		return nil
	}))
}

func (f *FS) mayRename(from, to place, sameName bool) error {
	switch {
	case from.node == nil || to.dir.links == 0:
		return syscall.ENOENT
	case to.node != nil && to.node.mode.IsDir() && (sameName || to.node != from.node):
		return syscall.EEXIST // os.Rename never replaces a directory
	case !from.isEntry() || !to.isEntry():
		return syscall.EBUSY
	case from.dir.mount != to.dir.mount:
		return syscall.EXDEV
	case from.node.mode.IsDir() && f.within(to.dir, from.node):
		return syscall.EINVAL
	case from.node.mode.IsDir() && to.node != nil && to.node != from.node,
		!from.node.mode.IsDir() && to.wantDir:
		return syscall.ENOTDIR
	}
	return f.mayChange(to.dir)
}

func (w *world) within(dir, ancestor *node) bool {
	for dir != ancestor && dir != w.root() {
		dir = w.nodes[dir.parent]
	}
	return dir == ancestor
}

func linkError(oldName, newName string, err error) error {
	if failed, ok := err.(*fs.PathError); ok {
		return &os.LinkError{Op: failed.Op, Old: oldName, New: newName, Err: failed.Err}
	}
	return err
}
