package fsmodel

import "slices"

// A point is the moment before a call.
type point struct {
	call     int
	answers  fingerprint
	state    fingerprint
	world    *world // a copy, if state differs from the previous point's and events can follow
	branches tally  // of the events that come here
}

// A recording is one run, from just after the latest event of the trail.
type recording struct {
	start  *world
	held   *memory // at the start
	calls  []Op    // from the first
	points []point // up to any that was already explored
	merged bool    // there was such a point
	rest   tally   // of what follows the points
}

// during explores a run that starts in start. If it has had events, the latest came
// at that point of its parent, and only what follows that is explored.
func (e *explorer) during(start *world, held *memory, b budget, parent *recording, at int) tally {
	r := take(&e.spareRecordings)
	defer func() { e.spareRecordings = append(e.spareRecordings, r) }()
	*r = recording{start: start, held: held, calls: r.calls[:0], points: r.points[:0]}
	var after *memory
	w := e.resume(start, held, func(l *life) {
		e.record(l, r, b, parent, at)
		after = held.after(l, start, r.calls)
	})
	defer e.recycle(w)
	rest := r.rest
	if !r.merged {
		rest = e.between(w, after, b)
	}
	// Earliest first: a later event then often finds its state already explored.
	var forked *world
	var forks []fork
	for i, p := range r.points {
		if p.world != nil {
			forked, forks = p.world, e.forks(p.world, b)
			defer e.recycle(p.world)
		}
		for _, f := range forks {
			if !e.done() {
				r.points[i].branches.add(e.branch(r, i, forked, f))
			}
		}
	}
	for _, p := range slices.Backward(r.points) {
		rest.add(p.branches)
		e.remember(&e.inRun[b.level()], b.key(p.state, p.answers), rest)
	}
	return rest
}

// record runs the subject with this run's events so far, and notes the points that follow them.
func (e *explorer) record(l *life, r *recording, b budget, parent *recording, at int) {
	w := l.world
	first := 2          // an event before the first call is an event between runs
	var without []point // the same moments without the latest event
	if parent != nil {
		first, without = parent.points[at].call, parent.points[at:]
	}
	noting := true
	l.run(func(call int, op Op, _ string) {
		r.calls = append(r.calls, op)
		if call <= first {
			e.applyTrail(w, e.trail.Runs, call)
		}
		if call < first || !noting {
			return
		}
		here := point{call: call, answers: l.process.seen}
		here.answers.add(uint64(call))
		// With no event to come, a point serves only to show that the latest event might as
		// well have come here. It cannot have, once it has changed an answer.
		open := b.events > 0 || len(w.pending) > 0
		if i := len(r.points); !open && (i >= len(without) || without[i].answers != here.answers) {
			noting = false
			return
		}
		here.state = w.fingerprint()
		if r.rest, r.merged = e.inRun[b.level()].get(b.key(here.state, here.answers)); r.merged {
			noting = false
			return
		}
		if open && (len(r.points) == 0 || r.points[len(r.points)-1].state != here.state) {
			here.world = e.copyOf(w)
		}
		r.points = append(r.points, here)
	})
	if parent != nil {
		e.insist(parent.calls, r.calls, first)
	}
}

// A fork is a move that applies to some state of the world, and what it leaves. Most
// calls leave the world as it was, so it serves several points.
type fork struct {
	move
	left  budget
	state fingerprint
}

func (e *explorer) forks(w *world, b budget) (forks []fork) {
	for _, m := range e.moves {
		if left, ok := b.spend(m.action); ok {
			if next := e.after(w, m, true); next != nil {
				forks = append(forks, fork{m, left, next.fingerprint()})
				e.recycle(next)
			}
		}
	}
	return forks
}

// branch explores one event at a point of r, where the world is w.
func (e *explorer) branch(r *recording, at int, w *world, f fork) (known tally) {
	var ok bool
	p := &r.points[at]
	event := Event{e.trail.Runs, p.call, f.action, f.path}
	if f.action.endsRun() {
		if known, ok = e.betweenRuns[f.left.level()].get(e.betweenKey(f.state, nil, f.left)); !ok {
			known = e.betweenAfter(w, nil, f.left, event)
		}
	} else if known, ok = e.inRun[f.left.level()].get(f.left.key(f.state, p.answers)); !ok {
		e.push(event)
		known = e.during(r.start, r.held, f.left, r, at)
		e.pop()
	}
	return known
}
