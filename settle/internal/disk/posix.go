//go:build linux || darwin

package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file holds the directory-relative calls that Linux and macOS share.
// Each system adds searchFlags, lstatat, fstat, openat and sequence, and the methods
// List, Mount, CreateUnnamed and Writers, with Sync and Touch for a file.

// posixDir and posixFile are bare descriptors, so that an interface holds one
// without allocating.
type (
	posixDir  int
	posixFile int
)

// maxPath is below the shortest PATH_MAX, which is macOS's 1024.
const maxPath = 1000

type posixFS struct{ host }

func (posixFS) OpenDir(path string) (Dir, error) {
	return posixDir(unix.AT_FDCWD).OpenDir(path, true)
}

func (posixFS) Lstat(path string) (Stat, error) { return posixDir(unix.AT_FDCWD).Lstat(path) }

func (posixFS) Adopt(file fs.File) (Handle, error) {
	return adopt(file, func(fd uintptr) Handle { return posixFile(fd) })
}

// retry repeats a call that a signal interrupted.
func retry[T any](call func() (T, error)) (T, error) {
	for {
		if value, err := call(); err != unix.EINTR {
			return value, err
		}
	}
}

func retryErr(call func() error) error {
	_, err := retry(func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func (d posixDir) open(name string, flags int) (int, error) { return d.openWith(name, flags, 0o600) }

// openWith gives perm to a file that it creates.
func (d posixDir) openWith(name string, flags int, perm fs.FileMode) (int, error) {
	fd, err := retry(func() (int, error) { return openat(int(d), name, flags|unix.O_CLOEXEC, uint32(perm.Perm())) })
	return fd, PathError("open", name, err)
}

func (d posixDir) OpenDir(name string, follow bool) (Dir, error) {
	if cut := strings.LastIndexByte(name[:min(len(name), maxPath)], '/'); len(name) > maxPath && cut > 0 {
		parent, err := d.OpenDir(name[:cut], true)
		if err != nil {
			return nil, err
		}
		defer parent.Close()
		return parent.OpenDir(name[cut+1:], follow)
	}
	flags := searchFlags | unix.O_DIRECTORY
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	fd, err := d.open(name, flags)
	if !follow && errors.Is(err, unix.ELOOP) {
		err = PathError("open", name, ErrNotDir)
	}
	if err != nil {
		return nil, err
	}
	return posixDir(fd), nil
}

func asFile(fd int, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return posixFile(fd), nil
}

func (d posixDir) Open(name string) (File, error) {
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NOCTTY
	fd, err := d.open(name, flags|unix.O_NONBLOCK)
	if err != nil && errors.Is(err, unix.EWOULDBLOCK) {
		// Only a regular file can be leased. Wait for the holder, as any reader would.
		fd, err = d.open(name, flags)
	}
	return asFile(fd, err)
}

func (d posixDir) Create(name string, perm fs.FileMode) (File, error) {
	return asFile(d.openWith(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, perm))
}

func (d posixDir) Readlink(name string) (string, error) {
	for size := 256; ; size *= 4 {
		target := make([]byte, size)
		n, err := retry(func() (int, error) { return unix.Readlinkat(int(d), name, target) })
		if err != nil {
			return "", PathError("readlink", name, err)
		}
		if n < size {
			return string(target[:n]), nil
		}
	}
}

func (d posixDir) Writable() bool {
	return unix.Faccessat(int(d), ".", unix.W_OK|unix.X_OK, 0) == nil
}

func (d posixDir) Mkdir(name string, perm fs.FileMode) error {
	return PathError("mkdir", name, retryErr(func() error { return unix.Mkdirat(int(d), name, uint32(perm.Perm())) }))
}

func (d posixDir) Symlink(target, name string) error {
	return PathError("symlink", name, retryErr(func() error { return unix.Symlinkat(target, int(d), name) }))
}

func (d posixDir) Rename(oldName, newName string) error {
	return PathError("rename", newName, retryErr(func() error { return unix.Renameat(int(d), oldName, int(d), newName) }))
}

func (d posixDir) Remove(name string) error {
	err := unix.Unlinkat(int(d), name, 0)
	if err == unix.EISDIR || err == unix.EPERM {
		if dirErr := unix.Unlinkat(int(d), name, unix.AT_REMOVEDIR); dirErr != unix.ENOTDIR {
			err = dirErr
		}
	}
	return PathError("remove", name, err)
}

// Chmod goes through a descriptor, since fchmodat follows a symlink on Linux.
func (d posixDir) Chmod(name string, perm fs.FileMode) error {
	file, err := d.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return PathError("chmod", name, retryErr(func() error { return unix.Fchmod(int(file.(posixFile)), rawMode(perm)) }))
}

func (d posixDir) Touch(name string, mtime time.Time) error { return d.touch(name, mtime, 0) }

func (d posixDir) touch(name string, mtime time.Time, flags int) error {
	spec, err := unix.TimeToTimespec(mtime)
	if err == nil {
		err = unix.UtimesNanoAt(int(d), name, []unix.Timespec{spec, spec}, flags)
	}
	return PathError("touch", name, err)
}

func (d posixDir) Sync() error {
	fd, err := d.open(".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := posixFile(fd).Sync(); !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil // this filesystem has no such call for directories
}

func (d posixDir) Close() error { return syscall.Close(int(d)) }

func (f posixFile) Read(p []byte) (int, error) {
	n, err := retry(func() (int, error) { return syscall.Read(int(f), p) })
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (f posixFile) ReadAt(p []byte, offset int64) (int, error) {
	return moveAll(len(p), io.EOF, func(done int) (int, error) { return unix.Pread(int(f), p[done:], offset+int64(done)) })
}

func (f posixFile) Write(p []byte) (int, error) {
	return moveAll(len(p), io.ErrShortWrite, func(done int) (int, error) { return unix.Write(int(f), p[done:]) })
}

// moveAll repeats a read or a write until size bytes have moved. If one moves none, it fails with ifStuck.
func moveAll(size int, ifStuck error, move func(done int) (int, error)) (int, error) {
	for done := 0; done < size; {
		n, err := retry(func() (int, error) { return move(done) })
		if err != nil || n == 0 {
			return done, cmp.Or(err, ifStuck)
		}
		done += n
	}
	return size, nil
}

var _ MappedStorer = posixFile(0)

func (f posixFile) StoreMapped(pause func() error) error { return storeMapped(uintptr(f), pause) }

func (f posixFile) Close() error { return syscall.Close(int(f)) }
