//go:build linux && (amd64 || arm64)

package trace

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/internal/effort"
)

func stormCalls() int {
	switch {
	case testing.Short():
		return 4000
	case effort.Deep():
		return 100_000
	}
	return 10_000
}

func TestStormInC(t *testing.T) {
	for _, where := range []string{"main", "fork", "old-thread", "new-thread"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			r := newSite(t, "").run(program(probe(t), "storm", where, fmt.Sprint(stormCalls())))
			if r.text != "0 wrong\n" {
				t.Error(r.text)
			}
			r.wantWhole()
		})
	}
}

func TestStormInShell(t *testing.T) {
	t.Parallel()
	r := newSite(t, "").run(program(tool(t, "dash"), "-c", fmt.Sprintf(`
		trap 'alarms=$((alarms+1))' ALRM
		(while kill -ALRM $$ && kill -CHLD $$; do sleep 0.001; done) & pest=$!
		i=0 wrong=0
		while [ $i -lt %d ]; do
			[ $((i%%100)) = 0 ] && { : & }
			[ -f file ] || wrong=$((wrong+1))
			i=$((i+1))
		done
		kill $pest
		[ $alarms -gt 0 ] && echo $wrong wrong`, stormCalls())))
	if r.text != "0 wrong\n" {
		t.Error(r.text)
	}
}

func TestStormOnSockets(t *testing.T) {
	if r := newSite(t, "").run(program(probe(t), "connect-storm", "0", fmt.Sprint(stormCalls()/10))); r.text != "0 wrong\n" {
		t.Error("not blocking:", r.text)
	}
	if runtime.GOARCH != "amd64" {
		return
	}
	if r := newSite(t, "").run(program(probe(t), "connect-storm", "1", fmt.Sprint(stormCalls()/10))); r.text != "0 wrong\n" {
		t.Error("blocking:", r.text)
	}
}

func TestFloodDoesNotStarve(t *testing.T) {
	period := "20" // microseconds
	if testing.Short() {
		period = "1000" // as fast, for an emulator
	}
	newSite(t, "").run(program(probe(t), "flood", period)).wantWhole()
}

func TestBlockingCallsAreStillInterrupted(t *testing.T) {
	for _, signal := range []unix.Signal{unix.SIGALRM, unix.SIGCHLD} {
		newSite(t, "").run(program(probe(t), "blocked", fmt.Sprint(int(signal)))).wantWhole()
	}
}

func TestJobControlWhileGuarded(t *testing.T) {
	newSite(t, "").run(program(probe(t), "stop")).wantWhole()
}

func TestGuardGivesWay(t *testing.T) {
	s := newSite(t, "")
	if out, err := s.untraced(program(probe(t), "debug")).CombinedOutput(); err != nil {
		t.Skipf("ptrace fails untraced: %s", out)
	}
	s.run(program(probe(t), "debug")).wantWhole()
}

func TestDebuggers(t *testing.T) {
	works := func(t *testing.T, setup, want string, args ...string) *run {
		t.Parallel()
		s := newSite(t, setup)
		// Through a shell, whose forks the guard holds.
		c := program(append([]string{"/bin/sh", "-c", `trap : USR1; "$@"; :`, "sh"}, args...)...)
		if out, _ := s.untraced(c).CombinedOutput(); !strings.Contains(string(out), want) {
			t.Skipf("fails untraced: %s", out)
		}
		r := s.run(c)
		if !strings.Contains(r.text, want) {
			t.Errorf("no %q in %s", want, r.text)
		}
		return r
	}
	t.Run("gdb", func(t *testing.T) {
		works(t, "", "exited normally", tool(t, "gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "break main", "-ex", "run", "-ex", "continue", "--args", probe(t), "euid")
	})
	t.Run("strace", func(t *testing.T) {
		r := works(t, "", `"file", O_RDONLY) = 3`, tool(t, "strace"), "-f", "-a0", tool(t, "dash"), "-c", "cat file; :")
		r.wantUses(uses{"file": "read"})
		if len(r.report.Gaps) == 0 || !strings.Contains(fmt.Sprint(r.report.Gaps), "signals may have") {
			t.Errorf("gaps %v", r.report.Gaps)
		}
	})
	t.Run("LeakSanitizer", func(t *testing.T) {
		tool(t, "cc")
		works(t, `cat >leak.c <<-END
			#include <signal.h>
			#include <stdlib.h>
			int main(void) { sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit}, 0); for (int i = 0; i < 9; i++) malloc(9); }
			END
			cc -w -fsanitize=leak -o leak leak.c || :`, "detected memory leaks", "./leak")
	})
}

func init() {
	roles["busy"] = func([]string) {
		go func() {
			for {
				runtime.GC()
			}
		}()
		for range 5000 {
			must(os.Stat("file"))
		}
		fmt.Println("done")
	}
}

// Go preempts with signals, and its handlers restart.
func TestGoProgram(t *testing.T) {
	r := newSite(t, "").run(inRole("busy"))
	r.wantUses(uses{"file": "statted -*"})
	if r.text != "done\n" {
		t.Error(r.text)
	}
}
