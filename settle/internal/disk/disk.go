// Package disk is the seam between settle and a filesystem. Each method is one
// step. A back end neither compares times nor orders steps: that is written
// once, above the seam, so the model checker explores the code that ships.
//
// Paths use "/" and may be absolute or hold "..". They are handed to the
// filesystem as they are, never cleaned. Errors wrap the system's cause.
package disk

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// FS is a filesystem and its clock.
type FS interface {
	// OpenDir opens the directory at path, following symlinks.
	OpenDir(path string) (Dir, error)
	// Lstat is Dir.Lstat for one path, with no directory to open and close.
	Lstat(path string) (Stat, error)
	// Adopt borrows a file that the caller opened, and keeps open and reachable meanwhile.
	Adopt(file fs.File) (Handle, error)
	// Abs returns the absolute form of path.
	Abs(path string) (string, error)
	// Env describes the user's surroundings.
	Env() Env

	// Clock reads the system's clocks.
	Clock() Clock
	// Sleep lets d pass on that clock, or returns the context's error.
	Sleep(ctx context.Context, d time.Duration) error
	// DirtyFor is the longest that written data can stay in memory only.
	DirtyFor() time.Duration
}

// Dir is a directory handle, safe for concurrent use. A name is a path below it.
type Dir interface {
	// Stat describes the directory itself.
	Stat() (Stat, error)
	// List visits each entry but "." and "..", in any order. The name is valid
	// only during the visit. The type is fs.ModeDir, fs.ModeSymlink, 0 for a
	// regular file, or other type bits for anything else.
	List(visit func(name string, typ fs.FileMode)) error
	// Lstat describes an entry without following a final symlink.
	Lstat(name string) (Stat, error)
	Readlink(name string) (string, error)
	// Open opens an entry for reading. It fails on a final symlink, and does not
	// wait if the entry has become a FIFO.
	Open(name string) (File, error)
	// OpenDir opens a directory. Unless follow is set, a final symlink fails.
	OpenDir(name string, follow bool) (Dir, error)
	// Mount describes the mount that holds an entry, or this directory for ".".
	Mount(name string) (Mount, error)

	// Writable reports whether this user may create entries here. It writes nothing.
	Writable() bool
	// Create makes a new file, open for reading and writing. The name must be free.
	// Here and in Mkdir, the umask narrows perm. Windows ignores perm: a new entry
	// takes its folder's access list.
	Create(name string, perm fs.FileMode) (File, error)
	// CreateUnnamed makes a file that vanishes on close and leaves the
	// directory's stamp alone, or fails with errors.ErrUnsupported.
	CreateUnnamed() (File, error)
	Mkdir(name string, perm fs.FileMode) error
	Symlink(target, name string) error
	// Rename replaces newName, even while a reader has it open.
	Rename(oldName, newName string) error
	// Remove deletes a file or an empty directory.
	Remove(name string) error
	// Chmod sets the permissions of an entry that this user may read. It fails on
	// a final symlink, and with errors.ErrUnsupported if the system keeps no such change.
	Chmod(name string, perm fs.FileMode) error
	// Touch sets an entry's modification time.
	Touch(name string, mtime time.Time) error
	// Sync makes the directory's entries durable.
	Sync() error

	io.Closer
}

// Handle is what can be asked of an open file without reading it.
type Handle interface {
	Stat() (Stat, error)
	Mount() (Mount, error)
	// Writers tests whether anyone has the file open or mapped for writing.
	Writers() Writers
}

// File is an open file.
type File interface {
	Handle
	io.ReadWriteCloser
	io.ReaderAt
	Sync() error
}
