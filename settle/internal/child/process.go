package child

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/fsclock/fsclock/settle/trace"
)

// probe only asks whether a process is there.
const probe = syscall.Signal(0)

// A shell reports a killed command as signalBase plus the signal.
const signalBase = 128

func codeOf(caught os.Signal) int { return signalBase + int(caught.(syscall.Signal)) }

// streams are the files that a command starts with. Nil is the null device.
type streams struct{ in, out, err *os.File }

// process is a command that has started. Exactly one of plain and traced is set.
type process struct {
	plain    *exec.Cmd
	traced   *trace.Process
	untraced error

	mu     sync.Mutex
	family *family // of plain
}

func start(c Command, files streams) (*process, error) {
	cmd := &exec.Cmd{Dir: c.Dir, Path: c.Path, Args: c.Args, Env: c.Env, Stdout: files.out, Stderr: files.err}
	if files.in != nil {
		cmd.Stdin = files.in
	}
	if err := prepare(cmd); err != nil {
		return nil, err
	}
	var untraced error
	if c.Trace {
		traced, err := trace.Start(trace.Command{
			Dir: c.Dir, Path: c.Path, Args: c.Args, Env: c.Env,
			Stdin: files.in, Stdout: files.out, Stderr: files.err, Journal: c.Journal, Unwatched: c.Unwatched, Feed: c.Feed,
		})
		if _, unavailable := errors.AsType[*trace.UnavailableError](err); !unavailable {
			return &process{traced: traced}, err
		}
		untraced = err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var outputs []string
	for _, output := range []*os.File{files.out, files.err} {
		if !slices.Contains(c.Files[:], output) { // others write to those too
			outputs = append(outputs, NameOf(output))
		}
	}
	family := newFamily(cmd.Process.Pid, outputs)
	return &process{plain: cmd, family: family, untraced: untraced}, nil
}

// signal passes on a signal that this process has caught.
func (p *process) signal(caught os.Signal) {
	switch {
	case !isMessage(caught):
		p.signalAll(caught)
	case p.traced != nil:
		p.traced.Signal(caught.(syscall.Signal))
	default:
		p.plain.Process.Signal(caught)
	}
}

// signalAll signals the command and all that it started, and reports whether any of them is left.
func (p *process) signalAll(caught os.Signal) bool {
	if p.traced != nil {
		return p.traced.SignalAll(caught.(syscall.Signal)) == nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.family != nil && p.family.signal(caught)
}

func (p *process) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.family != nil {
		p.family.close()
		p.family = nil
	}
}

func (p *process) wait() (Exit, error) {
	if p.traced != nil {
		status, report, err := p.traced.Wait()
		exit := exitOf(status)
		exit.Report = report
		return exit, err
	}
	if err := p.plain.Wait(); p.plain.ProcessState == nil {
		return Exit{}, err
	}
	p.mu.Lock()
	p.family.forget(p.plain.Process.Pid)
	p.mu.Unlock()
	status := trace.Status{Code: p.plain.ProcessState.ExitCode()}
	if ended := p.plain.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		status.Signal = ended.Signal()
	}
	exit := exitOf(status)
	exit.Untraced = p.untraced
	return exit, nil
}
