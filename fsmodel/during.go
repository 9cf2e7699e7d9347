package fsmodel

import (
	"fmt"
	"slices"
)

// A point is the moment before a call.
type point struct {
	call    int
	kinds   fingerprint // of the calls so far, this one included
	answers fingerprint
	state   fingerprint
	world   *world // a copy, if state differs from the previous point's and events can follow
}

// during explores a run that starts in w, from just after the latest event of
// the trail, which came at the point from. With no event yet, from is nil.
func (e *explorer) during(start *world, b budget, from *point) tally {
	w := e.copyOf(start)
	defer e.recycle(w)
	points, rest, merged := e.record(w, b, from)
	if !merged {
		rest = e.between(w, b)
	}
	// Earliest first: a later event then often finds its state already explored.
	branches := make([]tally, len(points))
	var forks fork
	for i := range points {
		if p := &points[i]; p.world != nil {
			forks.reset(p.world, len(e.moves))
			defer e.recycle(p.world)
		}
		if forks.world != nil {
			branches[i] = e.branch(start, b, &points[i], &forks)
		}
	}
	for i, p := range slices.Backward(points) {
		rest.add(branches[i])
		e.remember(&e.inRun, b.key(p.state, p.answers), rest)
	}
	return rest
}

// record runs the subject in w with this run's events so far, and returns the
// points that follow them, up to any that was already explored.
func (e *explorer) record(w *world, b budget, from *point) (points []point, rest tally, merged bool) {
	events := e.trail.Events
	for len(events) > 0 && (events[0].Run < e.trail.Runs || events[0].Call == 0) {
		events = events[1:]
	}
	first := 2 // an event before the first call is an event between runs
	if from != nil {
		first = from.call
	}
	var kinds fingerprint
	repeated := from == nil
	e.execute(w, func(call int, op Op, p *process) {
		if merged {
			return
		}
		kinds.addString(string(op.Kind))
		for ; len(events) > 0 && events[0].Call == call; events = events[1:] {
			_ = e.editor(w).apply(events[0].Action, events[0].Path) // it applied to a copy of this state
		}
		if call < first {
			return
		}
		repeated = repeated || call == first && kinds == from.kinds
		here := point{call: call, kinds: kinds, answers: p.seen, state: w.fingerprint()}
		here.answers.add(uint64(call))
		if rest, merged = e.inRun.get(b.key(here.state, here.answers)); merged {
			return
		}
		changed := len(points) == 0 || points[len(points)-1].state != here.state
		if changed && (b.events > 0 || len(w.pending) > 0) {
			here.world = e.copyOf(w)
		}
		points = append(points, here)
	})
	if !repeated {
		e.stop(fmt.Errorf("%w: its calls differed when it was run again%s", errUnrepeatable, e.where()))
	}
	return points, rest, merged
}

// A fork holds what each move makes of one state of the world. Most calls leave
// the world as it was, so it serves several points.
type fork struct {
	world *world
	after []forked
}

type forked struct {
	tried, applies bool
	state          fingerprint
}

func (f *fork) reset(w *world, moves int) {
	f.world = w
	f.after = append(f.after[:0], make([]forked, moves)...)
}

func (e *explorer) try(w *world, m move) forked {
	if m.action == Finish && len(w.pending) == 0 {
		return forked{tried: true}
	}
	next := e.copyOf(w)
	defer e.recycle(next)
	if m.action.endsRun() {
		next.endRun()
	}
	if e.editor(next).apply(m.action, m.path) != nil {
		return forked{tried: true}
	}
	return forked{tried: true, applies: true, state: next.fingerprint()}
}

// branch explores each event that can come at p.
func (e *explorer) branch(start *world, b budget, p *point, forks *fork) (total tally) {
	for i, m := range e.moves {
		left, ok := b.spend(m.action)
		if !ok || e.done() {
			continue
		}
		after := &forks.after[i]
		if !after.tried {
			*after = e.try(forks.world, m)
		}
		if !after.applies {
			continue
		}
		event := Event{e.trail.Runs, p.call, m.action, m.path}
		var known tally
		if m.action.endsRun() {
			if known, ok = e.betweenRuns.get(e.betweenKey(after.state, left)); !ok {
				known = e.betweenAfter(forks.world, left, event)
			}
		} else if known, ok = e.inRun.get(left.key(after.state, p.answers)); !ok {
			e.push(event)
			known = e.during(start, left, p)
			e.pop()
		}
		total.add(known)
	}
	return total
}
