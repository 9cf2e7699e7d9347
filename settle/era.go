package settle

import (
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// smallestStep is above the error of two readings of Clock.Origin, and below
// the shortest tick that a step could make repeat.
const smallestStep = 500 * time.Microsecond

// era is the state of the system clock when something was recorded. Times are Unix nanoseconds.
type era struct {
	now, origin int64
	boot        uint64
}

func eraOf(clock disk.Clock) era {
	if clock.Boot == 0 {
		return era{now: clock.Now.UnixNano()}
	}
	return era{clock.Now.UnixNano(), clock.Origin.UnixNano(), clock.Boot}
}

// rewind is a step back of the clock.
type rewind struct {
	happened bool
	to       Start // the earliest that the clock can have shown since; zero if unknown
}

// rewoundBy tells whether the clock stepped back between this era and a later one.
// Within one boot the step shows even after the clock has caught up again.
func (e era) rewoundBy(later era) rewind {
	if e.boot == 0 || e.boot != later.boot {
		return rewind{happened: later.now < e.now}
	}
	step := time.Duration(e.origin - later.origin)
	if step < smallestStep {
		return rewind{}
	}
	return rewind{true, marginStart(time.Unix(0, e.now).Add(-step))}
}

// voids reports whether a change made since could have been stamped the same.
func (r *rewind) voids(stat *Stat) bool {
	return r.happened && (r.to.AfterStart(stat.Ctime.Time()) || r.to.AfterStart(stat.Mtime.Time()))
}

// despite returns the fact, unsettled if the rewind voids it.
func (f fact) despite(r *rewind) fact {
	if f.verdict == Settled && r.voids(&f.stamp.Stat) {
		f.verdict = ClockStepped
	}
	return f
}
