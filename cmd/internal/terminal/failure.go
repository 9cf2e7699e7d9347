package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses of every command, beside 0.
const (
	ExitFinding     = 1 // it worked, and found what it was asked about
	ExitError       = 2
	ExitInterrupted = 130
)

// Prepare gives a root command its version, and leaves its errors to Fail.
func Prepare(root *cobra.Command) {
	root.Version, root.SilenceErrors, root.SilenceUsage = buildVersion(), true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
}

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
