//go:build linux && (amd64 || arm64)

package tick

import (
	"testing"
	"time"
)

func TestLeft(t *testing.T) {
	now := time.Now()
	if left := Left(now.Truncate(2 * time.Second).UnixNano()); left < time.Until(now.Truncate(2*time.Second).Add(2*time.Second)) {
		t.Errorf("a stamp in whole seconds has only %v left", left)
	}
	for _, offset := range []time.Duration{-time.Hour, time.Hour} {
		if left := Left(now.Add(offset).UnixNano()); left != 0 {
			t.Errorf("a stamp %v from now has %v left", offset, left)
		}
	}
}
