package aferodisk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

type entryOpener interface {
	OpenEntry(name string, follow bool) (afero.File, error)
}

// dir is a path in fsys. Where the filesystem has directory handles, fsys
// starts at the handle and the path is ".".
type dir struct {
	disk   *aferoDisk
	fsys   afero.Fs
	path   string
	handle afero.File
}

func (d *dir) join(name string) string { return disk.Join(d.path, name) }

func (d *dir) Stat() (disk.Stat, error) { return d.disk.stat(d.fsys.Stat(d.path)) }

func (d *dir) Lstat(name string) (disk.Stat, error) { return d.disk.stat(d.lstat(d.join(name))) }

func (d *dir) lstat(path string) (fs.FileInfo, error) {
	if lstater, ok := d.fsys.(afero.Lstater); ok {
		info, _, err := lstater.LstatIfPossible(path)
		return info, err
	}
	return d.fsys.Stat(path)
}

func (d *dir) List(visit func(name string, typ fs.FileMode)) error {
	open, err := d.fsys.Open(d.path)
	if err != nil {
		return err
	}
	defer open.Close()
	if lister, ok := open.(fs.ReadDirFile); ok {
		entries, err := lister.ReadDir(-1)
		for _, entry := range entries {
			visit(entry.Name(), entry.Type())
		}
		return err
	}
	infos, err := open.Readdir(-1)
	for _, info := range infos {
		visit(info.Name(), info.Mode().Type())
	}
	return err
}

func (d *dir) Readlink(name string) (string, error) {
	if reader, ok := d.fsys.(afero.LinkReader); ok {
		return reader.ReadlinkIfPossible(d.join(name))
	}
	return "", &fs.PathError{Op: "readlink", Path: d.join(name), Err: afero.ErrNoReadlink}
}

func (d *dir) Open(name string) (disk.File, error) {
	path := d.join(name)
	if opener, ok := d.fsys.(entryOpener); ok {
		return d.disk.opened(opener.OpenEntry(path, false))
	}
	info, err := d.lstat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().Type() == fs.ModeSymlink:
		return nil, &fs.PathError{Op: "open", Path: path, Err: disk.ErrSymlink}
	case info.Mode().Type() == fs.ModeNamedPipe:
		// Only here, because MemMapFs takes any flag to mean writing.
		return d.disk.opened(d.fsys.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0))
	}
	return d.disk.opened(d.fsys.Open(path))
}

func (d *dir) OpenDir(name string, follow bool) (disk.Dir, error) {
	path := d.join(name)
	if opener, ok := d.fsys.(entryOpener); ok {
		if held, err := d.openHandle(opener, path, follow); !errors.Is(err, errors.ErrUnsupported) {
			return held, err
		}
	}
	stat := d.lstat
	if follow {
		stat = d.fsys.Stat
	}
	info, err := stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: disk.ErrNotDir}
	}
	return &dir{disk: d.disk, fsys: d.fsys, path: path}, nil
}

func (d *dir) openHandle(opener entryOpener, path string, follow bool) (disk.Dir, error) {
	handle, err := opener.OpenEntry(path, follow)
	if !follow && errors.Is(err, syscall.ELOOP) {
		err = &fs.PathError{Op: "open", Path: path, Err: disk.ErrNotDir}
	}
	if err != nil {
		return nil, err
	}
	var below afero.Fs
	err = errors.ErrUnsupported
	if anchor, ok := handle.(interface{ At() (afero.Fs, error) }); ok {
		below, err = anchor.At()
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return &dir{disk: d.disk, fsys: below, path: ".", handle: handle}, nil
}

func (d *dir) Mount(name string) (mount disk.Mount, err error) {
	m, ok := d.fsys.(machine)
	if !ok {
		return disk.Mount{}, nil
	}
	if mount.Type, mount.Volume, mount.Instance, err = m.MountOf(d.join(name)); err != nil {
		return disk.Mount{}, err
	}
	return d.disk.vouchFor(mount, d.Stat)
}

// Writable is hopeful where it cannot ask: a write that fails costs only speed.
func (d *dir) Writable() bool {
	asker, ok := d.fsys.(interface{ Writable(dir string) bool })
	return !ok || asker.Writable(d.path)
}

func (d *dir) Create(name string, perm fs.FileMode) (disk.File, error) {
	return d.disk.opened(d.fsys.OpenFile(d.join(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm))
}

func (d *dir) CreateUnnamed() (disk.File, error) {
	creator, ok := d.fsys.(interface {
		CreateUnnamed(dir string) (afero.File, error)
	})
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return d.disk.opened(creator.CreateUnnamed(d.path))
}

func (d *dir) Mkdir(name string, perm fs.FileMode) error { return d.fsys.Mkdir(d.join(name), perm) }

func (d *dir) Symlink(target, name string) error {
	if linker, ok := d.fsys.(afero.Linker); ok {
		return linker.SymlinkIfPossible(target, d.join(name))
	}
	return &fs.PathError{Op: "symlink", Path: d.join(name), Err: afero.ErrNoSymlink}
}

func (d *dir) Link(oldName, newName string) error {
	if linker, ok := d.fsys.(interface{ Link(string, string) error }); ok {
		return linker.Link(d.join(oldName), d.join(newName))
	}
	return errors.ErrUnsupported
}

func (d *dir) Rename(oldName, newName string) error {
	return d.fsys.Rename(d.join(oldName), d.join(newName))
}

func (d *dir) Remove(name string) error { return d.fsys.Remove(d.join(name)) }

func (d *dir) Chmod(name string, perm fs.FileMode) error {
	if info, err := d.lstat(d.join(name)); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return &fs.PathError{Op: "chmod", Path: d.join(name), Err: disk.ErrSymlink}
	}
	return d.fsys.Chmod(d.join(name), perm)
}

func (d *dir) Touch(name string, mtime time.Time) error {
	return d.fsys.Chtimes(d.join(name), mtime, mtime)
}

func (d *dir) Sync() error {
	if d.handle != nil {
		return d.handle.Sync()
	}
	open, err := d.fsys.Open(d.path)
	if err != nil {
		return err
	}
	open.Sync() // many systems cannot sync a directory
	return open.Close()
}

func (d *dir) Close() error {
	if d.handle == nil {
		return nil
	}
	return d.handle.Close()
}
