package scan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ignore"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

// Scan returns the selected entries as they are now. A watcher, if there is one, spares it some stats.
func (s *Scanner) Scan(ctx context.Context, rule Rule, sel snapshot.Selection, watcher Watcher) (*snapshot.Snapshot, error) {
	return s.scan(ctx, rule, sel, false, watcher)
}

// Rescan is Scan for after some work. It stats each file again after reading it,
// or a change put back between the stat and the read would not show.
func (s *Scanner) Rescan(ctx context.Context, rule Rule, sel snapshot.Selection) (*snapshot.Snapshot, error) {
	sel.AllowMissing = true
	return s.scan(ctx, rule, sel, true, nil)
}

func (s *Scanner) scan(ctx context.Context, rule Rule, sel snapshot.Selection, restats bool, watcher Watcher) (*snapshot.Snapshot, error) {
	result := &snapshot.Snapshot{Root: s.Root, Hash: s.Hash, Selection: sel}
	picker := &selector{walk: walk{ctx: ctx, scanner: s, rule: rule, restats: restats, sel: &result.Selection, watcher: watcher}, result: result}
	err := picker.scan()
	if picker.root != nil {
		picker.root.Close()
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(result.Named, func(a, b snapshot.Named) int { return strings.Compare(a.Path, b.Path) })
	result.Named = slices.CompactFunc(result.Named, func(a, b snapshot.Named) bool { return a.Path == b.Path })
	slices.Sort(result.Spelled)
	return result, nil
}

// selector turns a Selection into files to find and trees to walk.
type selector struct {
	walk
	root       disk.Dir
	result     *snapshot.Snapshot
	excludes   []glob.Pattern
	rootIgnore *ignore.Rules
}

func (s *selector) scan() error {
	if err := s.compileExcludes(); err != nil {
		return err
	}
	whole := &snapshot.Filter{All: true}
	named := make([]reach, 0, len(s.sel.Paths))
	for _, path := range s.sel.Paths {
		named = append(named, reach{fspath.Relative(s.scanner.Root, path), whole})
	}
	rests := map[string][]glob.Pattern{}
	for _, text := range s.sel.Globs {
		patterns, err := snapshot.Expand(s.scanner.Root, text)
		if err != nil {
			return err
		}
		for _, pattern := range patterns {
			if prefix, rest := pattern.Cut(); len(rest) == 0 {
				named = append(named, reach{prefix, whole})
			} else {
				rests[prefix] = append(rests[prefix], rest)
			}
		}
	}
	if len(s.sel.Paths)+len(s.sel.Globs) == 0 {
		if err := s.addTree(reach{".", whole}); err != nil {
			return err
		}
	}
	required := len(s.sel.Paths)
	if s.sel.AllowMissing {
		required = 0
	}
	if err := s.addNamed(named, required); err != nil {
		return err
	}
	for _, prefix := range slices.Sorted(maps.Keys(rests)) {
		if err := s.addTree(reach{prefix, &snapshot.Filter{Include: glob.Start(rests[prefix])}}); err != nil {
			return err
		}
	}
	return s.followLinks()
}

func (s *selector) compileExcludes() error {
	texts := s.sel.Exclude
	if state, inside := fspath.Below(s.scanner.Root, s.scanner.Location.Shared); inside && s.scanner.Location.Shared != s.scanner.Location.Own {
		if state == "." {
			return errors.New("the state folder cannot be the root itself: " + s.scanner.Root)
		}
		texts = append(slices.Clip(texts), glob.Escape(state))
	}
	for _, text := range texts {
		expanded, err := snapshot.Expand(s.scanner.Root, text)
		if err != nil {
			return err
		}
		s.excludes = append(s.excludes, expanded...)
	}
	return nil
}

// addNamed adds what these paths lead to. The first required of them must exist.
func (s *selector) addNamed(named []reach, required int) error {
	paths := make([]string, len(named))
	for i, r := range named {
		paths[i] = r.path
	}
	findings, errs := make([]index.Finding, len(named)), make([]error, len(named))
	err := s.newExaminer().findAll(paths, true, func(i int, _ string, f *index.Finding, err error) {
		if i < required || !errors.Is(err, fs.ErrNotExist) {
			findings[i], errs[i] = *f, err
		}
	})
	if err = cmp.Or(err, errors.Join(errs...)); err != nil {
		return err
	}
	s.result.Spelled = append(s.result.Spelled, paths...)
	s.result.Named = slices.Grow(s.result.Named, len(findings))
	for i, f := range findings {
		switch {
		case f.Kind == index.Dir:
			if err := s.addTree(named[i]); err != nil {
				return err
			}
		case f.Kind != 0:
			if s.sel.NamesOnly {
				f = index.Finding{Kind: f.Kind}
			}
			s.result.Named = append(s.result.Named, snapshot.Named{Path: paths[i], Finding: f})
		}
	}
	return nil
}

// addTree walks the folder at a path, if there is one.
func (s *selector) addTree(at reach) (err error) {
	for _, tree := range s.result.TreesAt(at.path) {
		if tree.Filter.All == at.filter.All && tree.Filter.Include.Same(at.filter.Include) {
			return nil
		}
	}
	if s.root == nil {
		if s.root, err = s.scanner.OpenDir("."); err != nil {
			return disk.PathError("open", s.scanner.Root, err)
		}
	}
	tops := []snapshot.Folder{{Path: at.path, Filter: &snapshot.Filter{All: at.filter.All, Include: at.filter.Include, Exclude: s.excludesIn(at.path)}}}
	top := &tops[0]
	if s.sel.Gitignore {
		if top.Filter.Ignore, err = s.ignoreRules(at.path); err != nil && !disk.IsAbsent(err) {
			return err
		}
	}
	s.result.AddTree(top)
	if err := s.tree(tops); err != nil || at.path == "." || !top.Filter.All || !top.EmptiedByIgnoring() {
		return err
	}
	*top = snapshot.Folder{Path: at.path, Filter: top.Filter.WithIgnore(nil)}
	return s.tree(tops)
}

// excludesIn returns the excludes inside a named folder, less those that cover all of it.
func (s *selector) excludesIn(path string) glob.States {
	if path == "." {
		return glob.Start(s.excludes)
	}
	states := glob.Start(slices.DeleteFunc(slices.Clone(s.excludes), func(p glob.Pattern) bool { return p.Covers(path) }))
	for name := range strings.SplitSeq(path, "/") {
		states = states.Enter(name)
	}
	return states
}

func (s *selector) rootRules() (*ignore.Rules, error) {
	if s.watcher != nil {
		return s.watcher.RootRules()
	}
	return ignore.Open(s.scanner.Disk, s.scanner.Root)
}

// ignoreRules returns the rules inside the folder at path, or nil if they
// cover all of it, since it was then asked for by name.
func (s *selector) ignoreRules(path string) (rules *ignore.Rules, err error) {
	if !fspath.Within(".", path) || strings.Contains(path+"/", "/../") {
		return nil, nil
	}
	if s.rootIgnore == nil {
		if s.rootIgnore, err = s.rootRules(); err != nil {
			return nil, err
		}
	}
	rules = s.rootIgnore
	for reached, rest := ".", path; rest != "" && rest != "."; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if rules.Ignored(name, true) {
			return nil, nil
		}
		reached = disk.Join(reached, name)
		dir, err := s.root.OpenDir(reached, true)
		if err != nil {
			return nil, err
		}
		dir = s.forRules(dir, reached)
		rules, err = rules.Enter(dir, name, func(entry string) bool {
			_, err := dir.Lstat(entry)
			return !disk.IsAbsent(err)
		})
		dir.Close()
		if err != nil {
			return nil, err
		}
	}
	if path != "." && rules.IgnoresAll() {
		return nil, nil
	}
	return rules, nil
}

// followLinks adds the targets of the symlinks met so far, then of those met in
// the targets. Each target is added under its real path and once, so cycles end.
func (s *selector) followLinks() error {
	for len(s.links) > 0 {
		links := s.links
		s.links = nil
		slices.SortStableFunc(links, func(a, b reach) int { return strings.Compare(a.path, b.path) })
		route := s.scanner.NewRoute(s.rule, s.root)
		var targets []reach
		for _, link := range links {
			real, err := route.Resolve(link.path)
			if err != nil && !disk.IsAbsent(err) && !errors.Is(err, fspath.ErrLinkLoop) {
				return disk.PathError("follow", link.path, err)
			}
			s.result.Links = append(s.result.Links, snapshot.Link{Path: link.path, Real: real})
			if real != "" && !s.result.HoldsAll(real) {
				targets = append(targets, reach{real, link.filter})
			}
		}
		if err := s.addNamed(targets, 0); err != nil {
			return err
		}
	}
	return nil
}
