// Package child finds and runs outside commands, streams their output, and
// passes signals on to them.
package child

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/tty"
	"github.com/fsclock/fsclock/settle/trace"
)

// Command is one process to run.
type Command struct {
	Dir            string
	Path           string // from Find
	Args, Env      []string
	Stdin          io.Reader // nil for the null device
	Stdout, Stderr io.Writer // never called at the same time
	// Merged gives the command one stream for both, which keeps their order. All of it goes to Stdout.
	Merged bool
	// Terminals has the terminal, if any, behind each of stdin, stdout and stderr.
	// The command gets a pseudo-terminal for such an output.
	Terminals [3]*os.File
	// Files has the regular file, if any, behind each of stdout and stderr. If Direct, the command gets it as it is.
	Files  [2]*os.File
	Direct bool
	// Offer asks for Exit.Stdin. Stdin must be a file that is Silent or Waiting.
	Offer bool
	// Trace asks for Exit.Report. Where that cannot be had, the command runs untraced.
	Trace bool
	// Journal, Unwatched and Feed are for trace.Command.
	Feed      *trace.Feed
	Journal   string
	Unwatched []int
}

// Exit says how a command ended.
type Exit struct {
	// Code is what a shell would report: 128 plus the signal for a killed command.
	Code int
	// Killed is set if the command, or this process, was told to stop.
	Killed bool
	// Lingering is set if a process left in the background still held the output open.
	Lingering bool
	Terminal  tty.Use
	Stdin     StdinUse
	// Report is what a traced command did with files.
	Report *trace.Report
	// Untraced is a *trace.UnavailableError if Command.Trace was set in vain.
	Untraced error
}

// StartError is a failure to find or to start a command.
type StartError struct {
	Err      error
	ExitCode int // as a shell gives
}

func (e *StartError) Error() string { return e.Err.Error() }

func startError(name string, err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{fmt.Errorf("%s: command not found", name), 127}
	}
	return &StartError{fmt.Errorf("%s: cannot run: %v", name, err), 126}
}

// Find resolves a command's name as a shell in dir does, relative entries of the
// search path included. A relative result starts at dir.
func Find(name, dir, searchPath string) (string, error) {
	if name != filepath.Base(name) {
		return findFile(name, dir)
	}
	for _, folder := range append(searchedFirst(), filepath.SplitList(searchPath)...) {
		if path, err := findFile(cmp.Or(folder, ".")+string(filepath.Separator)+name, dir); err == nil {
			return path, nil
		}
	}
	return "", startError(name, exec.ErrNotFound)
}

// findFile keeps a relative name relative, since a script sees it as $0.
func findFile(name, dir string) (string, error) {
	var start string
	if !filepath.IsAbs(name) {
		start = dir + string(filepath.Separator)
	}
	path, err := exec.LookPath(start + name)
	if err != nil {
		return "", startError(name, errors.Unwrap(err))
	}
	return strings.TrimPrefix(path, start), nil
}

// Run runs the command to its end. The error is a *StartError,
// trace.ErrTracerLost, or a failure to write the command's output.
func (s *Supervisor) Run(command Command) (Exit, error) {
	pipes := new(pipes)
	defer pipes.close()
	var running *process
	files, err := pipes.connect(command)
	if err == nil {
		s.attend(pipes.console)
		running, err = s.start(command, files)
	}
	if errors.Is(err, trace.ErrTracerLost) {
		return Exit{}, err
	}
	if errors.Is(err, errStopped) {
		return Exit{Code: codeOf(s.Signal()), Killed: true}, nil
	}
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("its interpreter is missing: %v", err)
		}
		return Exit{}, startError(command.Args[0], err)
	}
	defer s.forget(running)
	pipes.pump(func() { running.signalAll(resized) })
	exit, err := running.wait()
	if err != nil {
		return Exit{}, err
	}
	s.outlast(running)
	exit.Lingering, err = pipes.drain(func() bool { return exit.Killed || s.Signal() != nil })
	s.outlast(running) // a signal may have come meanwhile
	exit.Killed = exit.Killed || s.Signal() != nil
	exit.Terminal, exit.Stdin = pipes.release(exit.Killed)
	return exit, err
}
