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
	links, globs := s.namedLinks()
	entries := slices.Clone(links)
	if len(globs) > 0 {
		snapshot, err := s.tree.index.Scan(ctx, settle.Selection{Globs: globs})
		if err != nil {
			return nil, nil, err
		}
		unmatched = snapshot.Unmatched()
		for entry := range snapshot.All() {
			throughLink := slices.ContainsFunc(links, func(link settle.Entry) bool { return isWithin(entry.Path, link.Path) })
			if entry.Path != "." && !throughLink && !s.tree.isReserved(entry.Path) {
				entries = append(entries, entry)
			}
		}
	}
	files, err = s.filesOf(entries)
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), unmatched, err
}

// namedLinks finds the symlinks that a glob names outright. A scan would follow
// them, but the output is the link. It also returns the globs left to scan.
func (s Set) namedLinks() (links []settle.Entry, globs []string) {
	for _, glob := range s.globs {
		spent := false
		for _, path := range settle.GlobLiterals(glob) {
			if info, err := os.Lstat(s.tree.hostPath(path)); err == nil && path != "." && info.Mode().Type() == fs.ModeSymlink {
				links = append(links, settle.Entry{Path: path, Kind: settle.Symlink})
				spent = glob == settle.EscapeGlob(path)
			}
		}
		if !spent {
			globs = append(globs, glob)
		}
	}
	return links, globs
}

// filesOf adds the declared folders, of which a snapshot lists only the empty ones.
func (s Set) filesOf(entries []settle.Entry) (files []File, err error) {
	seen := map[string]bool{}
	for _, entry := range entries {
		for parent := range parents(entry.Path) {
			if !seen[parent] && s.Matches(parent) {
				files = append(files, File{Path: parent, Content: Content{Kind: settle.Dir}})
			}
			seen[parent] = true
		}
		file := File{Path: entry.Path, Content: Content{Kind: entry.Kind}}
		switch entry.Kind {
		case settle.File:
			file.Exec, file.Digest, file.Size = entry.Exec, entry.Digest, entry.Size
		case settle.Symlink:
			if file.Target, err = os.Readlink(s.tree.hostPath(entry.Path)); err != nil {
				return nil, err
			}
			file.Content = linkTo(file.Target)
		}
		files = append(files, file)
	}
	return files, nil
}

func linkTo(target string) Content {
	return Content{Kind: settle.Symlink, Digest: sha256.Sum256([]byte(target))}
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/')
}
