package fsmodel

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
)

// An explorer searches the schedules depth first.
//
// A Go function cannot be forked in mid-run, so to try an event before some
// call it runs the subject again from the start of that run. Two things keep
// this cheap. The world is copied between runs. And a repeatable subject's
// state follows from the answers that it has had, so a state of the search is
// those answers, the world, and the budget left. Each is explored only once. The
// answers of a resident subject go back to the start of its process.
type explorer struct {
	ctx           context.Context
	subject       Subject
	profile       string
	old, fresh    *world
	files         int
	moves         []move
	randomNames   []string
	maxExecutions int
	timing        timing
	// unmerged runs every schedule in full. Tests compare that with merging.
	unmerged bool

	// These two go by the events left, so that cheap states never push out dear ones.
	betweenRuns, inRun [memoLevels]memo[tally]
	compared           memo[tally]
	expected           memo[outcome]
	spare              []*world
	spareRecordings    []*recording
	outside            process

	trail      Schedule // what has led to the present state
	executions int
	stale      *Schedule
	stopped    error
	hang       error
	stray      atomic.Pointer[Op] // a call made outside any run
}

func newExplorer(ctx context.Context, subject Subject, config Config) (*explorer, error) {
	fsys, err := config.build()
	if err != nil {
		return nil, err
	}
	files, err := config.editable(fsys)
	if err != nil {
		return nil, err
	}
	e := &explorer{
		ctx: ctx, subject: subject, profile: config.Profile.Name, fresh: fsys.world,
		files: len(files), maxExecutions: config.MaxExecutions,
	}
	e.outside.outside, e.outside.instant = true, true
	if e.moves, err = config.moves(files); err != nil {
		return nil, err
	}
	e.outside.skipsTicks, e.inRun[0].size = true, lastEventMemoSize
	e.old = e.copyOf(e.fresh)
	e.old.advance(idleTime)
	if edit, wanted := e.firstEdit(); wanted && edit.action == "" {
		return nil, errors.New("no edit can be made: none of the actions applies to any of the files")
	}
	return e, e.prepare()
}

// firstEdit returns the first edit that applies, if any, and whether one was asked for.
func (e *explorer) firstEdit() (edit move, wanted bool) {
	for _, m := range e.moves {
		if m.action.takesPath() && m.action != Tick {
			if wanted = true; e.after(e.old, m, false) != nil {
				return m, true
			}
		}
	}
	return move{}, wanted
}

// A budget is what a schedule may still hold.
type budget struct {
	Bounds
	events int // of all kinds together
}

func (b budget) spend(action Action) (left budget, ok bool) {
	switch {
	case action == Finish:
		return b, true
	case action.passesTime():
		b.Ticks--
	case action.endsRun():
		b.Crashes--
	default:
		b.Edits--
	}
	b.events--
	return b, min(b.Ticks, b.Crashes, b.Edits, b.events) >= 0
}

const memoLevels = 4

func (b budget) level() int { return min(b.events, memoLevels-1) }

// key names a state of the search.
func (b budget) key(world, answers fingerprint) fingerprint {
	world.add(uint64(answers), uint64(b.Runs), uint64(b.Edits), uint64(b.Ticks), uint64(b.Crashes), uint64(b.events))
	return world
}

// A tally counts the schedules that go on from a state.
type tally struct{ schedules, reused uint64 }

func (t *tally) add(other tally) {
	t.schedules += min(other.schedules, math.MaxUint64-t.schedules)
	t.reused += min(other.reused, math.MaxUint64-t.reused)
}

func (e *explorer) done() bool { return e.stale != nil || e.stopped != nil }

func (e *explorer) search(b budget) (total tally) {
	for _, start := range []*world{e.old, e.fresh} {
		if !e.done() {
			e.trail = Schedule{Fresh: start == e.fresh}
			total.add(e.between(start, nil, b))
		}
	}
	return total
}

// remember keeps a tally, unless the search was cut short while it was made.
func (e *explorer) remember(m *memo[tally], key fingerprint, t tally) {
	if !e.done() && !e.unmerged {
		m.put(key, t)
	}
}

func (e *explorer) push(event Event) { e.trail.Events = append(e.trail.Events, event) }

func (e *explorer) pop() { e.trail.Events = e.trail.Events[:len(e.trail.Events)-1] }

// between explores from a moment when no run is under way. It does not change w.
func (e *explorer) between(w *world, held *memory, b budget) (total tally) {
	state := w.fingerprint()
	key := e.betweenKey(state, held, b)
	if known, ok := e.betweenRuns[b.level()].get(key); ok || e.done() {
		return known
	}
	if e.trail.Runs > 0 {
		total.add(e.compare(w, held, state))
	}
	if b.Runs > 0 && !e.done() {
		b := b
		b.Runs--
		e.trail.Runs++
		total.add(e.during(w, held, b, nil, 0))
		e.trail.Runs--
	}
	for _, m := range e.moves {
		if left, ok := b.spend(m.action); ok && (m.action != Kill || held != nil) && !e.done() {
			total.add(e.betweenAfter(w, held, left, Event{e.trail.Runs + 1, 0, m.action, m.path}))
		}
	}
	e.remember(&e.betweenRuns[b.level()], key, total)
	return total
}

func (e *explorer) betweenKey(state fingerprint, held *memory, b budget) fingerprint {
	state.add(uint64(held.fingerprint()))
	return b.key(state, fingerprint(bit(e.trail.Runs > 0)))
}

// betweenAfter explores from an event that finds no run under way, or ends one.
func (e *explorer) betweenAfter(w *world, held *memory, b budget, event Event) tally {
	next := e.after(w, move{event.Action, event.Path}, event.Call > 0)
	if next == nil {
		return tally{}
	}
	defer e.recycle(next)
	if event.Action.endsRun() {
		held = nil
	}
	e.push(event)
	defer e.pop()
	return e.between(next, held, b)
}

// compare ends a schedule: a run with the kept state must equal one with none.
func (e *explorer) compare(w *world, held *memory, state fingerprint) tally {
	state.add(uint64(held.fingerprint()))
	if known, ok := e.compared.get(state); ok {
		return known
	}
	final := e.copyOf(w)
	defer e.recycle(final)
	e.finishEdits(final)
	inputs := final.inputs()
	want, ok := e.expected.get(inputs)
	if !ok {
		want = e.runWithoutState(final)
		e.expected.put(inputs, want)
	}
	var got outcome
	e.recycle(e.resume(w, held, func(l *life) {
		e.finishEdits(l.world)
		got = l.run(nil)
	}))
	if e.stopped != nil {
		return tally{}
	}
	if !got.agrees(want) {
		e.stale = &Schedule{e.trail.Fresh, e.trail.Runs, slices.Clone(e.trail.Events)}
	}
	result := tally{1, bit(got.err == nil && got.inputsRead < want.inputsRead)}
	e.remember(&e.compared, state, result)
	return result
}
