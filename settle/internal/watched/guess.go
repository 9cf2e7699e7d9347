package watched

import (
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
)

// ownAfter is in how many runs on end a path must change to be taken for an output.
const ownAfter = 3

// guess tells an untraced command's writes from a person's, or else it would set itself off for ever.
// A wrong guess in patience only delays a restart. One in ended needs a save within each of several whole runs.
type guess struct {
	// streaks counts, for each path, the runs on end that changed it and ended by themselves.
	streaks map[string]int
	took    time.Duration // the last of those

	// The last restart was for path, this long into the run, as were so many just before it.
	path   string
	after  time.Duration
	echoes int
}

// patience is how long to let a run go on, in case it has made these changes itself.
// A command writes at the same point of each run, and people do not.
func (g *guess) patience(changes []settle.Change, after time.Duration) time.Duration {
	if slices.ContainsFunc(changes, func(c settle.Change) bool { return g.streaks[c.Path] > 0 }) {
		return time.Second + 2*g.took
	}
	if g.echoes++; changes[0].Path != g.path || (after-g.after).Abs() > 100*time.Millisecond+g.after/4 {
		g.echoes = 0
	}
	if g.path, g.after = changes[0].Path, after; g.echoes < 2 {
		return 0
	}
	return time.Second << min(g.echoes-2, 3) // no more, since a program may be saving at a steady pace
}

// ended reports whether the paths that changed during a whole run are all taken for its outputs.
func (g *guess) ended(changed []string, took time.Duration) (own bool) {
	streaks := make(map[string]int, len(changed))
	for _, path := range changed {
		streaks[path] = g.streaks[path] + 1
	}
	*g = guess{streaks: streaks, took: took}
	return !slices.ContainsFunc(changed, func(path string) bool { return streaks[path] < ownAfter })
}

// edited notes changes that were made while nothing ran.
func (g *guess) edited(changes []settle.Change) {
	for _, change := range changes {
		delete(g.streaks, change.Path)
	}
}

// interrupted notes a run that did not end by itself.
func (g *guess) interrupted() { g.streaks = nil }
