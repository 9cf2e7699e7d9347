package disk

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"time"
)

// Portable returns a back end built on package os alone. It cannot tell a
// mount's type or test for a writer, so by default its stamps are not trusted.
func Portable() FS { return portableFS{} }

type portableFS struct{ host }

func (portableFS) OpenDir(path string) (Dir, error) {
	return portableDir(".").OpenDir(path, true)
}

func (portableFS) Lstat(path string) (Stat, error) { return portableDir(".").Lstat(path) }

func (portableFS) Adopt(file fs.File) (Handle, error) { return foreignFile{file}, nil }

// portableDir is a directory's path.
type portableDir string

func (d portableDir) path(name string) string { return Join(string(d), name) }

func (d portableDir) Stat() (Stat, error) { return portableStat(os.Stat(string(d))) }

func (d portableDir) Lstat(name string) (Stat, error) { return portableStat(os.Lstat(d.path(name))) }

func (d portableDir) List(visit func(name string, typ fs.FileMode)) error {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		visit(entry.Name(), entry.Type())
	}
	return err
}

func (d portableDir) Readlink(name string) (string, error) { return os.Readlink(d.path(name)) }

func (d portableDir) Open(name string) (File, error) {
	// Not every system has O_NOFOLLOW.
	if info, err := os.Lstat(d.path(name)); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, &fs.PathError{Op: "open", Path: d.path(name), Err: ErrSymlink}
	}
	return openPortable(d.path(name), os.O_RDONLY|portableReadFlags, 0)
}

func (d portableDir) OpenDir(name string, follow bool) (Dir, error) {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(d.path(name))
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: d.path(name), Err: ErrNotDir}
	}
	return portableDir(d.path(name)), nil
}

func (d portableDir) Mount(string) (Mount, error) { return Mount{}, nil }

func (d portableDir) Writable() bool { return portableWritable(string(d)) }

func (d portableDir) Create(name string, perm fs.FileMode) (File, error) {
	return openPortable(d.path(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
}

func (d portableDir) CreateUnnamed() (File, error) { return nil, errors.ErrUnsupported }

func (d portableDir) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(d.path(name), perm) }

func (d portableDir) Symlink(target, name string) error { return os.Symlink(target, d.path(name)) }

func (d portableDir) Link(oldName, newName string) error {
	return os.Link(d.path(oldName), d.path(newName))
}

func (d portableDir) Rename(oldName, newName string) error {
	return os.Rename(d.path(oldName), d.path(newName))
}

func (d portableDir) Remove(name string) error { return os.Remove(d.path(name)) }

func (d portableDir) Chmod(name string, perm fs.FileMode) error {
	if runtime.GOOS == "windows" {
		return errors.ErrUnsupported
	}
	file, err := d.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.(portableFile).Chmod(perm)
}

func (d portableDir) Touch(name string, mtime time.Time) error {
	return os.Chtimes(d.path(name), mtime, mtime)
}

func (d portableDir) Sync() error {
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	dir.Sync() // many systems cannot sync a directory
	return dir.Close()
}

func (d portableDir) Close() error { return nil }

type portableFile struct{ *os.File }

func openPortable(path string, flags int, perm fs.FileMode) (File, error) {
	file, err := os.OpenFile(path, flags, perm)
	if err != nil {
		return nil, err
	}
	return portableFile{file}, nil
}

func (f portableFile) Stat() (Stat, error)   { return portableStat(f.File.Stat()) }
func (f portableFile) Mount() (Mount, error) { return Mount{}, nil }
func (f portableFile) Writers() Writers      { return WritersUnknown }

// foreignFile is a borrowed file of which only Stat is known.
type foreignFile struct{ fs.File }

func (f foreignFile) Stat() (Stat, error)   { return portableStat(f.File.Stat()) }
func (f foreignFile) Mount() (Mount, error) { return Mount{}, nil }
func (f foreignFile) Writers() Writers      { return WritersUnknown }

func portableStat(info fs.FileInfo, err error) (Stat, error) {
	if err != nil {
		return Stat{}, err
	}
	return StatOf(info), nil
}

// StatOf takes all that it can from an fs.FileInfo.
func StatOf(info fs.FileInfo) Stat {
	stat := Stat{Size: info.Size(), Mtime: TimeOf(info.ModTime()), Mode: info.Mode() & (fs.ModeType | ModeBits)}
	addSystemFields(&stat, info)
	return stat
}
