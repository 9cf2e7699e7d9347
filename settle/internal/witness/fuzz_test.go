//go:build unix

package witness

import (
	"path"
	"strings"
	"testing"
)

// The table's globs start with variables, whose values must be taken as they are, and not as globs.
func FuzzKnownPaths(f *testing.F) {
	f.Add("cache")
	f.Add(`{a,b}/[c]*?\!`)
	f.Fuzz(func(t *testing.T, name string) {
		const nowhere = "/no such folder/"
		cache := nowhere + name
		if path.Clean(cache) != cache || strings.Contains(name, "\x00") || isState(cache) || len(name) > 200 {
			t.Skip()
		}
		places := NewPlaces(Surroundings{Root: "/no such root", Getenv: func(variable string) string {
			return map[string]string{"GOCACHE": cache}[variable]
		}})
		if !places.Waives(cache + "/00/entry") {
			t.Error("the cache counts")
		}
		for _, other := range []string{cache + "x", nowhere + "other", "/no such root/file"} {
			if !strings.HasPrefix(other+"/", cache+"/") && places.Waives(other) {
				t.Errorf("%q is waived", other)
			}
		}
	})
}
