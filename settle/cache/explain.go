package cache

import (
	"cmp"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/lastresult"
	"github.com/fsclock/fsclock/settle/internal/question"
)

// miss holds what made a task run. Turning it into reasons waits until someone asks.
type miss struct {
	reason  *Reason               // it outranks the rest
	changes []question.Difference // from the task's last result
	table   *lastresult.Table
	differs bool
}

func (m *miss) reasons(subject string) []Reason {
	if m.reason != nil {
		return []Reason{*m.reason}
	}
	if len(m.changes) > 0 {
		return explainAll(m.changes)
	}
	var reasons []Reason
	for _, part := range m.table.KeyChanges(subject) {
		reasons = append(reasons, Reason{Cause: Cause(part.Cause), Name: part.Name})
	}
	if len(reasons) > 0 {
		return reasons
	}
	return []Reason{{Cause: New}}
}

// explainAll names each path or variable once, though several questions may have met it.
func explainAll(changes []question.Difference) []Reason {
	var reasons []Reason
	for _, change := range changes {
		reasons = append(reasons, explain(change)...)
	}
	// An edit moves a time too, which would only repeat it.
	isTime := func(r Reason) bool { return r.Cause == TimeChanged }
	if others := slices.DeleteFunc(slices.Clone(reasons), isTime); len(others) > 0 {
		reasons = others
	}
	slices.SortFunc(reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cause, b.Cause))
	})
	return slices.CompactFunc(reasons, func(a, b Reason) bool { return a.Name == b.Name && a.Cause == b.Cause })
}

func explain(d question.Difference) (reasons []Reason) {
	switch {
	case d.Now.Err != nil:
		return []Reason{{Cause: Unreadable, Name: d.Was.Topic(), Err: d.Now.Err}}
	case d.Was.Kind == question.Variable:
		return []Reason{{Cause: VariableChanged, Name: d.Was.Topic()}}
	case d.Was.Kind == question.Time || d.Was.Kind == question.Times:
		return []Reason{{Cause: TimeChanged, Name: d.Was.Topic()}}
	}
	causeOf := map[settle.Op]Cause{settle.Added: FileAdded, settle.Removed: FileRemoved}
	for _, change := range d.Changes() {
		reasons = append(reasons, Reason{Cause: cmp.Or(causeOf[change.Op], FileChanged), Name: change.Path})
	}
	return reasons
}
