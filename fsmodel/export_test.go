package fsmodel

import "context"

// CheckUnmerged is Check with every schedule run in full, and every tick taken.
func CheckUnmerged(subject Subject, config Config) Result {
	config = config.withDefaults()
	e, err := newExplorer(context.Background(), subject, config)
	if err != nil {
		return Result{Verdict: Incomplete, Cause: err}
	}
	e.unmerged, e.outside.skipsTicks = true, false
	return e.check(Result{Verdict: Incomplete, Profile: config.Profile.Name, Bounds: config.Bounds})
}

type (
	File = openFile
	Info = fileInfo
)

var ErrCrashed = errCrashed

// StuckAfter is how long a life may take in a bubble.
var StuckAfter = &stuckAfter
