package settle

import (
	"path/filepath"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// resolver follows paths one name at a time, and remembers all that it passed through.
type resolver struct {
	ix     *Index
	run    *run
	root   disk.Dir
	passed map[string]passedName // by real path
}

type passedName struct {
	stat   Stat
	mount  *mount
	target string // of a symlink
}

func newResolver(ix *Index, r *run, root disk.Dir) *resolver {
	return &resolver{ix, r, root, map[string]passedName{}}
}

// resolve returns a path to the same file that holds no symlink, relative to the root if it can be.
func (r *resolver) resolve(path string) (string, error) {
	real, rest := cutVolume(path)
	for hops := 0; rest != ""; {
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
		passed, err := r.pass(next)
		if err != nil {
			return "", err
		}
		if kindOf(passed.stat.Mode) != Symlink {
			real = r.ix.relative(next)
			continue
		}
		if hops++; hops > maxLinkHops {
			return "", ErrLinkLoop
		}
		start, target := cutVolume(passed.target)
		if start != "." {
			real = start
		}
		rest = target + "/" + rest
	}
	return real, nil
}

func (r *resolver) pass(path string) (passed passedName, err error) {
	if passed, ok := r.passed[path]; ok {
		return passed, nil
	}
	if passed.stat, passed.mount, err = r.run.lstat(r.root, path); err != nil {
		return passed, err
	}
	if kindOf(passed.stat.Mode) == Symlink {
		if passed.target, err = r.root.Readlink(path); err != nil {
			return passed, err
		}
		passed.target = filepath.ToSlash(passed.target)
	}
	r.passed[path] = passed
	return passed, nil
}
