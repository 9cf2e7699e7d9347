package question

import (
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Difference is a question whose answer is no longer the recorded one.
type Difference struct {
	Was Observation
	Now *Reply
}

// Changes names the paths behind a difference that has both its answers, or else its topic.
func (d Difference) Changes() (changes []settle.Change) {
	var manifest settle.Manifest
	switch {
	case d.Was.Answer == Absent:
		return []settle.Change{{Op: settle.Added, Path: d.Was.Topic()}}
	case d.Now.Answer == Absent:
		return []settle.Change{{Op: settle.Removed, Path: d.Was.Topic()}}
	case d.Was.Kind == Names:
		changes = NameChanges(namesIn(d.Was.Detail), namesIn(d.Now.detail))
		for i := range changes {
			changes[i].Path = disk.Join(d.Was.Topic(), changes[i].Path)
		}
	case d.Was.Kind != Selection:
		changes = NameChanges(splitNames(d.Was.Detail), d.Now.Names)
	case manifest.UnmarshalBinary(d.Was.Detail) == nil:
		changes = d.Now.Snapshot.Since(manifest)
	}
	if len(changes) == 0 {
		return []settle.Change{{Op: settle.Modified, Path: d.Was.Topic()}}
	}
	return changes
}

func splitNames(detail []byte) []string {
	return strings.FieldsFunc(string(detail), func(r rune) bool { return r == 0 })
}

// NameChanges lists, in no order, the names that are in one list and not the other.
func NameChanges(before, after []string) (changes []settle.Change) {
	unmatched := make(map[string]bool, len(before))
	for _, name := range before {
		unmatched[name] = true
	}
	for _, name := range after {
		if !unmatched[name] {
			changes = append(changes, settle.Change{Op: settle.Added, Path: name})
		}
		delete(unmatched, name)
	}
	for name := range unmatched {
		changes = append(changes, settle.Change{Op: settle.Removed, Path: name})
	}
	return changes
}
