package witness

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/trace"
)

// Surroundings describes where a command runs.
type Surroundings struct {
	Root   string // absolute, with no symlink
	Getenv func(name string) string
	// Ignore and Reserve hold globs, from the root or absolute. What the first
	// matches is never an input, and what the second does is no output either.
	Ignore, Reserve []string
	// Pure makes the result hold on other machines.
	Pure bool
	// KeysPath says that all of PATH is in the key.
	KeysPath bool
	// Sibling is nil but in `each`. There it reports whether any file's run has written a path in the root.
	Sibling func(path string) bool
}

// Places knows which paths do not count, and what to call the others so that
// a result means the same in another checkout. It is safe for concurrent use.
type Places struct {
	Surroundings
	home, temp  string
	user, group uint32

	ignored, reserved, outside glob.Set
	waivedFolders              []string        // the literal starts of outside
	restless                   func() glob.Set // of absolute paths
	searched                   func() []string
	checkout                   func() string
}

// NewPlaces resolves the folders that it needs.
func NewPlaces(s Surroundings) *Places {
	p := &Places{Surroundings: s, home: fspath.Real(s.Getenv("HOME")), temp: fspath.Real(cmp.Or(s.Getenv("TMPDIR"), "/tmp"))}
	p.user, p.group = uint32(os.Geteuid()), uint32(os.Getegid())
	var ignored, reserved, outside []string
	sort := func(globs []string, inside *[]string) {
		for _, text := range globs {
			if !path.IsAbs(text) && !strings.HasPrefix(text+"/", "../") {
				*inside = append(*inside, text)
				continue
			}
			if !path.IsAbs(text) {
				text = path.Join(glob.Escape(p.Root), text)
			}
			for _, start := range glob.Bases(text) {
				resolved := fspath.Real(start.Path)
				if rel, in := fspath.Below(p.Root, resolved); !in {
					outside, p.waivedFolders = append(outside, glob.Escape(resolved)+start.Rest), append(p.waivedFolders, resolved)
				} else if rel != "." || start.Rest != "" {
					*inside = append(*inside, glob.Escape(rel)+start.Rest)
				}
			}
		}
	}
	sort(slices.Concat(s.Ignore, p.expand(known.Churn)), &ignored)
	if s.Pure {
		sort(p.expand(known.HostFiles), new([]string))
	}
	sort(s.Reserve, &reserved)
	p.ignored, p.reserved, p.outside = glob.NewSet(ignored), glob.NewSet(reserved), glob.NewSet(outside)
	p.restless = sync.OnceValue(func() glob.Set {
		if caches := glob.NewSet(p.expand(known.Restless)); !caches.Covers(p.Root) {
			return caches
		}
		return glob.Set{}
	})
	p.searched = sync.OnceValue(func() (folders []string) {
		if s.KeysPath {
			return nil
		}
		for _, folder := range filepath.SplitList(s.Getenv("PATH")) {
			folders = append(folders, fspath.Real(disk.Join(p.Root, cmp.Or(folder, "."))))
		}
		return folders
	})
	p.checkout = sync.OnceValue(func() string {
		for folder := p.Root; folder != "/"; folder = path.Dir(folder) {
			if _, err := os.Lstat(folder + "/.git"); err == nil {
				return folder
			}
		}
		return ""
	})
	return p
}

func (p *Places) RealRoot() string { return p.Root }
func (p *Places) Home() string     { return p.home }

// Searched returns the folders of PATH, unless that is keyed.
func (p *Places) Searched() []string { return p.searched() }

// expand passes over the globs that start with a variable which is not set.
func (p *Places) expand(lines []known.Paths) (globs []string) {
	for _, line := range lines {
		for text := range strings.FieldsSeq(line.Globs) {
			set := true
			text = os.Expand(text, func(name string) string {
				value := p.Getenv(name)
				if name == "TMPDIR" {
					value = p.temp
				}
				set = set && path.IsAbs(value)
				return glob.Escape(value)
			})
			if set {
				globs = append(globs, text)
			}
		}
	}
	return globs
}

// Ignored reports whether a path in the root is never an input.
func (p *Places) Ignored(rel string) bool { return p.ignored.Covers(rel) }

// Reserved reports whether a path in the root is settle's own.
func (p *Places) Reserved(rel string) bool { return isState(rel) || p.reserved.Covers(rel) }

func isState(name string) bool { return passesThrough(name, statefile.FolderName) }

// passesThrough reports whether one of a path's names is this one.
func passesThrough(path, name string) bool {
	return strings.Contains(path, name) && strings.Contains("/"+path+"/", "/"+name+"/")
}

func (p *Places) waivedOutside(name string) bool {
	return p.outside.Covers(name) || isState(name) && !fspath.Within(name, p.Root) && !isState(p.Root)
}

// leadsToWaived reports whether a folder may have been made only to hold something that does not count.
func (p *Places) leadsToWaived(name string) bool {
	return slices.ContainsFunc(p.waivedFolders, func(folder string) bool { return fspath.Within(name, folder) })
}

// Waives reports whether an absolute path does not count.
func (p *Places) Waives(name string) bool {
	if rel, inside := fspath.Below(p.Root, name); inside {
		return p.Reserved(rel) || p.Ignored(rel)
	}
	return path.IsAbs(name) && p.waivedOutside(name)
}

// HiddenIn returns a test for the names that a folder's listing leaves out, or nil if there
// can be none. The folder is named from the root or absolutely.
func (p *Places) HiddenIn(folder string) func(name string) bool {
	if path.IsAbs(folder) || strings.HasPrefix(folder, "..") {
		folder = fspath.Relative(p.Root, path.Clean(disk.Join(p.Root, folder)))
	}
	if path.IsAbs(folder) {
		if !p.outside.Reaches(strings.TrimSuffix(folder, "/")) {
			return nil
		}
		return func(name string) bool { return p.outside.Covers(disk.Join(folder, name)) }
	}
	if p.Sibling == nil && folder != "." && !p.ignored.Reaches(folder) && !p.reserved.Reaches(folder) {
		return nil
	}
	return func(name string) bool {
		rel := disk.Join(folder, name)
		return p.reserved.Covers(rel) || p.Ignored(rel) || p.Sibling != nil && p.Sibling(rel)
	}
}

// names returns what to call a path in a question. A trace does not say whether the
// command spelled a path near the root absolutely or climbed to it. In another
// checkout those are different files, so a pure result asks about both.
func (h *hearing) names(a *access) []string {
	if a.rel != "" || !h.Pure {
		return []string{a.shown()}
	}
	shared := path.Dir(h.Root)
	for !fspath.Within(shared, a.Name) {
		shared = path.Dir(shared)
	}
	climbed, _ := filepath.Rel(h.Root, a.Name)
	fromHome, inHome := fspath.Below(h.home, a.Name)
	switch {
	case h.checkout() != "" && fspath.Within(h.checkout(), a.Name):
		return []string{climbed}
	case inHome && h.home != "/" && (fspath.Within(shared, h.home) && shared != h.home || strings.HasPrefix(fromHome, ".")):
		return []string{question.InHome(fromHome)}
	case shared == "/":
		h.Climbs = true
		return []string{a.Name}
	}
	return []string{a.Name, climbed}
}

// Place names an absolute path as another checkout or user would. It is "" for one that does not count.
func (p *Places) Place(name string) string {
	switch fromHome, inHome := fspath.Below(p.home, name); {
	case p.Waives(name):
		return ""
	case fspath.Within(cmp.Or(p.checkout(), p.Root), name):
		name, _ = filepath.Rel(p.Root, name)
	case inHome && p.home != "/":
		return question.InHome(fromHome)
	}
	return name
}

// lookup notes a search along PATH or up from the root, which in another place
// would go through other folders. It reports whether that says all about the path.
func (h *hearing) lookup(a *access) (done bool) {
	folder, name := path.Dir(a.Name), path.Base(a.Name)
	if slices.Contains(h.Searched(), folder) {
		h.ask(question.About(question.Program, name)) // the path counts too, since the run may have known it in full
	}
	if a.rel != "" {
		return false
	}
	if a.Use == trace.Searched && slices.ContainsFunc(h.Searched(), func(dir string) bool { return fspath.Within(a.Name, dir) }) {
		return true
	}
	if !a.Before.Exists && fspath.Within(folder, h.Root) {
		h.ask(question.About(question.Above, name))
		h.observe(question.Observation{Question: question.About(question.Absence, a.Name)})
		return true
	}
	return false
}
