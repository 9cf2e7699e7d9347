//go:build linux && (amd64 || arm64)

// Package tick knows for how long a further change to a file could leave its change time as it is.
package tick

import (
	"time"

	"golang.org/x/sys/unix"
)

// Left returns how long a change could still be stamped with ctime. The
// stamp's trailing zeros bound how coarsely its filesystem counts.
func Left(ctime int64) time.Duration {
	grain := time.Microsecond
	for _, coarse := range [...]time.Duration{10 * time.Millisecond, time.Second, 2 * time.Second} {
		if ctime%int64(coarse) == 0 {
			grain = coarse
		}
	}
	// Files are stamped from the coarse clock, which lags by a jiffy or two. Asking for it costs a call.
	const lag = 50 * time.Millisecond
	if age := time.Duration(time.Now().UnixNano() - ctime); age > grain+lag || age < -lag {
		return 0
	}
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	return max(0, time.Duration(ctime-now.Nano())+grain)
}

// WaitOut returns once any further change must move ctime, and reports
// whether it had to wait. One wait covers all that was written before the run.
func WaitOut(ctime int64) (waited bool) {
	for left := Left(ctime); left > 0; left = Left(ctime) {
		time.Sleep(max(left, time.Millisecond))
		waited = true
	}
	return waited
}
