package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fsclock/fsclock/fsmodel"
)

const (
	// warmRuns is enough for a tool that records a stamp only on its second look.
	warmRuns = 3
	// maxPoints would take some minutes with even the quickest tool.
	maxPoints = 1000
)

// An opening leads up to the run that is stopped. A cache takes another path through its code after each.
type opening struct {
	fresh bool
	runs  int // that one included
	// changed has the input written just before that run.
	changed bool
}

// A point is a place for an edit: before a call of an opening's last run, or if call is 0, after that run.
type point struct {
	opening
	call int
}

// A timeline is one edit at a point, and perhaps a wait before the tool goes on.
type timeline struct {
	point
	edit, wait fsmodel.Action
}

func (t timeline) schedule(input string) fsmodel.Schedule {
	s := fsmodel.Schedule{Fresh: t.fresh, Runs: t.runs}
	if t.changed {
		s.Events = append(s.Events, fsmodel.Event{Run: t.runs, Action: fsmodel.Write, Path: input})
	}
	event := fsmodel.Event{Run: t.runs, Call: t.call, Path: input}
	if t.call == 0 {
		event.Run++
	}
	for _, event.Action = range []fsmodel.Action{t.edit, t.wait} {
		if event.Action == fsmodel.Idle {
			event.Path = ""
		}
		if event.Action != "" {
			s.Events = append(s.Events, event)
		}
	}
	return s
}

// timelines are in the order in which a failure is preferred: by edit, and then by length.
func (s *stage) timelines(points []point) (all []timeline) {
	length := func(t timeline) int { return t.runs + len(t.schedule(s.Input).Events) }
	for _, edit := range Edits() {
		if !slices.Contains(s.edits, edit) {
			continue
		}
		first := len(all)
		// A tool that doubts recent stamps must be given time to stop doubting.
		for _, wait := range []fsmodel.Action{"", fsmodel.Idle} {
			for _, p := range points {
				all = append(all, timeline{p, edit, wait})
			}
		}
		slices.SortStableFunc(all[first:], func(a, b timeline) int { return cmp.Compare(length(a), length(b)) })
	}
	return all
}

// survey finds the points from what the tool does when no run is disturbed. If a
// search that finds nothing would show nothing, untested says why.
func (s *stage) survey(ctx context.Context) (points []point, untested string, err error) {
	warm, fresh, changed := opening{runs: warmRuns}, opening{fresh: true, runs: 1}, opening{runs: 2, changed: true}
	var schedules []fsmodel.Schedule
	for _, o := range []opening{warm, fresh, changed} {
		schedules = append(schedules, timeline{point: point{opening: o}}.schedule(s.Input))
	}
	outcomes, err := s.playAll(ctx, "surveying", schedules, false)
	if err != nil {
		return nil, "", err
	}

	var reuses bool
	add := func(o opening, calls []fsmodel.OpKind) {
		// This goes first: if an edit after the run is enough, one during it would blame a race wrongly.
		if len(calls) > 0 {
			points = append(points, point{opening: o})
		}
		for i := range calls {
			// The reads in the middle of a long file are all alike.
			if i < 2 || i+2 >= len(calls) || slices.ContainsFunc(calls[i-2:i+3], func(k fsmodel.OpKind) bool { return k != fsmodel.OpRead }) {
				points = append(points, point{o, i + 1})
			}
		}
	}
	for run := 1; run <= warmRuns; run++ {
		calls := outcomes[0].calls(run)
		reuses = reuses || !slices.ContainsFunc(calls, isRead)
		if run == 1 || !slices.Equal(calls, outcomes[0].calls(run-1)) {
			add(opening{runs: run}, calls)
		}
	}
	add(fresh, outcomes[1].calls(fresh.runs))
	add(changed, outcomes[2].calls(changed.runs))

	switch {
	case len(points) == 0:
		return nil, "", fmt.Errorf("%s made no call on %s that could be seen: a daemon, or a 32-bit program, may be doing its work", s.name, s.Input)
	case len(points) > maxPoints:
		return nil, "", fmt.Errorf("the tool's calls on %s make %d points, and the limit is %d: try smaller contents", s.Input, len(points), maxPoints)
	case !slices.ContainsFunc(outcomes[2].calls(changed.runs), isRead):
		untested = "it was not seen to read its input after an edit, so something else may do that for it"
	case !reuses:
		untested = fmt.Sprintf("it read an unchanged input, %v old, on each of %d runs, so it may have no cache", s.Age, warmRuns)
	}
	return points, untested, nil
}

func isRead(kind fsmodel.OpKind) bool { return kind == fsmodel.OpRead || kind == opMap }
