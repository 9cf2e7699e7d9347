package fsmodel

import (
	"fmt"
	"time"
)

// replay runs one schedule from the start, with nothing merged or remembered.
func (e *explorer) replay(schedule Schedule) (*Counterexample, error) {
	start := e.old
	if schedule.Fresh {
		start = e.fresh
	}
	e.trail, e.hang = schedule, nil
	r := replayer{explorer: e, world: e.copyOf(start), began: start.elapsed, events: schedule.Events}
	for run := 1; run <= schedule.Runs; run++ {
		r.applyUpTo(run, 0)
		r.run(run)
	}
	r.applyUpTo(schedule.Runs+1, 0)
	for len(r.world.pending) > 0 {
		r.apply(Event{Run: schedule.Runs + 1, Action: Finish})
	}
	want := e.runWithoutState(r.world)
	got := e.execute(r.world, nil)
	switch {
	case r.err != nil:
		return nil, r.err
	case e.stopped != nil:
		return nil, e.stopped
	case got.agrees(want):
		return nil, e.hang
	}
	return &Counterexample{
		Profile: e.profile, Schedule: schedule, Steps: r.steps, Got: got.String(), Want: want.String(),
	}, nil
}

type replayer struct {
	*explorer
	world  *world
	began  time.Duration
	events []Event // still to come
	steps  []Step
	err    error
}

func (r *replayer) apply(event Event) {
	if err := r.editor(r.world).apply(event.Action, event.Path); err != nil && r.err == nil {
		r.err = fmt.Errorf("%v: %w", event, err)
	}
	r.steps = append(r.steps, Step{
		Run: event.Run, Call: event.Call, At: r.world.elapsed - r.began, Action: event.Action, Path: event.Path,
	})
}

// applyUpTo applies the events due by that call, and reports whether one ended the run.
func (r *replayer) applyUpTo(run, call int) (ended bool) {
	for len(r.events) > 0 && !ended {
		event := r.events[0]
		if event.Run > run || event.Run == run && event.Call > call {
			break
		}
		r.events = r.events[1:]
		event.Run, event.Call = run, call
		if ended = call > 0 && event.Action.endsRun(); ended {
			// The doomed run plays on in a world that no longer counts.
			r.world = r.copyOf(r.world)
			r.world.endRun()
		}
		r.apply(event)
	}
	return ended
}

func (r *replayer) run(run int) {
	ended := false
	r.execute(r.world, func(call int, op Op, _ *process) {
		if ended = ended || r.applyUpTo(run, call); !ended {
			r.steps = append(r.steps, Step{Run: run, Call: call, At: r.world.elapsed - r.began, Op: op})
		}
	})
}
