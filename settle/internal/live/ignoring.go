package live

import (
	"io/fs"
	"slices"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/ignore"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
)

// ignoring is git's ignore rules, with all that was looked at to make them. A folder
// is kept only under the same rules. Their files cannot be watched, since reading
// them is an open, so each look is repeated before each scan.
type ignoring struct {
	rule      scan.Rule // of the scan under way
	variables []string
	root      *ignore.Rules

	mu      sync.Mutex
	looks   map[look]seen
	order   []look // so that the calls repeat, as the checker needs
	spoiled bool   // one look gave two results, or one that cannot be checked
}

type look struct {
	call call
	path string // absolute
}

type call uint8

const (
	lstat call = iota
	readlink
	open
)

// seen is as much of a look's result as package ignore goes by.
type seen struct {
	failed, absent bool
	kind           fs.FileMode
	device         uint64
	target         string
	settled        index.Stamp // of a file that was read
}

func seenByLstat(stat disk.Stat, err error) seen {
	return seen{failed: err != nil, absent: disk.IsAbsent(err), kind: stat.Mode.Type(), device: stat.Device}
}

func (g *ignoring) note(l look, result seen, checkable bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	earlier, repeated := g.looks[l]
	if !repeated {
		g.order = append(g.order, l)
	}
	g.looks[l], g.spoiled = result, g.spoiled || !checkable || repeated && earlier != result
}

// refresh comes before each scan, and reports whether the rules are still the same.
func (g *ignoring) refresh(s *scan.Scanner, rule scan.Rule) (same bool) {
	g.rule = rule
	variables := ignore.Variables(s.Disk, s.Root)
	if same = g.root != nil && !g.spoiled && slices.Equal(variables, g.variables) && g.looksHold(s); !same {
		g.variables, g.root, g.looks, g.order, g.spoiled = variables, nil, map[look]seen{}, nil, false
	}
	return same
}

func (g *ignoring) looksHold(s *scan.Scanner) bool {
	root, err := s.OpenDir(".")
	if err != nil {
		return false
	}
	defer root.Close()
	return !slices.ContainsFunc(g.order, func(l look) bool { return !g.holds(root, l, g.looks[l]) })
}

func (g *ignoring) holds(root disk.Dir, l look, was seen) bool {
	if l.call == readlink {
		target, _ := root.Readlink(l.path)
		return target == was.target
	}
	stat, err := root.Lstat(l.path)
	if l.call == lstat {
		return seenByLstat(stat, err) == was
	}
	if err != nil {
		return false
	}
	m, err := g.rule.Mount(stat.Device, func() (disk.Mount, error) { return root.Mount(l.path) })
	return err == nil && !m.CachedAttributes() && m.Believes(was.settled, stat)
}

// RootRules returns the ignore rules for the root's entries.
func (v *View) RootRules() (_ *ignore.Rules, err error) {
	g := &v.ignoring
	if g.root == nil {
		g.root, err = ignore.Open(notingFS{v.scanner.Disk, g}, v.scanner.Root)
	}
	return g.root, err
}

// ForRules returns the open folder at path, as ignore rules must read it.
func (v *View) ForRules(dir disk.Dir, path string) disk.Dir {
	return notingDir{dir, disk.Join(v.scanner.Root, path), &v.ignoring}
}

type notingFS struct {
	disk.FS
	ignoring *ignoring
}

func (f notingFS) OpenDir(path string) (disk.Dir, error) {
	dir, err := f.FS.OpenDir(path)
	if err != nil {
		f.ignoring.note(look{}, seen{}, false)
		return nil, err
	}
	return notingDir{dir, path, f.ignoring}, nil
}

// notingDir has the calls that package ignore makes.
type notingDir struct {
	disk.Dir
	path     string
	ignoring *ignoring
}

func (d notingDir) Stat() (disk.Stat, error) {
	stat, err := d.Dir.Stat()
	d.ignoring.note(look{lstat, d.path + "/."}, seenByLstat(stat, err), true)
	return stat, err
}

func (d notingDir) Lstat(name string) (disk.Stat, error) {
	stat, err := d.Dir.Lstat(name)
	d.ignoring.note(look{lstat, disk.Join(d.path, name)}, seenByLstat(stat, err), true)
	return stat, err
}

func (d notingDir) Readlink(name string) (string, error) {
	target, err := d.Dir.Readlink(name)
	d.ignoring.note(look{readlink, disk.Join(d.path, name)}, seen{target: target}, true)
	return target, err
}

func (d notingDir) Open(name string) (disk.File, error) {
	var result seen
	verdict := index.Unjudged
	file, err := d.Dir.Open(name)
	if err == nil {
		result.settled, verdict, _ = d.ignoring.rule.Stamp(file) // with an error it is not settled
	}
	d.ignoring.note(look{open, disk.Join(d.path, name)}, result, verdict == index.Settled)
	return file, err
}
