//go:build linux && (amd64 || arm64)

// Package tracer is the process that stands between a caller and its command.
// It starts the command, answers its calls and reports. It stays until the last
// descendant has gone, because their calls fail once no one answers.
package tracer

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/guard"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/record"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// Name is the only argument, argv[0], of a program that is to be a tracer.
const Name = "(file tracer)"

// grace is how long the rest of a pipeline may outlive the command and still be part of it.
const grace = 200 * time.Millisecond

// control is the socket to the caller. As standard input it takes no number that the command may inherit.
const control = 0

type tracer struct {
	listener  calls.Listener
	recorder  *record.Recorder
	guard     *guard.Guard
	inherited inheritance
	feed      io.Writer // nil if the caller wants none
	pauser    *pauser   // if set, it takes the recorder's place
}

// Main runs the tracer and never returns.
func Main() {
	// Anyone can choose argv[0], so a setuid program must not obey it.
	if !Privileged() {
		run(os.Stdin)
	}
	unix.Exit(0)
}

// Privileged reports whether this program gained privileges by being executed.
func Privileged() bool {
	const atSecure = 23
	vector, _ := unix.Auxv()
	for _, pair := range vector {
		if pair[0] == atSecure {
			return pair[1] != 0
		}
	}
	return false
}

func run(caller *os.File) {
	// Whoever asks everything to end, as a service manager does, still wants the command to end in good order.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	streams, err := wire.ReceiveFiles(control)
	if err != nil || len(streams) != 3 {
		return
	}
	message, err := wire.Receive(caller)
	if err != nil {
		return
	}
	request := message.Request()

	var t tracer
	if len(request.Pause) == 0 {
		t.inherited = inherit(request.Unwatched)
	} else if fds, _ := wire.ReceiveFiles(control); len(fds) == 1 {
		t.pauser = &pauser{request.Pause, os.NewFile(uintptr(fds[0]), "pauses")}
	} else {
		return
	}
	if request.Feed {
		fds, _ := wire.ReceiveFiles(control)
		if len(fds) != 1 {
			return
		}
		t.feed = os.NewFile(uintptr(fds[0]), "feed")
	}
	pid, outcome, step, err := t.start(request, [3]int(streams))
	for _, fd := range append(Inherited(), streams...) {
		unix.Close(fd) // or whoever reads the other end would wait for the tracer
	}
	if err != nil {
		refuse(caller, step, err)
		return
	}
	if err := t.serveFirstExec(caller, pid, outcome); err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		refuse(caller, wire.StepInspect, err)
		return
	}
	// From here on the command is served, whether or not the caller is still there.
	for range request.Workers {
		go t.serve()
	}
	if step, errno := readFailure(outcome); errno != 0 {
		refuse(caller, step, errno)
		return
	}
	exited, deserted := t.reap(pid)
	tell(caller, wire.Started, pid)

	status := <-exited
	left := survivors(deserted)
	if len(left) > 0 {
		t.recorder.Gap(wire.GapSurvivor, strings.Join(left[:min(len(left), 3)], ", "))
	}
	var report wire.Writer
	t.inherited.report(&report)
	report.Int(int64(status))
	report.Bool(len(left) > 0)
	t.recorder.Finish(&report)
	_ = report.Send(caller)
	caller.Close()
	<-deserted
}

func tell(caller io.Writer, step wire.Step, value int, files ...int) {
	var w wire.Writer
	w.Int(int64(step))
	w.Int(int64(value))
	_ = wire.SendFiles(control, files...)
	_ = w.Send(caller)
}

// refuse tells the caller why the command did not run, once the child is gone.
func refuse(caller io.Writer, step wire.Step, err error) {
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); err != unix.EINTR {
			break
		}
	}
	errno := unix.EIO
	errors.As(err, &errno)
	tell(caller, step, int(errno))
}

// start forks the child, which then waits at its exec for the first answer.
func (t *tracer) start(request *wire.Request, streams [3]int) (pid, outcome int, step wire.Step, err error) {
	// Orphans must stay descendants: Yama lets no one else's memory be read, and the last one ends the trace.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, 0, wire.StepFilter, err
	}
	// Go raised the limit on open files and keeps the old one to itself, but puts it back before any exec.
	_ = syscall.Exec("", nil, nil)

	dropPrivilege := mustDropPrivilege()
	child, err := prepare(request, streams, dropPrivilege, t.inherited.watched)
	if err == nil {
		pid, outcome, err = child.start()
	}
	if err != nil {
		return 0, 0, wire.StepFork, err
	}
	// The child keeps the caller's group and folder. The tracer leaves both, so that
	// a signal to the group spares it, and so that it pins no mount.
	_, _ = unix.Setsid()
	_ = unix.Chdir("/")
	t.recorder, t.guard = record.New(request.MaxPaths, dropPrivilege), guard.New(t.pauser != nil)
	t.recorder.Feed(t.feed)
	if request.Journal != "" {
		t.recorder.KeepJournal(request.Journal)
	}

	fds, err := wire.ReceiveFiles(outcome)
	if err != nil {
		return 0, 0, wire.StepFilter, err
	}
	if len(fds) == 0 {
		if step, errno := readFailure(outcome); errno != 0 {
			return 0, 0, step, errno
		}
		return 0, 0, wire.StepFilter, unix.EMFILE // sent, but there was no room to receive it
	}
	t.listener = calls.Listener(fds[0])
	t.listener.WakeInPlace()
	return pid, outcome, wire.Ready, nil
}

// mustDropPrivilege reports whether the filter needs no_new_privs, where that is not set already.
func mustDropPrivilege() bool {
	if set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set == 1 {
		return false
	}
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err != nil || sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) == 0
}

// serveFirstExec lets the command run, once the caller has the means to end it and its memory proves readable.
func (t *tracer) serveFirstExec(caller io.Writer, pid, outcome int) error {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	tell(caller, wire.Ready, pid, process, int(t.listener))
	if _, err := wire.ReceiveFiles(control); err != nil {
		return err
	}
	// A signal to the caller's group may end the child before it gets that far.
	either := []unix.PollFd{{Fd: int32(t.listener), Events: unix.POLLIN}, {Fd: int32(outcome), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(either, -1); err != unix.EINTR {
			break
		}
	}
	var access record.Access
	if either[0].Revents&unix.POLLIN == 0 || t.listener.Receive(&access.Notification) != nil {
		return nil
	}
	if err := access.Peek(access.Args[0], make([]byte, 1)); calls.Hidden(err) {
		return err
	}
	t.answer(&access)
	return nil
}

func (t *tracer) serve() {
	access := new(record.Access)
	for yielded := time.Now(); ; {
		// The runtime takes a goroutine that has not yielded for 10 ms off its processor, and then
		// polls every 20 µs for a while. That was a tenth of the tracer's work.
		if time.Since(yielded) > 4*time.Millisecond {
			runtime.Gosched()
			yielded = time.Now()
		}
		switch err := t.listener.Receive(&access.Notification); err {
		case nil:
			t.answer(access)
		case io.EOF:
			return
		default:
			unix.Exit(1) // the caller sees no report, and ends the command
		}
	}
}

// answer is all that happens while a call waits.
func (t *tracer) answer(access *record.Access) {
	n := &access.Notification
	var errno unix.Errno
	switch t.inherited.note(n); n.Call().Op {
	case calls.Pass:
		if t.pauser != nil {
			t.pauser.hold(n)
		}
	case calls.Sigaction:
		if !t.guard.Sigaction(n) {
			t.recorder.Gap(wire.GapSignals, procfs.Program(int(n.Thread)))
		}
	case calls.Ptrace:
		errno = t.guard.Ptrace(n)
	case calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg:
		t.guard.SocketCall(n)
		fallthrough
	default:
		if t.pauser != nil {
			t.pauser.hold(n)
		} else {
			t.recorder.Record(access)
		}
	}
	t.listener.Answer(n.ID, errno)
}

// reap waits for every descendant. It tells how the command ended, and when none is left.
func (t *tracer) reap(command int) (exited chan unix.WaitStatus, deserted chan struct{}) {
	exited, deserted = make(chan unix.WaitStatus, 1), make(chan struct{})
	go func() {
		defer close(deserted)
		for {
			var status unix.WaitStatus
			pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
			if err == unix.EINTR {
				continue
			} else if err != nil {
				return
			}
			t.guard.Event(pid, status)
			if pid == command && (status.Exited() || status.Signaled()) {
				exited <- status
				command = 0
			}
		}
	}()
	return exited, deserted
}

// survivors names the programs that still run when the grace is over.
func survivors(deserted chan struct{}) (programs []string) {
	// Finding none may only mean that the machine is busy, and the last is not reaped yet.
	for len(programs) == 0 {
		select {
		case <-deserted:
			return nil
		case <-time.After(grace):
		}
		for _, pid := range procfs.Descendants(os.Getpid()) {
			for _, tid := range procfs.Numbers(procfs.Path(pid, "task")) { // the first thread may have ended alone
				if program := procfs.Program(tid); program != "" {
					programs = append(programs, program)
					break
				}
			}
		}
	}
	return programs
}
