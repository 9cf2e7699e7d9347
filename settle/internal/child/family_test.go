//go:build linux

package child

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

func inBothModes(t *testing.T, script string, test func(*testing.T, Command)) {
	for name, traced := range map[string]bool{"untraced": false, "traced": true} {
		t.Run(name, func(t *testing.T) {
			test(t, Command{Dir: t.TempDir(), Path: "/bin/sh", Args: []string{"sh", "-c", script}, Stdout: io.Discard, Stderr: io.Discard, Trace: traced})
		})
	}
}

func TestASignalReachesAnOrphanAndIsWaitedFor(t *testing.T) {
	t.Parallel()
	const worker = `trap 'exec >/dev/null 2>&1; sleep 0.3; touch ended; exit' TERM; echo; for i in $(seq 100); do sleep 0.05; done`
	inBothModes(t, "( ("+worker+") & ); sleep 5", func(t *testing.T, c Command) {
		s := new(Supervisor)
		c.Stdout = onOutput(s.Cancel)
		exit, err := s.Run(c)
		if _, missing := os.Stat(filepath.Join(c.Dir, "ended")); err != nil || !exit.Killed || missing != nil {
			t.Errorf("exit %+v, %v, %v", exit, err, missing)
		}
	})
}

func TestMergedStreamsKeepTheirOrder(t *testing.T) {
	inBothModes(t, "for i in $(seq 200); do echo a; echo b >&2; done", func(t *testing.T, c Command) {
		var got strings.Builder
		c.Stdout, c.Merged = &got, true
		if _, err := new(Supervisor).Run(c); err != nil || got.String() != strings.Repeat("a\nb\n", 200) {
			t.Errorf("%q, %v", &got, err)
		}
	})
}

func TestTerminal(t *testing.T) {
	for _, test := range []struct {
		script, typed, output string
		interactive           bool
	}{
		{"stty size <&1", "", "20 70\n", false},
		{"echo; sleep 0.2", "ahead\n", "\n", false},
		{"echo; read x; echo $x", "no\n", "\nno\n", true},
		{"echo; cat", "\x04", "\n", true},
		{"stty -icanon -echo <&2; echo; head -c1 <&2", "q", "\nq", true},
		{"stty raw; kill $$", "", "", false},
	} {
		inBothModes(t, test.script, func(t *testing.T, c Command) {
			user, terminal, err := pty.Open()
			if err != nil {
				t.Skip(err)
			}
			defer user.Close()
			defer terminal.Close()
			pty.Setsize(user, &pty.Winsize{Rows: 20, Cols: 70})
			before, _ := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			var got strings.Builder
			typed := test.typed
			c.Stdout = io.MultiWriter(&got, onOutput(func() { user.WriteString(typed); typed = "" }))
			c.Stdin, c.Merged, c.Terminals = terminal, true, [3]*os.File{terminal, terminal, terminal}
			exit, err := new(Supervisor).Run(c)
			after, _ := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			if err != nil || got.String() != test.output || exit.Terminal.Interactive != test.interactive || *before != *after {
				t.Errorf("%s: exit %+v, %v, output %q, modes %v then %v", test.script, exit, err, &got, before, after)
			}
			if left, _ := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCINQ); !test.interactive && left != len(test.typed) {
				t.Errorf("%s: %d bytes are left for the shell", test.script, left)
			}
		})
	}
}
