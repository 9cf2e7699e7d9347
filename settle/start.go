package settle

import "time"

const (
	// wholeSecondSpan covers FAT, whose 2 s is the coarsest resolution in use.
	wholeSecondSpan = 2 * time.Second
	// margin is how far behind the system clock a mount's clock is taken to be
	// when it cannot be read. It is twice the skew that Kerberos tolerates.
	margin = 10 * time.Minute
)

// Start is the start of a run, by two clocks. It speaks for one mount. The zero
// Start settles nothing.
type Start struct {
	System time.Time // by the system clock
	Probe  time.Time // by the clock that stamps the mount's files
	Source Source    // how Probe was learned
}

// AfterStart reports whether a file stamped t may have changed since the start,
// or may change again and keep t.
func (s Start) AfterStart(t time.Time) bool { return s.judge(t) != Settled }

// judge is AfterStart with the rule that decided. It is the only place where a
// file's time is put in order with a clock's.
func (s Start) judge(t time.Time) Verdict {
	switch {
	case s.System.IsZero() || s.Probe.IsZero():
		return Unjudged
	case t.After(s.System):
		return AfterSystemStart
	case !t.Before(s.Probe):
		return InProbeTick
	case t.Nanosecond() == 0 && t.After(s.System.Add(-wholeSecondSpan)):
		return RecentWholeSecond
	}
	return Settled
}

// earlier returns the Start of a run that began d before this one.
func (s Start) earlier(d time.Duration) Start {
	return Start{s.System.Add(-d), s.Probe.Add(-d), s.Source}
}

// marginStart is the Start for a mount whose clock is unknown.
func marginStart(now time.Time) Start { return Start{now, now.Add(-margin), FromMargin} }

// Source says where a Start's Probe time came from.
type Source uint8

const (
	FromProbe       Source = iota // a file written on the mount
	FromKernelClock               // the kernel's coarse clock, which local Linux filesystems stamp by
	FromMargin                    // the system clock less 10 minutes
)

var sourceTexts = [...]string{"a probe file", "the kernel's coarse clock", "the system clock less a margin"}

func (s Source) String() string { return sourceTexts[min(s, FromMargin)] }
