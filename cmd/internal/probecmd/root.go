// Package probecmd is the clockprobe command line.
package probecmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
)

const (
	exitFinding     = 1
	exitError       = 2
	exitInterrupted = 130
)

// A finding is bad news from a command that worked, such as a stale result.
type finding string

func (f finding) Error() string { return string(f) }

// Main runs the command line in os.Args and returns its exit status.
func Main() int {
	// A signal cancels the work instead of ending the process, so that scratch folders are removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "clockprobe: interrupted")
		return exitInterrupted
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, "clockprobe:", line)
	}
	if _, ok := errors.AsType[finding](err); ok {
		return exitFinding
	}
	return exitError
}

func newRootCommand() *cobra.Command {
	root := newMeasureCommand()
	root.Version = terminal.Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(
		newExplainCommand(),
		newAuditCommand(),
		newModelCommand(),
	)
	return root
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
