package fsmodel

import (
	"errors"
	"fmt"
	"slices"
)

var errUnrepeatable = errors.New("the subject is not repeatable")

// A repetition is a run whose first calls must be those of an earlier one.
type repetition struct {
	earlier, calls []Op
	upTo           int
}

// insist stops the search at the first call that differed.
func (e *explorer) insist(r *repetition) {
	for i := range r.upTo {
		if i < min(len(r.earlier), len(r.calls)) && e.sameCall(r, i) {
			continue
		}
		e.stop(fmt.Errorf("%w: from one state%s, call %d was %s and then %s. If it keeps state in memory, make it Resident. "+
			"If its goroutines race, use one worker, or try the real program with \"clockprobe audit --explore\"",
			errUnrepeatable, e.where(), i+1, describeCall(r.earlier, i), describeCall(r.calls, i)))
		return
	}
}

// sameCall allows for random names, which are no inputs and are never used twice.
func (e *explorer) sameCall(r *repetition, i int) bool {
	was, is := r.earlier[i], r.calls[i]
	if was.Kind != is.Kind || was.Path == is.Path {
		return was.Kind == is.Kind
	}
	if i > 0 && was.Path == r.earlier[i-1].Path && is.Path == r.calls[i-1].Path {
		return true // as for the call before
	}
	input, _ := e.editor(e.fresh).find(is.Path, false)
	return input == nil && !slices.ContainsFunc(r.earlier, func(op Op) bool { return op.Path == is.Path })
}

func describeCall(calls []Op, i int) string {
	if i >= len(calls) {
		return "not made"
	}
	return fmt.Sprintf("%q", calls[i])
}
