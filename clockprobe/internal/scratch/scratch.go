// Package scratch makes and removes the folders in which clockprobe writes.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Resolve returns the absolute path of what path names, free of symlinks.
func Resolve(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	// filepath.Abs would clean "link/..", or join ".." to a working folder that is a symlink.
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	if !strings.HasPrefix(resolved, "..") {
		if resolved, err = filepath.Abs(resolved); err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(resolved)
	}
	here, err := Resolve(".")
	return filepath.Join(here, resolved), err
}

// Make creates a new folder in dir and returns its absolute path.
func Make(dir string) (string, error) {
	resolved, err := Resolve(dir)
	if err != nil {
		return "", Failure(dir, "cannot open", err)
	}
	if info, err := os.Stat(resolved); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s: not a folder", dir)
	}
	path, err := os.MkdirTemp(resolved, ".clockprobe-")
	if err != nil {
		return "", Failure(dir, "cannot write", err)
	}
	return path, nil
}

// Remove deletes a scratch folder, even if a tool left read-only folders in it.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// Whatever stays locked is reported by the second attempt.
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Failure blames the user's folder for err, since a scratch file's name means nothing to them.
func Failure(dir, action string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %s: %w", dir, action, err)
}
