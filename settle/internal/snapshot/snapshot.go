// Package snapshot owns the result of a scan: which entries of which records were
// selected, their order and their one digest. It never touches a filesystem.
package snapshot

import (
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Selection mirrors settle.Selection, which explains it.
type Selection struct {
	Paths, Globs, Exclude                           []string
	Gitignore, FollowLinks, AllowMissing, NamesOnly bool
}

// Snapshot is filled in by a scan. After that it never changes, and is safe for concurrent use.
type Snapshot struct {
	Root      string
	Hash      digest.Algorithm
	Selection Selection

	Trees   []*Folder // sorted by path; they may overlap
	Named   []Named   // sorted
	Links   []Link    // in the order followed
	Spelled []string  // every path reached by name, there or not; sorted

	digesting sync.Once
	digest    index.Digest
}

// Named is a file that was reached by name.
type Named struct {
	Path string
	index.Finding
}

// Link is a followed symlink and its real path, which is "" if it leads nowhere.
type Link struct{ Path, Real string }

// Expand compiles a glob, relative to the root if it spells a path inside it.
func Expand(root, text string) ([]glob.Pattern, error) {
	if rest, inside := fspath.Below(glob.Escape(root), text); inside {
		text = rest
	}
	return glob.Expand(text)
}

// Digest returns one digest of all that counts.
func (s *Snapshot) Digest() index.Digest {
	s.digesting.Do(func() {
		hasher := treeHasher{hash: s.Hash}
		if len(s.Trees) == 1 && s.Trees[0].Path == "." && len(s.Named)+len(s.Links) == 0 {
			s.digest, _ = hasher.digest(s.Trees[0])
			return
		}
		input := []byte{'s'}
		for _, tree := range s.Trees {
			if sum, counts := hasher.digest(tree); counts {
				input = index.AppendDigestLine(input, tree.Path, 'd', &sum)
			}
		}
		for _, named := range s.Named {
			input = index.AppendDigestLine(input, named.Path, named.Tag(), &named.Digest)
		}
		for _, link := range s.Links {
			input = index.AppendDigestLine(input, link.Path, '>', new(hasher.hash.Sum([]byte(link.Real))))
		}
		s.digest = hasher.hash.Sum(input)
	})
	return s.digest
}

// MaxLen is at least the number of entries, and of the folders that hold them. It serves to size a list.
func (s *Snapshot) MaxLen() int {
	most := len(s.Named) + len(s.Trees)
	for _, tree := range s.Trees {
		tree.Folders(func(f *Folder) bool {
			most += f.Record.Len() - f.Skipped.Len()
			return true
		})
	}
	return most
}

// Each visits the entries in the order of their paths, without allocating.
// Its arguments are valid only during the visit.
func (s *Snapshot) Each(yield func(path []byte, f *index.Finding) bool) {
	lister := treeLister{namesOnly: s.Selection.NamesOnly, yield: yield}
	if len(s.Trees) == 1 && len(s.Named) == 0 {
		lister.list(s.Trees[0])
		return
	}
	// A name that was followed comes first, and so outlasts the symlink of that name.
	merged := slices.Clone(s.Named)
	lister.yield = func(path []byte, f *index.Finding) bool {
		merged = append(merged, Named{string(path), *f})
		return true
	}
	for _, tree := range s.Trees {
		lister.list(tree)
	}
	order := make([]*Named, len(merged))
	for i := range merged {
		order[i] = &merged[i]
	}
	slices.SortStableFunc(order, func(a, b *Named) int { return strings.Compare(a.Path, b.Path) })
	for _, named := range slices.CompactFunc(order, func(a, b *Named) bool { return a.Path == b.Path }) {
		if lister.path = append(lister.path[:0], named.Path...); !yield(lister.path, &named.Finding) {
			return
		}
	}
}

// Find returns what is at a tidy path, which may be any folder that the scan entered.
func (s *Snapshot) Find(path string) (index.Finding, bool) {
	if i, found := slices.BinarySearchFunc(s.Named, path, func(named Named, path string) int {
		return strings.Compare(named.Path, path)
	}); found {
		return s.Named[i].Finding, true
	}
	for f, rest := range s.nearest(path) {
		if f.Record == nil {
			continue
		}
		if rest == "." {
			return f.Record.Own().Get(), true
		}
		if i, found := f.Record.Find(rest); found && f.Selected(i) {
			return f.Record.Entry(i).Shown(s.Selection.NamesOnly), true
		}
	}
	return index.Finding{}, false
}

// HoldsAll reports whether the snapshot has the file at path, or the whole of the folder there.
func (s *Snapshot) HoldsAll(path string) bool {
	for f, rest := range s.nearest(path) {
		if i, found := f.Record.Find(rest); found && f.Selected(i) || rest == "." && f.Record != nil && f.isWhole() {
			return true
		}
	}
	return false
}

// Covers reports whether a file at path would have been selected.
func (s *Snapshot) Covers(path string) bool {
	for above, parent := path, ""; above != parent; above, parent = fspath.Dir(above), above {
		if _, spelled := slices.BinarySearch(s.Spelled, above); spelled {
			if f, _ := s.Find(above); f.Kind != index.Dir || above == path { // else its tree decides
				return true
			}
		}
	}
	for f, rest := range s.nearest(path) {
		if rest == "." || f.Filter.selectsPath(rest) { // in the first case, a file has given way to this folder
			return true
		}
	}
	return false
}

// Stat returns the stat of an entry, or of any folder that the scan entered. It is zero if none was taken.
func (s *Snapshot) Stat(path string) index.Stat {
	f, _ := s.Find(path)
	return f.Stamp.Stat
}

// Unmatched returns the Selection's Paths and Globs that matched nothing.
func (s *Snapshot) Unmatched() []string {
	var unmatched []string
	for _, path := range s.Selection.Paths {
		if _, found := s.Find(fspath.Relative(s.Root, path)); !found {
			unmatched = append(unmatched, path)
		}
	}
	for _, text := range s.Selection.Globs {
		patterns, _ := Expand(s.Root, text) // the scan has checked it
		if !slices.ContainsFunc(patterns, s.matched) {
			unmatched = append(unmatched, text)
		}
	}
	return unmatched
}

func (s *Snapshot) matched(pattern glob.Pattern) bool {
	prefix, rest := pattern.Cut()
	if len(rest) == 0 {
		_, found := s.Find(prefix)
		return found
	}
	// What a glob matches through a symlink is held under another path.
	return slices.ContainsFunc(s.Links, func(link Link) bool { return fspath.Within(prefix, link.Path) }) ||
		slices.ContainsFunc(s.TreesAt(prefix), func(tree *Folder) bool { return tree.matchesAny(glob.Start([]glob.Pattern{rest})) })
}

// Unsettled visits the stats that the scan took and could not settle.
func (s *Snapshot) Unsettled(yield func(index.Stat) bool) {
	for _, named := range s.Named {
		if named.Verdict != index.Settled && !yield(named.Stamp.Stat) {
			return
		}
	}
	for _, tree := range s.Trees {
		more := tree.Folders(func(f *Folder) bool {
			for stored := range f.Record.Findings {
				if verdict := stored.Verdict(); verdict != index.Settled && verdict != index.Unjudged && !yield(stored.Get().Stamp.Stat) {
					return false
				}
			}
			return true
		})
		if !more {
			return
		}
	}
}
