package command

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/fspath"
)

// root holds the spellings of the folder in which commands run.
type root struct {
	given    string // absolute
	resolved func() string
}

func newRoot(dir string) (*root, error) {
	given, err := filepath.Abs(dir)
	return &root{given, sync.OnceValue(func() string { return fspath.Real(given) })}, err
}

// abs keeps "..", which may cross a symlink.
func (r *root) abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return r.given + string(filepath.Separator) + name
}

// relative turns an absolute path below the root into a relative one, and tidies it.
func (r *root) relative(name string) string {
	return fspath.Tidy(r.cut(filepath.ToSlash(name), filepath.ToSlash))
}

func (r *root) relativeGlob(glob string) string {
	return r.cut(glob, func(dir string) string { return settle.EscapeGlob(filepath.ToSlash(dir)) })
}

func (r *root) cut(name string, spell func(dir string) string) string {
	if !filepath.IsAbs(name) {
		return name
	}
	if rest, found := below(spell(r.given), name); found {
		return rest
	}
	name, _ = below(spell(r.resolved()), name)
	return name
}

// below returns the rest of name after dir, or all of it if it is elsewhere.
// Unlike fspath.Below it lets the rest climb out, as in $PWD/../lib.
func below(dir, name string) (string, bool) {
	rest, found := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	if !found || rest != "" && rest[0] != '/' {
		return name, false
	}
	return cmp.Or(strings.TrimLeft(rest, "/"), "."), true
}
