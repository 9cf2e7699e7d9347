package outputs

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

// scan returns what is there now, sorted by path, and the globs that match nothing.
func (s *Scope) scan(ctx context.Context) (files []effect.File, unmatched []string, err error) {
	var wide []string // the globs that need a walk
	for _, text := range s.Globs {
		var needsWalk bool
		before := len(files)
		if files, needsWalk = s.appendNamed(ctx, files, text); needsWalk {
			wide = append(wide, text)
		} else if len(files) == before {
			unmatched = append(unmatched, text)
		}
	}
	if len(wide) > 0 {
		scanned, err := s.tree.index.Scan(ctx, settle.Selection{Globs: wide, Exclude: s.Except})
		if err != nil {
			return nil, nil, err
		}
		if files, err = s.appendSnapshot(files, inner.Of(scanned)); err != nil {
			return nil, nil, err
		}
		unmatched = append(unmatched, scanned.Unmatched()...)
	}
	return sortedSet(files), unmatched, nil
}

// sortedSet sorts files by path, and keeps one for each.
func sortedSet(files []effect.File) []effect.File {
	slices.SortFunc(files, effect.ByPath)
	return slices.CompactFunc(files, func(a, b effect.File) bool { return a.Path == b.Path })
}

// appendNamed adds the files and symlinks that a glob names outright. A walk
// would follow such a symlink, but the output is the link. Folders, and any
// trouble, are left to the walk.
func (s *Scope) appendNamed(ctx context.Context, files []effect.File, text string) (_ []effect.File, needsWalk bool) {
	paths, needsWalk := glob.Literals(text)
	for _, path := range paths {
		switch file, err := s.tree.look(ctx, path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || file.Kind == settle.Dir:
			needsWalk = true
		case !s.leavesOut(file.Path):
			files = append(files, file)
		}
	}
	return files, needsWalk
}

// appendSnapshot adds the folders too, of which a snapshot lists only the empty ones.
func (s *Scope) appendSnapshot(files []effect.File, scanned *snapshot.Snapshot) ([]effect.File, error) {
	var links []string // what the walk found behind these is not an output
	for _, file := range files {
		if file.Kind == settle.Symlink {
			links = append(links, glob.Escape(file.Path))
		}
	}
	behindLink, previous := glob.NewSet(links), ""
	files = slices.Grow(files, scanned.MaxLen())
	for name, found := range scanned.Each {
		path := string(name)
		if path == "." || behindLink.Covers(path) || s.leavesOut(path) {
			continue
		}
		for parent := range fspath.Parents(path) {
			if !fspath.Within(parent, previous) && s.Covers(parent) {
				files = append(files, folder(parent, scanned.Stat(parent)))
			}
		}
		if previous = path; found.Kind == index.Dir {
			files = append(files, folder(path, scanned.Stat(path)))
			continue
		}
		file, err := s.tree.describe(path, found)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// look describes one path, without following a final symlink.
func (t *Tree) look(ctx context.Context, path string) (effect.File, error) {
	scanner := inner.Of(t.index)
	found, err := scanner.Find(ctx, path, false)
	if err != nil {
		return effect.File{}, err
	}
	return t.describe(fspath.Relative(scanner.Root, path), &found)
}

func (t *Tree) describe(path string, found *index.Finding) (effect.File, error) {
	stat := found.Stamp.Stat
	file := effect.File{Path: path, State: effect.State{Kind: settle.Kind(found.Kind), Perm: stat.Mode & disk.ModeBits, Digest: found.Digest}, Mtime: stat.Mtime, Seen: sightingOf(stat)}
	switch file.Kind {
	case settle.File:
		file.Size = stat.Size
	case settle.Dir:
		return folder(path, stat), nil
	case settle.Symlink:
		root, err := t.openRoot()
		if err == nil {
			file.Target, err = root.Readlink(path)
		}
		file.State = effect.LinkTo(file.Target)
		return file, err
	}
	return file, nil
}

func folder(path string, stat index.Stat) effect.File {
	return effect.File{Path: path, State: effect.State{Kind: settle.Dir, Perm: stat.Mode & disk.ModeBits}, Seen: sightingOf(stat)}
}
