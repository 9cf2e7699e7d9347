package settle

import "github.com/fsclock/fsclock/settle/internal/glob"

// GlobLiterals returns the paths that pattern names outright: those of its
// alternatives that have no wildcard.
func GlobLiterals(pattern string) []string {
	alternatives, _ := glob.Expand(pattern) // a malformed pattern names nothing
	var paths []string
	for _, alternative := range alternatives {
		if path, rest := alternative.Cut(); len(rest) == 0 {
			paths = append(paths, path)
		}
	}
	return paths
}
