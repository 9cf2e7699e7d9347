//go:build linux && (amd64 || arm64)

package trace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/tracer"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == tracer.Name {
		tracer.Main()
	}
}

type running struct {
	tracer     *os.Process
	tracerGone chan struct{}

	mu    sync.Mutex
	pidfd int // of the command; -1 once the report is in

	done   chan struct{} // closed once the rest is set
	status Status
	report *Report
	err    error
}

func inherited() []int { return tracer.Inherited() }

func start(c *Command) (*Process, error) {
	request, err := newRequest(c)
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, &UnavailableError{NoTracer, err}
	}
	defer null.Close()
	var pauses, theirs *os.File
	if c.Pause != nil {
		if pauses, theirs, err = socketPair(); err != nil {
			return nil, &UnavailableError{NoTracer, err}
		}
		defer theirs.Close()
	}
	extra := theirs
	if c.Pause == nil && c.Feed != nil {
		extra, request.Feed = c.Feed.theirs, true
	}
	p := &Process{running: running{tracerGone: make(chan struct{}), done: make(chan struct{})}}
	control, err := p.startTracer(request.Workers, null)
	if err != nil {
		pauses.Close()
		return nil, &UnavailableError{NoTracer, err}
	}
	listener, err := p.begin(control, request, [3]*os.File{cmp.Or(c.Stdin, null), cmp.Or(c.Stdout, null), cmp.Or(c.Stderr, null)}, extra)
	if err != nil {
		control.Close()
		pauses.Close()
		<-p.tracerGone
		return nil, err
	}
	go func() {
		defer close(p.done)
		if c.Pause != nil {
			defer pauses.Close()
			defer c.Pause.serve(pauses)()
		}
		p.collect(control, listener)
		if c.Pause != nil {
			p.report = nil
		}
	}()
	return p, nil
}

func newRequest(c *Command) (*wire.Request, error) {
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if slices.ContainsFunc(slices.Concat([]string{c.Path, c.Dir}, c.Args, c.Env), hasNUL) {
		return nil, &fs.PathError{Op: "fork/exec", Path: c.Path, Err: unix.EINVAL}
	}
	q := &wire.Request{
		Path: c.Path, Dir: c.Dir, Args: c.Args, Env: (&exec.Cmd{Env: c.Env, Dir: c.Dir}).Environ(),
		Session: c.Session, Group: c.Group, Journal: c.Journal, Unwatched: c.Unwatched,
		// One worker keeps up with about four busy processes. Past four, they would queue for the recorder.
		Workers:  cmp.Or(c.workers, min((runtime.NumCPU()+3)/4, 4)),
		MaxPaths: cmp.Or(c.maxPaths, MaxPaths),
	}
	if len(q.Args) == 0 {
		q.Args = []string{c.Path}
	}
	if c.Pause != nil {
		q.Pause, q.Workers = c.Pause.Files, 1 // so that one pause holds up all
	}
	q.Ignored, q.Blocked = tracer.SignalState()
	return q, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(pair[0]), "tracer"), os.NewFile(uintptr(pair[1]), "caller"), nil
}

func (p *Process) startTracer(workers int, null *os.File) (control *os.File, err error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// With processors to spare, the runtime leaves a worker alone while it waits for a call.
	env := append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(workers+3), "GOGC=400")
	p.tracer, err = os.StartProcess("/proc/self/exe", []string{tracer.Name}, &os.ProcAttr{
		Env: (&exec.Cmd{Env: env}).Environ(), Files: []*os.File{theirs, null, null},
	})
	if err != nil {
		control.Close()
		return nil, err
	}
	go func() {
		_, _ = p.tracer.Wait()
		close(p.tracerGone)
	}()
	return control, nil
}

// begin hands over the request, and waits until the command has been executed.
func (p *Process) begin(control *os.File, request *wire.Request, streams [3]*os.File, extra *os.File) (calls.Listener, error) {
	socket := int(control.Fd())
	err := wire.SendFiles(socket, int(streams[0].Fd()), int(streams[1].Fd()), int(streams[2].Fd()))
	runtime.KeepAlive(streams)
	if err == unix.EBADF {
		return 0, &fs.PathError{Op: "fork/exec", Path: request.Path, Err: err}
	}
	if err == nil {
		var w wire.Writer
		w.Request(request)
		err = w.Send(control)
	}
	if err == nil && extra != nil {
		err = wire.SendFiles(socket, int(extra.Fd()))
	}
	if err != nil {
		return 0, &UnavailableError{NoTracer, err}
	}
	fds, err := p.hear(control, request)
	if err == nil && len(fds) != 2 {
		err = &UnavailableError{NoTracer, unix.EMFILE}
	}
	if err != nil {
		for _, fd := range fds {
			unix.Close(fd)
		}
		if err == ErrTracerLost {
			err = &UnavailableError{NoTracer, errors.New("it ended without an answer")}
		}
		return 0, err
	}
	p.pidfd = fds[0]
	listener := calls.Listener(fds[1])
	_ = wire.SendFiles(socket) // only now may the command run
	if _, err = p.hear(control, request); err != nil {
		p.release(listener, err == ErrTracerLost)
	}
	return listener, err
}

// hear takes the tracer's word on how the start is going.
func (p *Process) hear(control *os.File, request *wire.Request) (fds []int, err error) {
	fds, _ = wire.ReceiveFiles(int(control.Fd()))
	message, err := wire.Receive(control)
	if err != nil {
		return fds, ErrTracerLost
	}
	step, value := wire.Step(message.Int()), message.Int()
	if step != wire.Ready && step != wire.Started {
		return fds, startError(request, step, unix.Errno(value))
	}
	p.Pid = int(value)
	return fds, nil
}

func startError(request *wire.Request, step wire.Step, errno unix.Errno) error {
	switch step {
	case wire.StepFilter:
		return filterRefused(errno)
	case wire.StepInspect:
		return &UnavailableError{Sandbox, errors.New("cannot inspect a child: " + errno.Error())}
	case wire.StepChdir:
		return &fs.PathError{Op: "chdir", Path: request.Dir, Err: errno}
	}
	return &fs.PathError{Op: "fork/exec", Path: request.Path, Err: errno}
}

// collect waits for the report. It holds a copy of the listener meanwhile: if the
// tracer dies, calls then wait to be killed, where they would fail and be believed.
func (p *Process) collect(control *os.File, listener calls.Listener) {
	message, err := wire.Receive(control)
	control.Close()
	survivors := false
	if err == nil {
		p.status, p.report, survivors = decode(message)
	}
	if err != nil || !message.Whole() {
		p.status, p.report, p.err, survivors = Status{}, nil, ErrTracerLost, false
	}
	p.release(listener, p.err != nil)
	if !survivors {
		<-p.tracerGone
	}
}

func (p *Process) release(listener calls.Listener, tracerLost bool) {
	if tracerLost {
		p.killOrphans(listener)
	}
	unix.Close(int(listener))
	p.mu.Lock()
	defer p.mu.Unlock()
	unix.Close(p.pidfd)
	p.pidfd = -1
}

// killOrphans ends a run that has lost its tracer.
func (p *Process) killOrphans(listener calls.Listener) {
	if p.signal(unix.SIGSTOP) == nil { // while it lives, its descendants can be found
		signalBelow(p.Pid, unix.SIGKILL)
		_ = p.signal(unix.SIGKILL)
	}
	// Those that had lost their parent earlier show themselves by their next call.
	const patience = 200 // milliseconds
	var n calls.Notification
	for listener.Pending(patience) && listener.Receive(&n) == nil {
		_ = unix.Kill(int(n.Thread), unix.SIGKILL)
	}
}

func (p *running) wait() (Status, *Report, error) {
	<-p.done
	return p.status, p.report, p.err
}

func (p *running) signal(signal syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pidfd < 0 {
		return os.ErrProcessDone
	}
	err := unix.PidfdSendSignal(p.pidfd, signal, nil, 0)
	if err == unix.ESRCH {
		return os.ErrProcessDone
	}
	return os.NewSyscallError("pidfd_send_signal", err)
}

func (p *running) signalAll(signal syscall.Signal) error {
	// Once the tracer is gone, its ID may be someone else's.
	if p.tracer.Signal(syscall.Signal(0)) != nil || !signalBelow(p.tracer.Pid, signal) {
		return os.ErrProcessDone
	}
	return nil
}

// signalBelow signals each descendant of pid once, and reports whether there was any.
// SIGKILL also chases those that are born meanwhile. Other signals spare them, as they may be cleaning up.
func signalBelow(pid int, signal syscall.Signal) bool {
	sent := map[int]bool{}
	for {
		before := len(sent)
		for _, each := range procfs.Descendants(pid) {
			if !sent[each] && unix.Kill(each, signal) == nil {
				sent[each] = true
			}
		}
		if signal != unix.SIGKILL || len(sent) == before {
			return len(sent) > 0
		}
	}
}
