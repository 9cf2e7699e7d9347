package statefile

import (
	"io/fs"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// confined is a directory that resolves a name one folder at a time, so that no
// symlink leads out of it.
type confined struct {
	disk.Dir
	limit fs.FileMode // on the permissions of what is created
}

// at runs call in the folder that holds name.
func at[T any](dir disk.Dir, name string, call func(holder disk.Dir, last string) (T, error)) (none T, err error) {
	first, rest, deeper := strings.Cut(name, "/")
	if first == ".." || disk.IsAbs(name) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	if !deeper {
		return call(dir, name)
	}
	inner, err := dir.OpenDir(first, false)
	if err != nil {
		return none, err
	}
	defer inner.Close()
	return at(inner, rest, call)
}

func (c confined) do(name string, call func(holder disk.Dir, last string) error) error {
	_, err := at(c.Dir, name, func(holder disk.Dir, last string) (struct{}, error) { return struct{}{}, call(holder, last) })
	return err
}

func (c confined) Lstat(name string) (disk.Stat, error)  { return at(c.Dir, name, disk.Dir.Lstat) }
func (c confined) Readlink(name string) (string, error)  { return at(c.Dir, name, disk.Dir.Readlink) }
func (c confined) Open(name string) (disk.File, error)   { return at(c.Dir, name, disk.Dir.Open) }
func (c confined) Mount(name string) (disk.Mount, error) { return at(c.Dir, name, disk.Dir.Mount) }
func (c confined) Remove(name string) error              { return c.do(name, disk.Dir.Remove) }

func (c confined) OpenDir(name string, _ bool) (disk.Dir, error) {
	dir, err := at(c.Dir, name, func(holder disk.Dir, last string) (disk.Dir, error) { return holder.OpenDir(last, false) })
	if err != nil {
		return nil, err
	}
	return confined{dir, c.limit}, nil
}

func (c confined) Create(name string, perm fs.FileMode) (disk.File, error) {
	return at(c.Dir, name, func(holder disk.Dir, last string) (disk.File, error) { return holder.Create(last, perm&c.limit) })
}

func (c confined) Mkdir(name string, perm fs.FileMode) error {
	return c.do(name, func(holder disk.Dir, last string) error { return holder.Mkdir(last, perm&c.limit) })
}

func (c confined) Symlink(_, name string) error {
	return &fs.PathError{Op: "symlink", Path: name, Err: disk.ErrSymlink}
}

func (c confined) Chmod(name string, perm fs.FileMode) error {
	return c.do(name, func(holder disk.Dir, last string) error { return holder.Chmod(last, perm&c.limit) })
}

func (c confined) Touch(name string, mtime time.Time) error {
	return c.do(name, func(holder disk.Dir, last string) error {
		if stat, err := holder.Lstat(last); err == nil && stat.Mode.Type() == fs.ModeSymlink {
			return &fs.PathError{Op: "touch", Path: name, Err: disk.ErrSymlink}
		}
		return holder.Touch(last, mtime)
	})
}

// Rename checks both ways first, since the seam renames within one handle.
func (c confined) Rename(oldName, newName string) error {
	return c.do(oldName, func(disk.Dir, string) error {
		return c.do(newName, func(disk.Dir, string) error { return c.Dir.Rename(oldName, newName) })
	})
}
