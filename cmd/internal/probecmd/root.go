// Package probecmd is the clockprobe command line.
package probecmd

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
)

// A finding is bad news from a command that worked, such as a stale result.
type finding string

func (f finding) Error() string { return string(f) }

// Main runs the command line in os.Args and returns its exit status.
func Main() int {
	// A signal cancels the work instead of ending the process, so that scratch folders are removed.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err := newRootCommand().Execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if err == nil {
		return 0
	}
	status := terminal.Fail(os.Stderr, "clockprobe", err, ctx.Err() != nil)
	if _, ok := errors.AsType[finding](err); ok && status == terminal.ExitError {
		return terminal.ExitFinding
	}
	return status
}

func newRootCommand() *cli.Command {
	root := newMeasureCommand()
	root.Version = terminal.Version
	root.Commands = map[string]func() *cli.Command{"explain": newExplainCommand, "audit": newAuditCommand, "model": newModelCommand}
	return root
}

// show prints a result in the form that was asked for.
func show(w io.Writer, asJSON bool, value any, text string) error {
	if !asJSON {
		_, err := io.WriteString(w, text)
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// readPast reads a file, but stops just past the size that its caller refuses.
func readPast(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// namesVar defines a flag that takes names with commas between, and may be repeated.
func namesVar(cmd *cli.Command, names *[]string, name, usage string) {
	cmd.Func(name, usage, func(value string) error {
		lines, err := csv.NewReader(strings.NewReader(value)).ReadAll()
		*names = append(*names, slices.Concat(lines...)...)
		return err
	})
}

// choose returns the items that a flag names, each once.
func choose[T any](what string, names []string, all []T, nameOf func(T) string) (chosen []T, err error) {
	known := make([]string, len(all))
	for i, item := range all {
		known[i] = nameOf(item)
	}
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
		if slices.Index(names, name) == i {
			chosen = append(chosen, all[at])
		}
	}
	return chosen, nil
}
