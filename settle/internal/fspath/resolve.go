package fspath

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// maxLinks is Linux's limit on the symlinks in one path.
const maxLinks = 40

// ErrLinkLoop reports symlinks that lead in a circle.
var ErrLinkLoop = errors.New("too many levels of symlinks")

// Step looks at one path. It returns the target if that is a symlink, and else "".
type Step func(path string) (target string, err error)

// Resolve returns a path to the same file that holds no symlink. It takes a step
// for each name on the way. Given a root, it spells what lies there relative to it.
func Resolve(root, path string, step Step) (string, error) {
	real, rest := cutVolume(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		if parent, last := disk.Split(real); name == ".." && last != ".." && last != "." {
			real = parent
			continue
		}
		next := disk.Join(real, name)
		target, err := step(next)
		if err != nil {
			return "", err
		}
		if target == "" {
			if real = next; root != "" {
				real = Relative(root, next)
			}
			continue
		}
		if links++; links > maxLinks {
			return "", ErrLinkLoop
		}
		start, target := cutVolume(filepath.ToSlash(target))
		if start != "." {
			real = start
		}
		rest = target + "/" + rest
	}
	return real, nil
}

// Follow takes a step for path, and then for each target in turn, until one is
// no symlink. Unlike Resolve, it leaves the folders on the way to the filesystem.
func Follow(path string, step Step) error {
	for range maxLinks {
		target, err := step(path)
		if err != nil || target == "" {
			return err
		}
		path = Tidy(disk.Join(Dir(path), filepath.ToSlash(target)))
	}
	return ErrLinkLoop
}

// Real resolves as much of a path as is there, on the real disk and in the system's own spelling.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if dir := filepath.Dir(path); dir != path && filepath.IsAbs(path) {
		return filepath.Join(Real(dir), filepath.Base(path))
	}
	return path
}
