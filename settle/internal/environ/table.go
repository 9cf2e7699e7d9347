package environ

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/known"
)

// omitted stands in the key for text that does not count. No real value holds it.
const omitted = "\x00"

// table is the part of known.Environment that applies to one environment.
type table struct {
	lines   map[string]known.Variables // by name
	folders []string                   // temporary ones, whose paths do not count
}

func consultTable(values map[string]string) table {
	t := table{lines: map[string]known.Variables{}}
	isUnset := func(name string) bool { return values[name] == "" }
	for _, line := range known.Environment {
		if slices.ContainsFunc(strings.Fields(line.Beside), isUnset) {
			continue
		}
		for name := range strings.FieldsSeq(line.Names) {
			value, isSet := values[name]
			if !isSet {
				continue
			}
			t.lines[name] = line
			if line.Counts == known.LessFolder && matchesAny(line.Patterns, filepath.Base(value)) {
				t.folders = append(t.folders, value)
			}
		}
	}
	return t
}

// counted returns as much of a variable as counts, and whether any does.
func (t table) counted(name, value string) (string, bool) {
	switch line := t.lines[name]; line.Counts {
	case known.Never:
		return "", false
	case known.IfSet:
		return omitted, value != ""
	case known.LessOptions:
		value = withoutOptions(value, line.Patterns)
	}
	for _, folder := range t.folders {
		value = strings.ReplaceAll(value, folder, omitted)
	}
	return value, true
}

func withoutOptions(value, patterns string) string {
	var kept []string
	ended, continued := false, false // by "--"; by a backslash before the blank
	for word := range strings.SplitSeq(value, " ") {
		if ended || continued || !matchesAny(patterns, word) {
			kept = append(kept, word)
		}
		ended, continued = ended || word == "--", strings.HasSuffix(word, `\`)
	}
	return strings.Join(kept, " ")
}

func matchesAny(patterns, word string) bool {
	return known.Matches(patterns, strings.ReplaceAll(word, "/", omitted)) // an option may hold a path, and "*" stops at a slash
}
