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
	var forks fork
	for i := range r.points {
		if p := &r.points[i]; p.world != nil {
			forks.reset(p.world, len(e.moves))
			defer e.recycle(p.world)
		}
		if forks.world != nil {
			r.points[i].branches = e.branch(r, b, i, &forks)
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
		e.insist(&repetition{parent.calls, r.calls, first})
	}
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
		next.endProcess(true)
	}
	if e.editor(next).apply(m.action, m.path) != nil {
		return forked{tried: true}
	}
	return forked{tried: true, applies: true, state: next.fingerprint()}
}

// branch explores each event that can come at one point of r.
func (e *explorer) branch(r *recording, b budget, at int, forks *fork) (total tally) {
	p := &r.points[at]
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
			if known, ok = e.betweenRuns[left.level()].get(e.betweenKey(after.state, nil, left)); !ok {
				known = e.betweenAfter(forks.world, nil, left, event)
			}
		} else if known, ok = e.inRun[left.level()].get(left.key(after.state, p.answers)); !ok {
			e.push(event)
			known = e.during(r.start, r.held, left, r, at)
			e.pop()
		}
		total.add(known)
	}
	return total
}
