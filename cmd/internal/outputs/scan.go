package outputs

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
)

// scan returns what is there now, sorted by path, and the globs that match nothing.
func (s Set) scan(ctx context.Context) (files []File, unmatched []string, err error) {
	entries, globs := s.named(ctx)
	for _, entry := range entries {
		if files, err = s.appendFile(files, entry); err != nil {
			return nil, nil, err
		}
	}
	if len(globs) > 0 {
		snapshot, err := s.tree.index.Scan(ctx, settle.Selection{Globs: globs})
		if err != nil {
			return nil, nil, err
		}
		if files, err = s.appendSnapshot(files, snapshot, entries); err != nil {
			return nil, nil, err
		}
		unmatched = snapshot.Unmatched()
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), unmatched, nil
}

// named finds the files and symlinks that a glob names outright, and returns the
// globs left to scan. A scan would follow such a symlink, but the output is the
// link. For a file it is merely slower.
func (s Set) named(ctx context.Context) (entries []settle.Entry, globs []string) {
	for _, glob := range s.globs {
		paths := []string{glob}
		if !isLiteral(glob) {
			paths = settle.GlobLiterals(glob)
		}
		spent := false
		for _, path := range paths {
			if entry, found := s.leaf(ctx, path); found {
				entries = append(entries, entry)
				spent = glob == path || glob == settle.EscapeGlob(path)
			}
		}
		if !spent {
			globs = append(globs, glob)
		}
	}
	return entries, globs
}

func isLiteral(glob string) bool { return fs.ValidPath(glob) && !strings.ContainsAny(glob, `*?[]{}\`) }

// leaf leaves folders, and any trouble, to the scan.
func (s Set) leaf(ctx context.Context, path string) (settle.Entry, bool) {
	if entry, found := s.survey.file(path); found {
		return entry, true
	}
	info, err := os.Lstat(s.tree.hostPath(path))
	switch {
	case err != nil || path == ".":
	case info.Mode().Type() == fs.ModeSymlink:
		return settle.Entry{Path: path, Kind: settle.Symlink}, true
	case info.Mode().IsRegular():
		entry, err := s.tree.index.File(ctx, path)
		return entry, err == nil
	}
	return settle.Entry{}, false
}

// appendSnapshot adds the declared folders too, of which a snapshot lists only the empty ones.
func (s Set) appendSnapshot(files []File, snapshot *settle.Snapshot, named []settle.Entry) (_ []File, err error) {
	previous := ""
	for entry := range snapshot.All() {
		if entry.Path == "." || slices.ContainsFunc(named, func(leaf settle.Entry) bool { return isWithin(entry.Path, leaf.Path) }) {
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
