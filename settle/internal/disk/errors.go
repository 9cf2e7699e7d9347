package disk

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// ErrNotDir is wrapped when OpenDir meets a file, or a symlink that it may not
// follow, and when a path leads through a file.
const ErrNotDir = syscall.ENOTDIR

// ErrSymlink is wrapped where a symlink is refused and the system has no error of its own.
var ErrSymlink = errors.New("is a symlink")

// IsAbsent reports whether err says that nothing is at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotDir)
}

// PathError names path, as the user knows it, in place of whatever name a back end
// used. It returns nil for nil. It copies the path, which may lie in a buffer that is reused.
func PathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: strings.Clone(path), Err: err}
}
