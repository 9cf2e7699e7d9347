package outputs

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
)

// Survey is one look at the outputs of many commands, at one stat a file.
// It may grow old: a restore looks again before it replaces anything.
type Survey struct {
	index   map[string]int
	entries []settle.Entry
}

// Survey looks at those of the globs that spell the path of a regular file.
func (t *Tree) Survey(ctx context.Context, globs []string) *Survey {
	survey := &Survey{index: make(map[string]int, len(globs))}
	listings := map[string][]settle.DirEntry{}
	var paths []string
	for _, glob := range globs {
		if !isLiteral(glob) {
			continue
		}
		dir, name := path.Split(glob)
		listing, listed := listings[dir]
		if !listed {
			listing, _ = t.index.List(ctx, path.Clean(dir)) // what is left out is looked at singly
			listings[dir] = listing
		}
		// Only the listing tells a file from a symlink to one.
		i, found := slices.BinarySearchFunc(listing, name, func(entry settle.DirEntry, name string) int {
			return strings.Compare(entry.Name, name)
		})
		if found && listing[i].Kind == settle.File {
			survey.index[glob] = len(paths)
			paths = append(paths, glob)
		}
	}
	survey.entries = make([]settle.Entry, len(paths))
	t.index.Files(ctx, paths, func(i int, entry settle.Entry, err error) {
		if err == nil {
			survey.entries[i] = entry
		}
	})
	return survey
}

func (s *Survey) file(path string) (settle.Entry, bool) {
	if s == nil {
		return settle.Entry{}, false
	}
	i, found := s.index[path]
	if !found {
		return settle.Entry{}, false
	}
	return s.entries[i], s.entries[i].Kind == settle.File
}

// Using returns the set that plans from a survey, which may be nil, where it can.
func (s Set) Using(survey *Survey) Set {
	s.survey = survey
	return s
}
