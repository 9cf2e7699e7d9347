package ignore

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// trackedPaths is the set of paths in git's index.
type trackedPaths struct {
	config
	paths   [][]byte // sorted
	unknown bool     // the index could not be read, so any path may be in it
	// unruled are the folders whose .gitignore a sparse checkout left in the index alone.
	// Git reads it from there, and it may bring any path back.
	unruled [][]byte
	other   *trackedPaths // a second index, if any
}

func loadTracked(tree *workTree, file string, settings config) *trackedPaths {
	dir, err := tree.fsys.OpenDir(tree.gitDir)
	if err != nil {
		return &trackedPaths{unknown: true}
	}
	defer dir.Close()
	index, err := readIndex(reader{dir}, tree.gitDir, file, settings.sha256)
	paths := index.paths
	var unruled [][]byte
	if index.sparse {
		unruled = unruledFolders(dir, tree.top, paths)
	}
	if settings.ignoreCase {
		for _, path := range paths {
			lowerAll(path)
		}
	}
	if !slices.IsSortedFunc(paths, bytes.Compare) {
		slices.SortFunc(paths, bytes.Compare)
	}
	return &trackedPaths{config: settings, paths: paths, unknown: err != nil, unruled: unruled}
}

// unruledFolders returns the folders that are on disk without their tracked .gitignore.
// Each shares its memory with that path.
func unruledFolders(dir disk.Dir, top string, paths [][]byte) (folders [][]byte) {
	for _, path := range paths {
		folder, found := bytes.CutSuffix(path, []byte(".gitignore"))
		if !found || len(folder) > 0 && folder[len(folder)-1] != '/' {
			continue
		}
		if _, err := dir.Lstat(top + string(path)); err != nil {
			if _, err := dir.Lstat(top + string(folder) + "."); !disk.IsAbsent(err) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// holds reports whether path, or anything below it, may be tracked or brought back.
func (t *trackedPaths) holds(path string) bool { return t.search(path, true) }

// holdsBelow is holds without the path itself, which is all that is tracked of a submodule.
func (t *trackedPaths) holdsBelow(path string) bool { return t.search(path, false) }

func (t *trackedPaths) search(path string, itself bool) bool {
	if t.unknown || t.other != nil && t.other.search(path, itself) {
		return true
	}
	key := []byte(path + "/")
	if t.ignoreCase {
		lowerAll(key)
	}
	if _, found := t.from(key[:len(path)]); found && itself {
		return true
	}
	if slices.ContainsFunc(t.unruled, func(folder []byte) bool { return bytes.HasPrefix(key, folder) }) {
		return true
	}
	after, _ := t.from(key)
	if len(after) > 0 && bytes.HasPrefix(after[0], key) {
		return true
	}
	// A sparse index lists a whole folder as one entry that ends in "/".
	if i := len(t.paths) - len(after) - 1; i >= 0 {
		if before := t.paths[i]; bytes.HasSuffix(before, []byte("/")) && bytes.HasPrefix(key, before) {
			return true
		}
	}
	return (t.precompose || t.ignoreCase) && t.mayBeRespelled(key)
}

// mayBeRespelled reports whether the index may hold key in another Unicode
// form. The two would agree up to the letter before the first accent.
func (t *trackedPaths) mayBeRespelled(key []byte) bool {
	accent := slices.IndexFunc(key, isNotASCII)
	if accent < 0 {
		return false
	}
	stem := key[:max(accent-1, 0)]
	after, _ := t.from(stem)
	for _, path := range after {
		rest, ok := bytes.CutPrefix(path, stem)
		if !ok {
			break
		}
		if slices.ContainsFunc(rest[:min(2, len(rest))], isNotASCII) {
			return true
		}
	}
	return false
}

func isNotASCII(b byte) bool { return b >= utf8.RuneSelf }

// from returns the paths that sort at or after key.
func (t *trackedPaths) from(key []byte) (paths [][]byte, found bool) {
	i, found := slices.BinarySearchFunc(t.paths, key, bytes.Compare)
	return t.paths[i:], found
}
