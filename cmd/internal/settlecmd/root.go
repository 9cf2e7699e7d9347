// Package settlecmd is the settle command line.
package settlecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle"
)

// exitStatus is an error that only sets the exit status: all has been said.
type exitStatus int

const exitFinding exitStatus = terminal.ExitFinding

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// app is one invocation.
type app struct {
	stdout, stderr io.Writer
	disk           settle.Disk
	root           string // -C
}

// Main runs the command line in os.Args and returns its exit status.
func Main() int {
	if os.Getenv("GOGC") == "" {
		paceCollector(firstHeap)
	}
	return Execute(context.Background(), os.Args[1:], os.Stdout, os.Stderr, nil)
}

// Execute runs one command line, on the operating system's filesystem if disk is nil.
func Execute(ctx context.Context, args []string, stdout, stderr io.Writer, disk settle.Disk) int {
	a := &app{stdout: stdout, stderr: stderr, disk: disk}
	err := a.newRootCommand().Execute(ctx, args, stdout, stderr)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	return terminal.Fail(stderr, "settle", err, errors.Is(err, context.Canceled))
}

// fromRoot takes a relative path to start at the root.
func (a *app) fromRoot(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.root, path)
}

// say writes one line to stderr.
func (a *app) say(format string, args ...any) {
	fmt.Fprintf(a.stderr, "settle: "+format+"\n", args...)
}

func (a *app) warn(err error) { a.say("warning: %v", err) }

func (a *app) newRootCommand() *cli.Command {
	return &cli.Command{
		Use:   "settle COMMAND",
		Short: "Hash trees and cache commands, at the speed of stat and never stale",
		Example: `  settle sum --tree                  one digest of everything here
  settle status --mark               what changed since last time
  settle run -o bin -- make          run make, or replay it
  settle each '**/*.go' -i {} -- gofmt -l {}`,
		Version: terminal.Version,
		Commands: map[string]func() *cli.Command{
			"sum":    a.newSumCommand,
			"status": a.newStatusCommand,
			"run":    a.newRunCommand,
			"each":   a.newEachCommand,
			"watch":  a.newWatchCommand,
			"gc":     a.newGCCommand,
			"clean":  a.newCleanCommand,
			"facts":  a.newFactsCommand,
		},
		Shared: func(cmd *cli.Command) {
			cmd.FolderVar(&a.root, "directory", ".", "use `DIR` as the root")
			cmd.Letter('C', "directory")
		},
	}
}
