package cache

import (
	"cmp"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/store"
)

// Outcome says how a task was dealt with. Where more than one would be true, the
// preference is Hit, then Skipped, then Ran.
type Outcome uint8

const (
	// Ran means that the rule did the work.
	Ran Outcome = iota
	// Hit means that a result was found by its content: a pure one from anywhere,
	// or a local one from the store.
	Hit
	// Skipped means that a local result stands, since nothing it depends on has
	// changed since the task's last run here.
	Skipped
)

func (o Outcome) String() string { return enumName(o, "ran", "hit", "skipped") }

// Origin says where a result was found.
type Origin uint8

const (
	Computed   Origin = iota // by this run
	FromTable                // it is the task's last result in this root
	FromStore                // the local store had it
	FromRemote               // the remote had it
)

func (o Origin) String() string {
	return enumName(o, "computed", "local table", "local store", "remote")
}

// Part is a stream of bytes that belongs to a result, such as an output file.
// The Name of a reused part comes from a store: check it before using it as a path.
type Part struct {
	Name string
	Blob store.Blob

	result store.Key
}

// Result is what a task gave, and how it was come by.
type Result[T any] struct {
	Subject string
	Value   T
	Failed  bool   // the task called Fail
	Detail  string // what it gave to Fail
	Parts   []Part

	Outcome Outcome
	Origin  Origin
	Created time.Time // when the work was done

	// NotStored says why the result of a task that ran was not kept.
	NotStored *Reason
	// Previous is, under Options.Verify, the result that would have been reused.
	Previous *Result[T]

	trace trace
}

// trace is enough to explain a result later, and costs a hit nothing now.
type trace struct {
	row    *row    // the result in full, or else
	packed *packed // the table that has it
	index  int
	miss   *miss
}

// Differs reports whether Verify found a stored result with another value,
// outcome, detail or parts.
func (r Result[T]) Differs() bool { return r.trace.miss != nil && r.trace.miss.differs }

// Reasons says why the task ran, or in a Plan why it would. It is empty for a
// result that was reused. It may read the state folder.
func (r Result[T]) Reasons() []Reason {
	if r.trace.miss == nil {
		return nil
	}
	return r.trace.miss.reasons(r.Subject)
}

// Questions lists what the result depends on, by kind and name.
func (r Result[T]) Questions() []Question { return questionsOf(r.trace.full().seen) }

// Key names the result in a store, as for Cache.Pin. It is zero if the result is not stored.
func (r Result[T]) Key() store.Key { return r.trace.full().key }

func (t trace) full() *row {
	if t.packed != nil {
		t.row = t.packed.row(t.index)
	}
	return cmp.Or(t.row, new(row))
}

func newResult[T any](subject string, value T, from *row, origin Origin) (result Result[T]) {
	result.set(subject, &value, &from.summary, origin)
	result.trace.row, result.Parts = from, slices.Clone(from.parts)
	attribute(result.Parts, from.key)
	return result
}

func (r *Result[T]) set(subject string, value *T, s *summary, origin Origin) {
	*r = Result[T]{
		Subject: subject,
		Value:   *value,
		Failed:  s.failed,
		Detail:  s.detail,
		Outcome: Hit,
		Origin:  origin,
		Created: time.Unix(0, s.created),
	}
	switch {
	case origin == Computed:
		r.Outcome = Ran
	case origin == FromTable && !s.pure:
		r.Outcome = Skipped
	}
}

func attribute(parts []Part, result store.Key) {
	for i := range parts {
		parts[i].result = result
	}
}
