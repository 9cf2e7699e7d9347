package terminal

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

// Aside writes a dim line on a terminal, and nothing elsewhere.
func Aside(w io.Writer, text string) {
	if !Is(w) {
		return
	}
	// A Windows console may print the escapes as they are.
	if os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && runtime.GOOS != "windows" {
		text = "\x1b[2m" + text + "\x1b[0m"
	}
	fmt.Fprintln(w, text)
}

// Duration is as precise as a person cares to read.
func Duration(d time.Duration) string {
	switch seconds := d.Seconds(); {
	case seconds < 1:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}
