package snapshot

import (
	"iter"
	"slices"
	"sort"

	"github.com/fsclock/fsclock/settle/internal/fspath"
)

// AddTree keeps Trees sorted.
func (s *Snapshot) AddTree(tree *Folder) {
	after := sort.Search(len(s.Trees), func(i int) bool { return s.Trees[i].Path > tree.Path })
	s.Trees = slices.Insert(s.Trees, after, tree)
}

// TreesAt returns the trees that start at a path.
func (s *Snapshot) TreesAt(path string) []*Folder {
	from := sort.Search(len(s.Trees), func(i int) bool { return s.Trees[i].Path >= path })
	to := from
	for to < len(s.Trees) && s.Trees[to].Path == path {
		to++
	}
	return s.Trees[from:to]
}

// nearest yields, for each tree that holds a path, its deepest folder on the way there and the rest
// of the way. It looks only at the trees that start above the path, since there may be thousands.
func (s *Snapshot) nearest(path string) iter.Seq2[*Folder, string] {
	return func(yield func(*Folder, string) bool) {
		each := func(trees []*Folder) bool {
			for _, tree := range trees {
				if rest, inside := fspath.Below(tree.Path, path); inside && !yield(tree.descend(rest)) {
					return false
				}
			}
			return true
		}
		if len(s.Trees) <= 1 {
			each(s.Trees)
			return
		}
		more := each(s.TreesAt("."))
		for i := 0; more && i < len(path); i++ {
			if path[i] == '/' { // the path of a filesystem's root ends in one
				more = each(s.TreesAt(path[:i])) && each(s.TreesAt(path[:i+1]))
			}
		}
		if more {
			each(s.TreesAt(path))
		}
	}
}
