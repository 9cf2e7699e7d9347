//go:build !linux

package witness

import "time"

// birth is never needed, since only Linux has a tracer.
func birth(string) (born time.Time, known bool) { return born, false }
