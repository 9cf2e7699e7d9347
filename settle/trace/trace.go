package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// MaxPaths is the most paths that a trace holds. Past it the command runs on, and the report has a gap.
const MaxPaths = 2_000_000

// A Command says what to run. The fields mean what they do in [os/exec.Cmd].
type Command struct {
	Path string   // not looked up in PATH; if relative, then to Dir
	Args []string // with argv[0]; default: Path alone
	Env  []string // default: the caller's
	Dir  string   // default: the caller's

	Stdin, Stdout, Stderr *os.File // default: the null device

	// Group gives the command a process group of its own.
	Group bool
	// Session gives it a session of its own. The first stream that is a terminal,
	// and not the caller's, becomes its controlling terminal.
	Session bool

	// Journal, if set, is the absolute path of a file. Before the run first changes a
	// path, that is appended there with a NUL, for other processes to see.
	Journal string
	// Unwatched holds inherited descriptors of which [Descriptor.Used] need not tell.
	Unwatched []int
	// Feed, if set, hears of the run as it goes. It serves one run, and none with a Pause.
	Feed *Feed
	// Pause, if set, stops the command at its calls on certain files, in place of a report.
	Pause *Pause

	workers, maxPaths int // for tests; 0 is the default
}

// Available returns nil if commands can be traced here, or else an
// [*UnavailableError]. It starts no process, so [Start] may find a further obstacle.
func Available() error { return available() }

// Inherited returns the descriptors, beyond the three streams, that a command would begin with.
func Inherited() []int { return inherited() }

// KernelRelease returns what a command learns from uname -r, which no report shows.
func KernelRelease() string { return kernelRelease() }

// Start starts a command and traces it. After any error but [ErrTracerLost] the
// command has not run. The error is an [*UnavailableError] if it could run
// untraced, and an [*io/fs.PathError] if it could not. Several commands may run at once.
func Start(c Command) (*Process, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	if p := c.Pause; p != nil && (p.Before == nil || len(p.Files) == 0 || slices.ContainsFunc(p.Files, notAbsolute)) {
		return nil, &fs.PathError{Op: "fork/exec", Path: c.Path, Err: errors.New("a pause needs a function, and files with clean absolute paths")}
	}
	return start(&c)
}

func notAbsolute(path string) bool { return !filepath.IsAbs(path) || filepath.Clean(path) != path }

// A Process is a traced command. Call [Process.Wait] to release it.
type Process struct {
	// Pid is the command's process ID.
	Pid int
	running
}

// Signal signals the command alone. It returns [os.ErrProcessDone] if that has ended.
func (p *Process) Signal(signal syscall.Signal) error { return p.signal(signal) }

// SignalAll signals the command and all that it started, in whatever group or
// session, even after Wait. It returns [os.ErrProcessDone] if none is left.
func (p *Process) SignalAll(signal syscall.Signal) error { return p.signalAll(signal) }

// Wait waits for the command, and up to 200 ms for what it leaves running. The
// report is complete or nil, as it is with a [Pause]. A failing command is no error. Further calls return the same.
func (p *Process) Wait() (Status, *Report, error) { return p.wait() }

// ErrTracerLost means that the tracer died. The command may have run in part.
var ErrTracerLost = errors.New("the tracer was killed, and the command with it")

// A Status says how a command ended.
type Status struct {
	Code       int            // the exit status, or -1 after a signal
	Signal     syscall.Signal // the signal that ended it, or 0
	CoreDumped bool
}

func (s Status) String() string {
	if s.Signal != 0 {
		return "signal: " + s.Signal.String()
	}
	return fmt.Sprint("exit status ", s.Code)
}

// An Obstacle is a reason why tracing cannot be had.
type Obstacle int

const (
	OtherSystem   Obstacle = iota + 1 // not Linux on amd64 or arm64
	OldKernel                         // before 5.10
	Sandbox                           // a call or a file that tracing needs is refused
	Nested                            // this process is being traced by this package
	OtherListener                     // something else receives this process's calls
	NoTracer                          // this program cannot be run again as the tracer
)

func (o Obstacle) String() string {
	switch o {
	case OtherSystem:
		return "it needs Linux on amd64 or arm64"
	case OldKernel:
		return "it needs Linux 5.10 or later"
	case Sandbox:
		return "a sandbox forbids it"
	case Nested:
		return "this process is already being traced"
	case OtherListener:
		return "another seccomp listener is in place"
	case NoTracer:
		return "the tracer cannot be started"
	}
	return fmt.Sprint("obstacle ", int(o))
}

// An UnavailableError says why tracing cannot be had.
type UnavailableError struct {
	Obstacle Obstacle
	Err      error // the underlying failure, if any
}

func (e *UnavailableError) Error() string {
	text := "tracing is unavailable: " + e.Obstacle.String()
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

func (e *UnavailableError) Unwrap() error { return e.Err }
