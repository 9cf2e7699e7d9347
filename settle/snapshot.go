package settle

import (
	"context"
	"iter"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

// Selection says what a scan covers. The zero value is everything under the
// root except .git and .settle.
//
// Globs use "/", "*", "?", "[a-z]", "{a,b}" and "**", from the root. One that
// matches a folder takes everything in it. What is named outright, by a path or
// by a glob's leading names, is reached through symlinks, may be outside the
// root, and counts despite Exclude and Gitignore. In a named folder, or a followed
// symlink's, they apply only if they cover a part of it, as "**/*.log" does.
type Selection struct {
	Paths   []string // files and folders that must exist
	Globs   []string // see Snapshot.Unmatched
	Exclude []string // globs
	// Gitignore leaves out what git check-ignore names. In doubt, as outside a
	// repository, it leaves out nothing.
	Gitignore bool
	// FollowLinks adds what each symlink resolves to. Otherwise only its target's spelling counts.
	FollowLinks bool
	// AllowMissing lets a path be absent, as a glob may. Snapshot.Unmatched then lists it.
	AllowMissing bool
	// NamesOnly takes names and kinds from the listings, and neither stats nor reads a file in them.
	NamesOnly bool
}

// CheckGlob reports a malformed glob, or one in a dialect that a Selection lacks, such as "*.(js|map)".
func CheckGlob(pattern string) error { return glob.Check(pattern) }

// EscapeGlob returns a glob that matches path alone.
func EscapeGlob(path string) string { return glob.Escape(path) }

// Scan returns the selected entries as they are now. It reads only the files
// whose stamps it cannot believe, and lists only the folders in which something
// can match. It fails, naming the paths, rather than leave anything out. What it
// learned stays in the index even then.
func (ix *Index) Scan(ctx context.Context, sel Selection) (*Snapshot, error) {
	p := ix.passes.beginShared()
	result, err := inner.Of(ix).Scan(ctx, p, snapshot.Selection(sel), nil)
	if err != nil {
		return nil, err
	}
	return &Snapshot{inner.Hold(result), p}, nil
}

// Snapshot is the result of a scan. It never changes, and is safe for concurrent use.
type Snapshot struct {
	snapshotPart
	pass *pass
}

type snapshotPart = inner.Part[snapshot.Snapshot]

// Digest returns one digest of the names, contents, link targets and exec bits.
// An empty folder counts, unless an Exclude names something in it. The same
// Selection of the same content gives the same digest on any machine.
func (s *Snapshot) Digest() Digest { return inner.Of(s).Digest() }

// All returns the entries sorted by path, byte by byte. The only folders among
// them are the empty ones that count, each in the place of its contents.
func (s *Snapshot) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		// Paths are cut from shared blocks, to spare an allocation each.
		const blockSize = 16 << 10
		var block strings.Builder
		inner.Of(s).Each(func(path []byte, f *index.Finding) bool {
			if block.Len()+len(path) > block.Cap() {
				grown := min(2*block.Cap(), blockSize)
				block = strings.Builder{}
				block.Grow(max(grown, len(path)))
			}
			start := block.Len()
			block.Write(path)
			return yield(entryOf(block.String()[start:], f))
		})
	}
}

// Lookup returns the entry at path, which may be any folder that the scan entered.
func (s *Snapshot) Lookup(path string) (Entry, bool) {
	path = fspath.Relative(inner.Of(s).Root, path)
	f, ok := inner.Of(s).Find(path)
	if f.Kind == index.Dir {
		f.Digest = Digest{}
	}
	return entryOf(path, &f), ok
}

// Unmatched returns the Selection's Paths and Globs that matched nothing.
func (s *Snapshot) Unmatched() []string { return inner.Of(s).Unmatched() }
