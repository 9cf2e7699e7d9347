//go:build unix

package faults

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// TestTerminate reads the first line while the command is still running, which
// shows that output is live. The shell's own child outlasts it, and holds the pipes.
func TestTerminate(t *testing.T) {
	w := newWorld(t, "")
	cmd := w.command(w.tree, "run", "--cache-failures", "--cache-stats", "--", "sh", "-c", "echo started; sleep 600; :")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	w.check(err)
	w.check(cmd.Start())
	defer syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	w.check(err)
	w.check(cmd.Process.Signal(syscall.SIGTERM))
	cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code != 128+int(syscall.SIGTERM) || !strings.Contains(stderr.String(), "writes=0") {
		t.Errorf("exit status %d, stderr %q", code, stderr.String())
	}
}

func TestOutputRedirectedIntoTheTree(t *testing.T) {
	w := newWorld(t, "")
	for _, want := range []string{"writes=1", "hits=1"} {
		log, err := os.Create(filepath.Join(w.tree, "log"))
		w.check(err)
		cmd := w.command(w.tree, "run", "--cache-stats", "--", "echo", "text")
		cmd.Stdout, cmd.Stderr = log, log
		w.check(cmd.Run())
		log.Close()
		if got := w.read(w.tree, "log")["/log"]; !strings.HasPrefix(got, "text\n") || !strings.Contains(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestLargeOutputsAreStreamed(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("needs Linux's count of peak memory, and writes 200 MB")
	}
	const size = 64 << 20
	w := newWorld(t, "")
	peak := func(args ...string) int64 {
		cmd := w.command(w.tree, args...)
		cmd.Stdout = io.Discard
		w.check(cmd.Run())
		return int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
	}
	idle := peak("run", "--", "true")
	for _, run := range []string{"miss", "hit"} {
		if used := peak("run", "-o", "out", "--", "sh", "-c", "head -c 64M /dev/zero | tee out") - idle; used > size/2 {
			t.Errorf("a %s of %d MiB took %d MiB more memory", run, size>>20, used>>20)
		}
		w.check(os.Remove(filepath.Join(w.tree, "out")))
	}
}
