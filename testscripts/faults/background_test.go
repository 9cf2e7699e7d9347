//go:build unix

package faults

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// patience is far more than any command here takes, even beside other work.
const patience = time.Minute

// background is a command in a process group of its own.
type background struct {
	*exec.Cmd
	w     *world
	ended chan struct{} // once its descendants have too
	err   error
	took  time.Duration
}

func (w *world) start(cmd *exec.Cmd) *background {
	// The children inherit this pipe, so it closes once they are dead too.
	dead, alive, err := os.Pipe()
	w.check(err)
	defer alive.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{alive}, &syscall.SysProcAttr{Setpgid: true}
	w.check(cmd.Start())
	b, began := &background{Cmd: cmd, w: w, ended: make(chan struct{})}, time.Now()
	go func() {
		defer close(b.ended)
		defer dead.Close()
		io.Copy(io.Discard, dead)
		b.err = cmd.Wait()
		b.took = time.Since(began)
	}()
	w.Cleanup(func() { b.end(syscall.SIGKILL) })
	return b
}

func (b *background) signalGroup(signal syscall.Signal) {
	select {
	case <-b.ended: // its number may be another's by now
	default:
		syscall.Kill(-b.Process.Pid, signal)
	}
}

func (b *background) wait() error {
	b.w.Helper()
	select {
	case <-b.ended:
	case <-time.After(patience):
		b.w.Fatalf("%q hangs", b.Args)
	}
	return b.err
}

func (b *background) end(signal syscall.Signal) error {
	b.signalGroup(signal)
	return b.wait()
}

// pause waits for a random share of longest.
func (w *world) pause(longest time.Duration) {
	time.Sleep(time.Duration(w.random.Float64() * float64(longest)))
}
