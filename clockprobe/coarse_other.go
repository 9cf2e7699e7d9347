//go:build !linux

package clockprobe

import "time"

func coarseNow() time.Time { return time.Time{} }

func coarseTick() time.Duration { return 0 }
