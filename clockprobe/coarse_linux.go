package clockprobe

import (
	"time"

	"golang.org/x/sys/unix"
)

func coarseNow() time.Time {
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
		return time.Time{}
	}
	return time.Unix(now.Unix())
}

func coarseTick() time.Duration {
	var tick unix.Timespec
	if unix.ClockGetres(unix.CLOCK_REALTIME_COARSE, &tick) != nil {
		return 0
	}
	return time.Duration(tick.Nano())
}
