package outputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
)

// scan returns what is there now, sorted by path, and the globs that match nothing.
func (s Set) scan(ctx context.Context) (files []File, unmatched []string, err error) {
	var wide []string // the globs that need a walk
	for _, glob := range s.globs {
		var needsWalk bool
		before := len(files)
		if files, needsWalk, err = s.appendNamed(ctx, files, glob); err != nil {
			return nil, nil, err
		}
		if needsWalk {
			wide = append(wide, glob)
		} else if len(files) == before {
			unmatched = append(unmatched, glob)
		}
	}
	if len(wide) > 0 {
		snapshot, err := s.tree.index.Scan(ctx, settle.Selection{Globs: wide})
		if err != nil {
			return nil, nil, err
		}
		if files, err = s.appendSnapshot(files, snapshot); err != nil {
			return nil, nil, err
		}
		unmatched = append(unmatched, snapshot.Unmatched()...)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), unmatched, nil
}

// appendNamed adds the files and symlinks that a glob names outright. A walk
// would follow such a symlink, but the output is the link. Folders, and any
// trouble, are left to the walk.
func (s Set) appendNamed(ctx context.Context, files []File, glob string) (_ []File, needsWalk bool, err error) {
	paths := []string{glob}
	if !fs.ValidPath(glob) || settle.EscapeGlob(glob) != glob {
		paths = settle.GlobLiterals(glob)
		needsWalk = len(paths) != 1 || glob != settle.EscapeGlob(paths[0])
	}
	for _, path := range paths {
		switch entry, err := s.tree.index.Entry(ctx, path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || entry.Kind == settle.Dir:
			needsWalk = true
		default:
			if files, err = s.appendFile(files, entry); err != nil {
				return nil, false, err
			}
		}
	}
	return files, needsWalk, nil
}

// appendSnapshot adds the declared folders too, of which a snapshot lists only the empty ones.
func (s Set) appendSnapshot(files []File, snapshot *settle.Snapshot) (_ []File, err error) {
	named, previous := files, ""
	files = slices.Grow(files, snapshot.MaxLen())
	for entry := range snapshot.All() {
		if entry.Path == "." || slices.ContainsFunc(named, func(leaf File) bool { return isWithin(entry.Path, leaf.Path) }) {
			continue
		}
		matched := false
		for parent := range parents(entry.Path) {
			if isWithin(previous, parent) {
				continue
			}
			if matched = matched || s.Matches(parent); matched && !s.tree.isReserved(parent) {
				files = append(files, File{Path: parent, Content: Content{Kind: settle.Dir}})
			}
		}
		previous = entry.Path
		if files, err = s.appendFile(files, entry); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (s Set) appendFile(files []File, entry settle.Entry) (_ []File, err error) {
	if s.tree.isReserved(entry.Path) {
		return files, nil
	}
	file := File{Path: entry.Path, Content: Content{Kind: entry.Kind}}
	switch entry.Kind {
	case settle.File:
		file.Exec, file.Digest, file.Size = entry.Exec, entry.Digest, entry.Size
	case settle.Symlink:
		file.Target, err = os.Readlink(s.tree.hostPath(entry.Path))
		file.Content = linkTo(file.Target)
	}
	return append(files, file), err
}

func linkTo(target string) Content {
	return Content{Kind: settle.Symlink, Digest: sha256.Sum256([]byte(target))}
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/')
}
