package fsmodel

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// replay runs one schedule from the start, with nothing merged or remembered.
func (e *explorer) replay(schedule Schedule) (*Counterexample, error) {
	// Whatever the rehearsal found, nothing is called stale by the host's clock.
	e.timing = max(e.timing, following)
	e.outside.skipsTicks = false
	r := e.play(schedule)
	switch {
	case r.err != nil:
		return nil, r.err
	case e.stopped != nil:
		return nil, e.stopped
	}
	want := e.runWithoutState(r.final)
	switch {
	case e.stopped != nil:
		return nil, e.stopped
	case r.got.agrees(want):
		return nil, e.hang
	}
	return &Counterexample{
		Profile: e.profile, Schedule: schedule, Steps: r.steps, Got: r.got.String(), Want: want.String(),
	}, nil
}

type replayer struct {
	*explorer
	world  *world
	began  time.Duration
	next   int     // the run to come
	events []Event // still to come
	steps  []Step
	err    error

	outputs, states fingerprint // of each run
	final           *world      // as the run after the schedule found it
	got             outcome     // of that run
}

// play runs a schedule, and then the subject once more.
func (e *explorer) play(schedule Schedule) *replayer {
	start := e.old
	if schedule.Fresh {
		start = e.fresh
	}
	e.trail, e.hang = schedule, nil
	r := &replayer{explorer: e, world: e.copyOf(start), began: start.elapsed, next: 1, events: schedule.Events}
	for e.stopped == nil && r.final == nil {
		r.applyUpTo(r.next, 0)
		e.live(r.world, r.playLife)
	}
	return r
}

// playLife makes runs until the process ends.
func (r *replayer) playLife(l *life) {
	for r.next <= r.trail.Runs {
		if ended := r.run(l); ended || l.resident == nil || r.stopped != nil || r.applyUpTo(r.next, 0) {
			return
		}
	}
	for len(r.world.pending) > 0 {
		r.apply(Event{Run: r.next, Action: Finish})
	}
	r.final = r.copyOf(r.world)
	r.got = l.run(nil)
	r.outputs.addString(r.got.output)
}

func (r *replayer) apply(event Event) {
	before := r.copyOf(r.world)
	defer r.recycle(before)
	if err := r.editor(r.world).apply(event.Action, event.Path); err != nil && r.err == nil {
		r.err = fmt.Errorf("%v: %w", event, err)
	}
	step := Step{Run: event.Run, Call: event.Call, At: r.world.elapsed - r.began, Action: event.Action, Path: event.Path}
	var lost []string
	r.world.walk(r.world.root(), "", func(name string, n *node) bool {
		if event.Action.endsRun() && !bytes.Equal(n.data, before.nodes[n.slot].data) {
			lost = append(lost, quoteIfOdd(name))
			step.Note = "loses data in " + strings.Join(lost, ", ")
		}
		return true
	})
	r.steps = append(r.steps, step)
}

// applyUpTo applies the events due by that call, up to one that ends the process.
// Between runs, the events after that one are applied too.
func (r *replayer) applyUpTo(run, call int) (ended bool) {
	for len(r.events) > 0 && (!ended || call == 0) {
		event := r.events[0]
		if event.Run > run || event.Run == run && event.Call > call {
			break
		}
		r.events = r.events[1:]
		event.Run, event.Call = run, call
		if event.Action.endsRun() {
			// A doomed run plays on in a world that no longer counts.
			r.world, ended = r.copyOf(r.world), true
			r.world.endProcess(call > 0)
		}
		r.apply(event)
	}
	return ended
}

func (r *replayer) run(l *life) (ended bool) {
	run := r.next
	r.next++
	got := l.run(func(call int, op Op, note string) {
		if ended = ended || r.applyUpTo(run, call); !ended {
			r.steps = append(r.steps, Step{Run: run, Call: call, At: r.world.elapsed - r.began, Op: op, Note: note})
		}
	})
	r.outputs.addString(got.output)
	r.states.add(uint64(r.world.fingerprint()))
	return ended
}
