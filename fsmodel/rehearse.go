package fsmodel

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// rehearse runs the subject twice with no events. It must work, and do the same
// both times but for the names of temporary files, whose prefixes are noted.
func (e *explorer) rehearse() error {
	var ops [2][]Op
	var outcomes [2]outcome
	e.timing = atStart
	for i := range ops {
		e.recycle(e.resume(e.old, nil, func(l *life) {
			outcomes[i] = l.run(func(_ int, op Op, _ string) { ops[i] = append(ops[i], op) })
		}))
		if e.stopped != nil {
			return e.stopped
		}
		if err := outcomes[i].err; err != nil {
			return fmt.Errorf("the subject fails with no events at all: %w", err)
		}
	}
	if e.insist(ops[0], ops[1], max(len(ops[0]), len(ops[1]))); e.stopped != nil {
		return e.stopped
	}
	if !outcomes[0].agrees(outcomes[1]) {
		return fmt.Errorf("%w: two runs from one state gave %q and %q", errUnrepeatable, outcomes[0], outcomes[1])
	}
	if len(ops[0]) == 0 {
		return errors.New("the subject never uses the filesystem that it is given")
	}
	for i, op := range ops[0] {
		if other := ops[1][i]; op.Kind == OpCreate && op.Path != other.Path {
			if prefix := fixedPrefix(path.Base(op.Path), path.Base(other.Path)); prefix != "" {
				e.randomNames = append(e.randomNames, prefix)
			}
		}
	}
	return nil
}

// fixedPrefix is the common start of two random names, up to its last punctuation.
func fixedPrefix(a, b string) string {
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	return a[:strings.LastIndexFunc(a[:common], unicode.IsPunct)+1]
}

// A performance is all that could be seen of the subject in one schedule.
type performance struct {
	calls, outputs, world fingerprint
}

// tour returns a schedule that takes a cache down its usual paths: cold and warm,
// before and after an edit, at once and hours later.
func (e *explorer) tour(fresh bool) Schedule {
	tour := Schedule{Fresh: fresh, Runs: 4, Events: []Event{{Run: 4, Action: Idle}}}
	if edit, _ := e.firstEdit(); edit.action != "" {
		tour.Events = slices.Insert(tour.Events, 0, Event{Run: 3, Action: edit.action, Path: edit.path})
	}
	return tour
}

// perform plays a schedule only to see what the subject does. Any failure counts
// as part of that, since the schedule may be beyond the bounds.
func (e *explorer) perform(schedule Schedule, t timing) performance {
	if e.stopped != nil {
		return performance{}
	}
	e.timing = t
	r := e.play(schedule)
	defer e.recycle(r.world)
	if e.stopped == errStuck || e.stopped == errLimit {
		return performance{}
	}
	seen := performance{outputs: r.outputs, world: r.states}
	for _, step := range r.steps {
		seen.calls.addString(string(step.Op.Kind))
	}
	e.trail, e.stopped, e.hang = Schedule{}, nil, nil
	return seen
}

// usesTime finds out whether package time matters to the subject. A read of
// time.Now cannot be seen, so it shows the subject other times and compares.
func (e *explorer) usesTime(onHost [2]performance) bool {
	for i, host := range onHost {
		tour := e.tour(i > 0)
		usual, again := e.perform(tour, atStart), e.perform(tour, atStart)
		for _, other := range []performance{host, e.perform(tour, behindAtStart)} {
			if usual.world != again.world { // it writes something random
				other.world = usual.world
			}
			if other != usual {
				return true
			}
		}
	}
	return false
}

// prepare rehearses the subject and chooses its timing.
func (e *explorer) prepare() error {
	// First outside any bubble, since a channel that a package makes on first use
	// could never be used outside the bubble that it was made in.
	e.perform(e.tour(false), hostTime)
	if err := e.rehearse(); err != nil {
		return err
	}
	usesTime := e.usesTime([2]performance{e.perform(e.tour(false), hostTime), e.perform(e.tour(true), hostTime)})
	if e.timing = hostTime; usesTime {
		e.timing = asCalls
	}
	return e.stopped
}
