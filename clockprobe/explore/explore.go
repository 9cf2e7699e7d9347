// Package explore finds races in a tool of any language, on a real mount.
//
// [Run] stops the tool at each call that touches its input, edits the input there,
// lets the tool finish, and compares its next answer with that of a run from
// scratch. Timelines are those of package fsmodel. It needs package trace to work.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/trace"
)

// Options say what to explore.
type Options struct {
	// Command is the tool, and Name what errors call it.
	Command audit.Command
	Name    string
	// Audit gives the Input, Contents and Status. Its Age is how old an old input is, and how
	// long [fsmodel.Idle] lasts. Its Tries is how often a failing timeline is played again.
	Audit audit.Options
	// Edits are those to make, from [Edits]; all if empty.
	Edits []fsmodel.Action
}

// A Result is the outcome of a search or a replay. The tool passed only if it has
// no Counterexample and Untested is empty.
type Result struct {
	// Points counts the places at which an edit was made, and Timelines the plays that made one.
	Points, Timelines int
	// Counterexample is the shortest stale timeline of the plainest edit that has one.
	Counterexample *fsmodel.Counterexample
	// Tries says how often it was played, and Stale how often it failed.
	Tries, Stale int
	// Untested says why finding nothing shows nothing.
	Untested string
	// Skipped has the reason for each edit that cannot be made here.
	Skipped map[fsmodel.Action]string
}

// Run explores a tool on the mount that holds dir, until it finds a stale answer.
// It works in a scratch folder there, which it removes even when ctx is cancelled.
func Run(ctx context.Context, dir string, opts Options) (result Result, err error) {
	err = withStage(ctx, dir, opts, func(s *stage) error {
		result, err = s.search(ctx)
		return err
	})
	return result, err
}

// Replay plays one timeline, Options.Audit.Tries times.
func Replay(ctx context.Context, dir string, opts Options, schedule fsmodel.Schedule) (result Result, err error) {
	err = withStage(ctx, dir, opts, func(s *stage) error {
		if err := s.accept(schedule); err != nil {
			return err
		}
		result, err = s.repeat(ctx, schedule)
		return err
	})
	return result, err
}

// A stage is what all the plays of one tool share.
type stage struct {
	*audit.Rig
	name, filesystem string
	edits            []fsmodel.Action
	turns            chan struct{}
}

func withStage(ctx context.Context, dir string, opts Options, use func(*stage) error) error {
	if err := trace.Available(); err != nil {
		return fmt.Errorf("exploring must stop the tool at its calls, but %w", err)
	}
	s := &stage{name: cmp.Or(opts.Name, "the tool"), edits: opts.Edits, turns: make(chan struct{}, min(runtime.NumCPU(), maxTurns))}
	if len(s.edits) == 0 {
		s.edits = Edits()
	}
	for _, edit := range s.edits {
		if !slices.Contains(Edits(), edit) {
			return fmt.Errorf("%q is not an edit that can be made on a real mount", edit)
		}
	}
	return opts.Command.WithRig(ctx, dir, s.name, opts.Audit, func(rig *audit.Rig) error {
		mount, err := new(settle.Stamper).Mount(dir)
		if err != nil {
			return err
		}
		s.Rig, s.filesystem = rig, mount.Type
		return use(s)
	})
}

func (s *stage) search(ctx context.Context) (Result, error) {
	points, untested, err := s.survey(ctx)
	if err != nil {
		return Result{}, err
	}
	timelines := s.timelines(points)
	schedules := make([]fsmodel.Schedule, len(timelines))
	for i, t := range timelines {
		schedules[i] = t.schedule(s.Input)
	}
	outcomes, err := s.playAll(ctx, "exploring", schedules, true)
	if err != nil {
		return Result{}, err
	}

	result := Result{Skipped: map[fsmodel.Action]string{}}
	tried := map[point]bool{}
	for i, o := range outcomes {
		switch {
		case o == nil:
		case o.unstageable != "":
			result.Skipped[timelines[i].edit] = string(o.unstageable)
		case !o.displaced || o.stale():
			result.Timelines++
			tried[timelines[i].point] = true
		}
	}
	result.Points = len(tried)
	if first := slices.IndexFunc(outcomes, (*outcome).stale); first >= 0 {
		confirmed, err := s.confirm(ctx, timelines[first], outcomes[first])
		result.Counterexample, result.Tries, result.Stale = confirmed.Counterexample, confirmed.Tries, confirmed.Stale
		return result, err
	}
	result.Untested = untested
	if !slices.ContainsFunc(points, func(p point) bool { return tried[p] && p.call > 0 }) {
		result.Untested = "no edit could be made during a run"
	}
	return result, nil
}

// confirm looks for the shortest wait after the edit with which a timeline fails every
// time. Without one, it may have failed only because the clock happened to tick.
func (s *stage) confirm(ctx context.Context, t timeline, found *outcome) (best Result, err error) {
	for _, t.wait = range []fsmodel.Action{"", fsmodel.Tick, fsmodel.Idle} {
		result, err := s.repeat(ctx, t.schedule(s.Input))
		if err != nil || result.Stale == result.Tries {
			return result, err
		}
		if result.Stale > 2*best.Stale { // a few more may be chance, and the wait no part of the cause
			best = result
		}
	}
	if best.Stale == 0 {
		best = Result{Counterexample: &found.Counterexample, Tries: s.Tries + 1, Stale: 1}
	}
	return best, nil
}

func (s *stage) repeat(ctx context.Context, schedule fsmodel.Schedule) (Result, error) {
	outcomes, err := s.playAll(ctx, "replaying", slices.Repeat([]fsmodel.Schedule{schedule}, s.Tries), false)
	if err != nil {
		return Result{}, err
	}
	result := Result{Tries: s.Tries}
	for _, o := range slices.Backward(outcomes) {
		switch {
		case o.unstageable != "":
			return Result{}, o.unstageable
		case o.stale():
			result.Stale++
			result.Counterexample = &o.Counterexample
		case o.displaced:
			continue
		}
		result.Points = 1
		result.Timelines++
	}
	if result.Timelines == 0 {
		result.Untested = "the tool never came to the call at which the timeline has its edit"
	}
	return result, nil
}

// accept refuses a timeline that only the model can play, or that would show nothing.
func (s *stage) accept(schedule fsmodel.Schedule) error {
	edited := false
	for _, event := range schedule.Events {
		switch action := event.Action; {
		case action == fsmodel.Tick || action == fsmodel.Idle || action == fsmodel.Finish:
		case !slices.Contains(Edits(), action):
			return fmt.Errorf("%v: only the model can do that", event)
		case event.Path != s.Input:
			return fmt.Errorf("%v: the input is %s", event, s.Input)
		default:
			edited = true
		}
	}
	if !edited {
		return errors.New("the timeline has no edit")
	}
	return nil
}
