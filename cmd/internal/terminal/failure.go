package terminal

import (
	"fmt"
	"io"
	"strings"
)

// The exit statuses of every command, beside 0.
const (
	ExitFinding     = 1 // it worked, and found what it was asked about
	ExitError       = 2
	ExitInterrupted = 130
)

// Fail prints each line of an error under the command's name, and returns the exit status.
func Fail(stderr io.Writer, name string, err error, interrupted bool) int {
	text, status := strings.TrimSpace(err.Error()), ExitError
	if interrupted {
		text, status = "interrupted", ExitInterrupted
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(stderr, "%s: %s\n", name, line)
	}
	return status
}
