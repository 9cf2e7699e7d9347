package fsmodel

import (
	"errors"
	"fmt"
	"slices"
)

var errUnrepeatable = errors.New("the subject is not repeatable")

// insist stops the search unless a run's first calls were those of an earlier one.
func (e *explorer) insist(earlier, calls []Op, upTo int) {
	for i := range upTo {
		if i < min(len(earlier), len(calls)) && e.sameCall(earlier, calls, i) {
			continue
		}
		e.stop(fmt.Errorf("%w: from one state%s, call %d was %s and then %s. If it keeps state in memory, make it Resident. "+
			"If its goroutines race, use one worker, or try the real program with \"clockprobe audit --explore\"",
			errUnrepeatable, e.where(), i+1, describeCall(earlier, i), describeCall(calls, i)))
		return
	}
}

// sameCall allows for random names, which are no inputs and are never used twice.
func (e *explorer) sameCall(earlier, calls []Op, i int) bool {
	was, is := earlier[i], calls[i]
	if was.Kind != is.Kind || was.Path == is.Path {
		return was.Kind == is.Kind
	}
	if i > 0 && was.Path == earlier[i-1].Path && is.Path == calls[i-1].Path {
		return true // as for the call before
	}
	input, _ := e.editor(e.fresh).find(is.Path, false)
	return input == nil && !slices.ContainsFunc(earlier, func(op Op) bool { return op.Path == is.Path })
}

func describeCall(calls []Op, i int) string {
	if i >= len(calls) {
		return "not made"
	}
	return fmt.Sprintf("%q", calls[i])
}
