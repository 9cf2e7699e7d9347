package scan

import (
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Route resolves paths from the root, and remembers all that it passed through.
type Route struct {
	Steps map[string]Step // by real path

	rootPath string
	root     disk.Dir
	rule     Rule
}

// Step is one name on a Route.
type Step struct {
	Stat   index.Stat
	Mount  Mount
	Target string // of a symlink
}

// NewRoute returns an empty Route. The caller keeps the root open.
func (s *Scanner) NewRoute(rule Rule, root disk.Dir) *Route {
	return &Route{map[string]Step{}, s.Root, root, rule}
}

// Resolve returns a path to the same file that holds no symlink, relative to the root if it can be.
func (r *Route) Resolve(path string) (string, error) { return fspath.Resolve(r.rootPath, path, r.Take) }

// Take adds one step, and returns its target if it is a symlink.
func (r *Route) Take(path string) (target string, err error) {
	if step, taken := r.Steps[path]; taken {
		return step.Target, nil
	}
	raw, m, err := lstat(r.rule, r.root, path)
	if err == nil && index.KindOf(raw.Mode) == index.Symlink {
		target, err = r.root.Readlink(path)
	}
	if err == nil {
		r.Steps[path] = Step{m.Stat(raw), m, target}
	}
	return target, err
}
