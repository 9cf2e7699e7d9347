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
