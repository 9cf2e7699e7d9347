package clockprobe

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// coarsestResolution is FAT's. Every other resolution divides it.
	coarsestResolution = 2 * time.Second
	// longestKernelTick bounds how stale a kernel's clock is; Windows' 15.6 ms is the worst.
	longestKernelTick = 16 * time.Millisecond
	// shortestKernelTick is a little under the tick at 1000 Hz.
	shortestKernelTick = 990 * time.Microsecond
)

// analyze works out a mount's clock from what was seen. It touches no file and no clock.
func analyze(seen observations) Clock {
	samples := seen.unwatched
	clock := Clock{Resolution: resolutionOf(seen)}
	clock.Rounding = roundingOf(seen.settings, clock.Resolution)
	steps := stepsOf(samples, stampOf)
	if !seemsContinuous(samples) {
		if tick := tickOf(samples, seen.statedTick); tick > 0 {
			clock.Tick = max(tick, clock.Resolution)
		}
	} else if clock.Tick = hiddenTick(steps); clock.Tick == 0 {
		clock.Continuous = true
		for _, s := range steps {
			clock.Tick = gcd(clock.Tick, s.size)
		}
	}
	clock.Skew = skewOf(samples, clock)
	for _, sample := range samples {
		clock.MaxLag = max(clock.MaxLag, sample.Before.Sub(sample.Stamp))
	}
	clock.Multigrain = multigrainOf(seen.watched, clock)
	return clock
}

// resolutionOf uses written stamps too, since some mounts keep more of those than of a time that is set.
func resolutionOf(seen observations) time.Duration {
	resolution := coarsestResolution
	for _, setting := range seen.settings {
		resolution = gcd(resolution, pastEvenSecond(setting.stored))
	}
	for _, sample := range seen.unwatched {
		resolution = gcd(resolution, pastEvenSecond(sample.Stamp))
	}
	return resolution
}

func pastEvenSecond(t time.Time) time.Duration {
	return t.Sub(t.Truncate(coarsestResolution))
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func roundingOf(settings []setting, resolution time.Duration) Rounding {
	var down, up bool
	for _, setting := range settings {
		down = down || setting.stored.Before(setting.asked)
		up = up || setting.stored.After(setting.asked)
	}
	switch {
	case down && up:
		return RoundingNearest
	case down:
		return RoundingDown
	case up:
		return RoundingUp
	case len(settings) > 0 && resolution == time.Nanosecond:
		return RoundingNone
	}
	return RoundingUnmeasured
}

// A step is a change in a clock between two neighbouring samples.
type step struct {
	size time.Duration
	// blind is the span of system time within which it happened.
	blind time.Duration
}

func stampOf(sample Sample) time.Time  { return sample.Stamp }
func coarseOf(sample Sample) time.Time { return sample.Coarse }

func stepsOf(samples []Sample, read func(Sample) time.Time) []step {
	var steps []step
	for i := 1; i < len(samples); i++ {
		previous, next := samples[i-1], samples[i]
		if size := read(next).Sub(read(previous)); size > 0 {
			steps = append(steps, step{size: size, blind: next.After.Sub(previous.Before)})
		}
	}
	return steps
}

// closelySeen drops the steps that could be several ticks, missed while the sampler was not running.
func closelySeen(steps []step) []step {
	return slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return 2*s.blind > s.size })
}

func seemsContinuous(samples []Sample) bool {
	return len(stepsOf(samples, stampOf)) == len(samples)-1 && !followsCoarseClock(samples)
}

// hiddenTick finds the tick of a clock that moved between every two writes only
// because they were slow: the longest time of which every step is a multiple.
// It is zero if there is none, or if there are too few steps to rule out chance.
func hiddenTick(steps []step) time.Duration {
	if len(steps) < fineSteps {
		return 0
	}
	shortest := shortestSize(steps)
	for parts := time.Duration(1); shortest/parts >= shortestKernelTick; parts++ {
		tick := shortest / parts
		misfit := func(s step) bool {
			// Stamps may be rounded, and clock discipline may change the rate by 100 parts in a million.
			return (s.size - s.size.Round(tick)).Abs() > time.Microsecond+s.size/10_000
		}
		if !slices.ContainsFunc(steps, misfit) {
			return tick.Round(time.Microsecond)
		}
	}
	return 0
}

func bySize(a, b step) int { return cmp.Compare(a.size, b.size) }

func shortestSize(steps []step) time.Duration { return slices.MinFunc(steps, bySize).size }

// followsCoarseClock reports whether the stamps are drawn from the kernel's
// coarse clock. Since Linux 6.13 a fine stamp given to any file lifts the stamps
// of all others, so a stamp may lie anywhere between that clock and the true
// time, and a busy neighbour can hide the tick altogether.
func followsCoarseClock(samples []Sample) bool {
	for _, sample := range samples {
		earliest := sample.Coarse.Truncate(time.Microsecond)
		if sample.Coarse.IsZero() || sample.Stamp.Before(earliest) || sample.Stamp.After(sample.After) {
			return false
		}
	}
	// In some sandboxes the coarse clock is the precise one.
	return len(stepsOf(samples, coarseOf)) < len(samples)-1
}

// tickSteps returns the steps of the clock behind the stamps, without those that other files' fine stamps add.
func tickSteps(samples []Sample) []step {
	if followsCoarseClock(samples) {
		return stepsOf(samples, coarseOf)
	}
	return stepsOf(samples, stampOf)
}

func tickOf(samples []Sample, statedTick time.Duration) time.Duration {
	steps := tickSteps(samples)
	var tick time.Duration
	switch seen := closelySeen(steps); {
	case len(steps) == 0:
		return 0
	case len(seen) > 0:
		tick = medianSize(seen)
	case statedTick > 0 && followsCoarseClock(samples):
		// An overloaded kernel takes the processor away on the very tick, every time.
		tick = statedTick
	default:
		tick = shortestSize(steps)
	}
	// Clock discipline makes a tick wander by a few parts in a million.
	if tick >= 100*time.Microsecond {
		tick = tick.Round(time.Microsecond)
	}
	return tick
}

// medianSize takes the lower of two middles, since a missed tick only ever lengthens a step.
func medianSize(steps []step) time.Duration {
	return slices.SortedFunc(slices.Values(steps), bySize)[(len(steps)-1)/2].size
}

// skewOf bounds the skew from both sides. No stamp can be ahead of its own clock,
// and no stamp can stand for longer than a tick.
func skewOf(samples []Sample, clock Clock) time.Duration {
	var lead time.Duration
	switch clock.Rounding {
	case RoundingUp:
		lead = clock.Resolution
	case RoundingNearest:
		lead = clock.Resolution / 2
	}
	least, most := time.Duration(math.MinInt64), time.Duration(math.MaxInt64)
	for _, sample := range samples {
		stamp := sample.Stamp.Add(-lead)
		least = max(least, stamp.Sub(sample.After))
		most = min(most, stamp.Add(clock.Tick).Sub(sample.Before))
	}
	// The kernel's own clock, on which stamps are built, is up to a tick late.
	lateness := min(clock.Tick, longestKernelTick)
	if followsCoarseClock(samples) || least <= 0 && max(least, most)+lateness >= 0 {
		return 0
	}
	return least
}

// multigrainOf looks for watched writes that each get the true time, on a clock that otherwise ticks.
func multigrainOf(watched []Sample, clock Clock) Answer {
	if clock.Tick == 0 {
		return Unmeasured
	}
	if clock.Continuous || clock.Tick == clock.Resolution {
		return No
	}
	fine := 0
	for i := 1; i < len(watched); i++ {
		size := watched[i].Stamp.Sub(watched[i-1].Stamp)
		current := !watched[i].Stamp.Add(-clock.Skew).Before(watched[i].Before)
		if size > 0 && size < clock.Tick/2 && current {
			fine++
		}
	}
	return answer(2*fine > len(watched))
}
