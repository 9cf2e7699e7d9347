//go:build unix

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/trace"
)

// killChildren reports whether a process had any. Those of a settle that traces are its tracers.
func killChildren(parent int) (killed bool) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	// All are listed first, since a settle whose tracer dies at its start goes on to run the command itself.
	var children []byte
	for _, list := range lists {
		more, _ := os.ReadFile(list)
		children = append(children, more...)
	}
	for child := range strings.FieldsSeq(string(children)) {
		pid, err := strconv.Atoi(child)
		killed = err == nil && syscall.Kill(pid, syscall.SIGKILL) == nil || killed
	}
	return killed
}

// The last source is the last that build reads, so a partial trace would lack it.
func TestTracerKilled(t *testing.T) {
	if err := trace.Available(); err != nil {
		t.Skip(err)
	}
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	w := newWorld(t, "")
	args, window := []string{"run", "-o", "out", "--", "build"}, 20*time.Millisecond
	for round, kills := 1, 0; kills < rounds(12, 300); round++ {
		w.check(w.write(sourceCount-1, 2*round))
		cmd := w.command(w.tree, withFlag(withFlag(args, "--cache-failures"), "--cache-stats")...)
		var stdout, stderr strings.Builder
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		run := w.start(cmd)
		w.pause(window)
		killed := killChildren(cmd.Process.Pid)
		switch err := run.wait(); {
		case err == nil: // too early or too late to matter
			w.expect(args, stdout.String())
			window = run.took
		case !killed || strings.Contains(stderr.String(), "writes=1") || !strings.Contains(stderr.String(), "tracer"):
			t.Fatalf("%v: %s", err, &stderr)
		default:
			kills++
		}
		w.forgetMemos() // a tracer that died at its start turns tracing off for a while
		w.check(w.write(sourceCount-1, 2*round+round%2))
		w.expectHealthy(args)
	}
}
