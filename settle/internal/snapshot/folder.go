package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Folder is one folder of a snapshot.
type Folder struct {
	Path       string
	Record     index.Record // nil if the folder was not there
	Filter     *Filter
	Skipped    index.Bitset // entries, other than folders, that the filter left out
	Subfolders []Folder     // those entered, sorted by name
	// Incidental is set if the folder exists to hold something excluded, so that
	// making it ahead of an output changes no digest.
	Incidental bool

	// Set by Summarize.
	countsAlone bool         // it counts even if no subfolder does
	files       index.Digest // of the selected entries that are not folders

	// Set by the first Digest, so that a later snapshot that shares the folder need not hash it again.
	digested, counts bool
	digest           index.Digest
}

// Summarize digests the folder's own entries, on the worker that has them at hand.
func (f *Folder) Summarize(w *digest.Writer, namesOnly bool) {
	f.countsAlone = f.CountsEmpty() || f.hasSelected()
	if f.Skipped == nil && !namesOnly {
		f.files = *f.Record.Own().Digest()
	} else {
		f.files = f.Record.FilesDigest(w, f.Skipped, namesOnly)
	}
}

func (f *Folder) Name() string {
	_, name := disk.Split(f.Path)
	return name
}

func (f *Folder) subfolder(name string) *Folder {
	i, found := slices.BinarySearchFunc(f.Subfolders, name, func(sub Folder, name string) int {
		return strings.Compare(sub.Name(), name)
	})
	if !found {
		return nil
	}
	return &f.Subfolders[i]
}

// Selected reports whether entry i is in the snapshot and is not a folder.
func (f *Folder) Selected(i int) bool { return f.Record.Entry(i).IsLeaf() && !f.Skipped.Has(i) }

func (f *Folder) hasSelected() bool {
	for i := range f.Record.Len() {
		if f.Selected(i) {
			return true
		}
	}
	return false
}

// CountsEmpty reports whether the folder is an entry in its own right. One that
// holds anything counts only through what is selected in it.
func (f *Folder) CountsEmpty() bool {
	return f.Record != nil && f.Record.Len() == 0 && f.Filter.All && !f.Incidental
}

func (f *Folder) Counts() bool {
	return f.countsAlone || slices.ContainsFunc(f.Subfolders, func(sub Folder) bool { return sub.Counts() })
}

// EmptiedByIgnoring reports whether ignore rules apply, and no file at any depth is left.
func (f *Folder) EmptiedByIgnoring() bool {
	return f.Filter.Ignore != nil && f.Folders(func(sub *Folder) bool { return !sub.hasSelected() })
}

// isWhole reports whether the folder holds what it would if it were named.
func (f *Folder) isWhole() bool {
	return f.Filter.All && (f.Path == "." || !f.Filter.barsAll() && !f.EmptiedByIgnoring())
}

// Folders visits the folder and all below it that exist.
func (f *Folder) Folders(yield func(*Folder) bool) bool {
	if f.Record == nil {
		return true
	}
	if !yield(f) {
		return false
	}
	for i := range f.Subfolders {
		if !f.Subfolders[i].Folders(yield) {
			return false
		}
	}
	return true
}

// treeHasher computes folders' digests, in one buffer used as a stack.
type treeHasher struct {
	hash  digest.Algorithm
	input []byte
}

// digest returns the folder's digest, and whether it counts.
func (h *treeHasher) digest(f *Folder) (index.Digest, bool) {
	if !f.digested {
		f.digest, f.counts = h.compute(f)
		f.digested = true
	}
	return f.digest, f.counts
}

// compute gives a folder with no subfolder that counts the digest of its other entries.
func (h *treeHasher) compute(f *Folder) (index.Digest, bool) {
	if len(f.Subfolders) == 0 {
		return f.files, f.countsAlone
	}
	base := len(h.input)
	defer func() { h.input = h.input[:base] }()
	h.input = append(append(h.input, 'd'), f.files[:]...)
	bare := len(h.input)
	for i := range f.Subfolders {
		if sum, counts := h.digest(&f.Subfolders[i]); counts {
			h.input = index.AppendDigestLine(h.input, f.Subfolders[i].Name(), 'd', &sum)
		}
	}
	if len(h.input) == bare {
		return f.files, f.countsAlone
	}
	return h.hash.Sum(h.input[base:]), true
}

// treeLister visits entries in the order of their whole paths.
type treeLister struct {
	namesOnly bool
	yield     func(path []byte, f *index.Finding) bool
	path      []byte
	finding   index.Finding
	waiting   []*Folder // a stack
}

// list visits a folder's entries. Names are stored in plain order, but "a.go"
// sorts before "a/b", so a subfolder waits until the names have passed "a/".
func (l *treeLister) list(f *Folder) bool {
	if f.CountsEmpty() && f.Path != "." {
		l.finding = index.Finding{Kind: index.Dir}
		return l.yield(append(l.path[:0], f.Path...), &l.finding)
	}
	base, subfolders, prefix := len(l.waiting), f.Subfolders, -1
	for i := 0; i <= f.Record.Len(); i++ {
		var name string
		if i < f.Record.Len() {
			name = f.Record.Name(i)
		}
		for last := len(l.waiting) - 1; last >= base && !sortsBeforeContents(name, l.waiting[last].Name()); last-- {
			sub := l.waiting[last]
			l.waiting, prefix = l.waiting[:last], -1
			if !l.list(sub) {
				return false
			}
		}
		switch {
		case name == "":
		case len(subfolders) > 0 && subfolders[0].Name() == name:
			l.waiting, subfolders = append(l.waiting, &subfolders[0]), subfolders[1:]
		case f.Selected(i):
			if prefix < 0 {
				l.path = appendDirPrefix(l.path[:0], f.Path)
				prefix = len(l.path)
			}
			l.path, l.finding = append(l.path[:prefix], name...), f.Record.Entry(i).Shown(l.namesOnly)
			if !l.yield(l.path, &l.finding) {
				return false
			}
		}
	}
	return true
}

// sortsBeforeContents reports whether name, which sorts after dir, comes before dir+"/".
func sortsBeforeContents(name, dir string) bool {
	return len(name) > len(dir) && name[len(dir)] < '/' && name[:len(dir)] == dir
}

func appendDirPrefix(path []byte, dir string) []byte {
	if dir == "." {
		return path
	}
	return append(append(path, strings.TrimSuffix(dir, "/")...), '/')
}

// matchesAny reports whether the states match anything that counts in the folder.
func (f *Folder) matchesAny(states glob.States) bool {
	for i := range f.Record.Len() {
		if f.Selected(i) && states.Matches(f.Record.Name(i)) {
			return true
		}
	}
	for i := range f.Subfolders {
		sub := &f.Subfolders[i]
		if states.Matches(sub.Name()) && sub.Counts() {
			return true
		}
		if inner := states.Enter(sub.Name()); len(inner) > 0 && sub.matchesAny(inner) {
			return true
		}
	}
	return false
}

// descend returns the deepest folder of the snapshot on the way to a path below this one, and the rest of the way.
func (f *Folder) descend(path string) (deepest *Folder, rest string) {
	name, rest, _ := strings.Cut(path, "/")
	if sub := f.subfolder(name); sub != nil && sub.Record != nil {
		return sub.descend(cmp.Or(rest, "."))
	}
	return f, path
}
