package command

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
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

// rootFinder looks for the root's absolute path in a stream.
type rootFinder struct {
	spellings [][]byte
	longest   int
	tail      []byte // enough of what came before to hold the start of a spelling
	found     bool
}

func (r *root) finder() *rootFinder {
	var spellings []string
	for _, path := range []string{r.given, r.resolved()} {
		spellings = append(spellings, filepath.ToSlash(path), filepath.ToSlash(strings.ReplaceAll(path, `\`, `\\`)))
	}
	slices.Sort(spellings)
	f := new(rootFinder)
	for _, spelling := range slices.Compact(spellings) {
		f.spellings, f.longest = append(f.spellings, []byte(spelling)), max(f.longest, len(spelling))
	}
	return f
}

func (f *rootFinder) Write(data []byte) (int, error) {
	if !f.found {
		if filepath.Separator != '/' { // one path may have both
			data = bytes.ReplaceAll(data, []byte{filepath.Separator}, []byte{'/'})
		}
		seam := append(f.tail, data[:min(len(data), f.longest)]...)
		f.found = slices.ContainsFunc(f.spellings, func(spelling []byte) bool {
			return bytes.Contains(seam, spelling) || bytes.Contains(data, spelling)
		})
		if len(data) > f.longest {
			seam = data
		}
		f.tail = append(f.tail[:0], seam[max(0, len(seam)-f.longest):]...)
	}
	return len(data), nil
}
