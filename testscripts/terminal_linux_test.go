package testscripts

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace"
)

// sitting is a person at an interactive shell, on a pseudo-terminal.
type sitting struct {
	*testing.T
	dir      string // holds the root
	keyboard *os.File

	mu     sync.Mutex
	unread bytes.Buffer
}

const (
	prompt = "ready> "
	// runJob runs the script that a test was given. A script waits with untilTold, and the test answers with tell.
	runJob    = "settle run --exclude ../told -- sh ../job\n"
	untilTold = "\necho started; until [ -e ../told ]; do sleep 0.02; done\n"
)

// atTerminal runs a test with and without tracing.
func atTerminal(t *testing.T, job string, test func(*sitting)) {
	// In a script's background, the shell would inherit Ctrl-C as ignored. A signal that is caught is reset for it.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	t.Parallel()
	for _, traced := range []bool{false, true} {
		t.Run(fmt.Sprint("traced=", traced), func(t *testing.T) {
			if err := trace.Available(); traced && err != nil {
				t.Skip(err)
			}
			s := &sitting{T: t, dir: t.TempDir()}
			root := filepath.Join(s.dir, "root")
			s.must(errors.Join(os.Mkdir(root, 0o777), os.WriteFile(root+"/in", nil, 0o666), os.WriteFile(s.dir+"/job", []byte(job), 0o666)))
			shell := exec.Command("sh", "-i") // dash leaves the modes as a job left them
			shell.Dir, shell.Env = root, append(os.Environ(), "PS1="+prompt, "ENV=", "TERM=xterm", "NO_COLOR=", "SETTLE_DIR=", fmt.Sprint("SETTLE_TRACE=", traced))
			shell.Env = slices.DeleteFunc(shell.Env, func(pair string) bool { return strings.HasPrefix(pair, "_=") }) // or dash exports each line's last word
			var err error
			if s.keyboard, err = pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
				t.Skip(err)
			}
			defer func() {
				s.tell() // or a job could outlive a failed test
				s.keyboard.Close()
				shell.Process.Kill()
				shell.Wait()
			}()
			go s.watchScreen()
			s.see(prompt)
			test(s)
		})
	}
}

func (s *sitting) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sitting) watchScreen() {
	for buffer := make([]byte, 4096); ; {
		count, err := s.keyboard.Read(buffer)
		if err != nil {
			return
		}
		s.mu.Lock()
		s.unread.Write(buffer[:count])
		s.mu.Unlock()
	}
}

func (s *sitting) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		s.mu.Lock()
		done, screen := holds(), s.unread.String()
		s.mu.Unlock()
		if done {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s; the screen has %q", what, screen)
		}
	}
}

// see waits for some text, and returns what came since the last that was seen.
func (s *sitting) see(text string) (before string) {
	s.Helper()
	s.await(text, func() (found bool) {
		if before, _, found = strings.Cut(s.unread.String(), text); found {
			s.unread.Next(len(before) + len(text))
		}
		return found
	})
	return before
}

// expect matches all that comes before the next prompt.
func (s *sitting) expect(pattern string) {
	s.Helper()
	if got := strings.ReplaceAll(s.see(prompt), "\r", ""); !regexp.MustCompile(pattern).MatchString(got) {
		s.Fatalf("the screen has %q, want %q", got, pattern)
	}
}

func (s *sitting) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	s.must(err)
}

// enter types a line, and passes over its echo.
func (s *sitting) enter(line string) {
	s.Helper()
	s.press(line)
	s.see("\n")
}

func (s *sitting) tell() { s.must(os.WriteFile(s.dir+"/told", nil, 0o666)) }

func (s *sitting) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(s.keyboard.Fd()), unix.TCGETS)
	s.must(err)
	return *modes
}

func (s *sitting) isEchoOff() bool { return s.modes().Lflag&unix.ECHO == 0 }

func (s *sitting) expectModes(want unix.Termios) {
	s.Helper()
	if got := s.modes(); got != want {
		s.Fatalf("the modes are %+v, want %+v", got, want)
	}
}

func TestTerminalCtrlCWaitsForTheCommandAndStoresNothing(t *testing.T) {
	atTerminal(t, "trap 'echo cleaning' INT"+untilTold+"echo finished", func(s *sitting) {
		s.enter(runJob)
		s.see("started")
		s.press("\x03")
		s.see("cleaning")
		s.tell()
		s.expect(`^\nfinished\n$`)
		s.enter(runJob)
		s.expect(`^started\nfinished\n$`)
	})
}

func TestTerminalCtrlCEndsTheShellsLoop(t *testing.T) {
	atTerminal(t, untilTold, func(s *sitting) {
		s.enter("for i in 1 2; do " + strings.TrimSpace(runJob) + "; touch ../told; done\n")
		s.see("started")
		s.press("\x03")
		s.expect(`^\s*(\^C)?\s*$`)
		s.enter("echo $?\n")
		s.expect(`^130\n$`)
	})
}

func TestTerminalCtrlZLendsItToTheShellUntilFg(t *testing.T) {
	atTerminal(t, "stty -echo <&2"+untilTold+"stty echo <&2; echo finished", func(s *sitting) {
		usual := s.modes()
		s.enter(runJob)
		s.see("started")
		for range 2 {
			s.await("the command's modes", s.isEchoOff)
			s.press("\x1a")
			s.expect("Stopped")
			s.expectModes(usual)
			s.enter("fg\n")
		}
		s.await("the command's modes", s.isEchoOff)
		s.tell()
		s.expect("finished")
		s.expectModes(usual)
	})
}

func TestTerminalResizeReachesTheCommand(t *testing.T) {
	atTerminal(t, "stty size <&1; trap 'stty size <&1' WINCH"+untilTold, func(s *sitting) {
		s.enter(runJob)
		s.see("24 80\r\nstarted")
		s.must(pty.Setsize(s.keyboard, &pty.Winsize{Rows: 30, Cols: 100}))
		s.see("30 100")
		s.tell()
		s.expect("not cached: the terminal was resized")
	})
}

func TestTerminalIsPutBack(t *testing.T) {
	for name, test := range map[string]struct{ job, keys string }{
		"after an exit":           {"stty -echo -icanon <&2" + untilTold, ""},
		"after a crash":           {"stty -echo raw" + untilTold + "kill -KILL $$", ""},
		"after Ctrl-C":            {"stty -echo -icanon" + untilTold, "\x03"},
		"after Ctrl-C in a pager": {"stty -echo -icanon <&2" + untilTold, "\x03"},
	} {
		t.Run(name, func(t *testing.T) {
			atTerminal(t, test.job, func(s *sitting) {
				usual := s.modes()
				s.enter(runJob)
				s.see("started")
				s.await("the command's modes", s.isEchoOff)
				if s.press(test.keys); test.keys == "" {
					s.tell()
				}
				s.see(prompt)
				s.expectModes(usual)
			})
		})
	}
}

func TestTerminalShowsAHit(t *testing.T) {
	atTerminal(t, "sleep 0.01; echo made", func(s *sitting) {
		const saved = `settle: replayed, saved [\d.]+ m?s`
		for _, test := range []struct{ line, miss, hit string }{
			{"settle run -- sh ../job", "made\n", "made\n\x1b\\[2m" + saved + "\x1b\\[0m\n"},
			{"NO_COLOR=1 settle run -- sh ../job a", "made\n", "made\n" + saved + "\n"},
			{"settle run -q -- sh ../job b", "made\n", "made\n"},
			{"settle run -- sh ../job c 2>&1 | cat", "made\n", "made\n"},
			{"NO_COLOR=1 settle each in -i {} -- true {}+", "", "settle: replayed 1 of 1\n"},
			{"NO_COLOR=1 settle each in -i {} -- echo {}+", "in\n", "settle: replayed 1 of 1; 1 had a batch that printed something, which --force shows again\n"},
		} {
			for _, want := range []string{test.miss, test.hit} {
				s.enter(test.line + "\n")
				s.expect("^" + want + "$")
			}
		}
		s.enter("NO_COLOR=1 settle each in --force -i {} -- echo {}+\n")
		s.expect("^in\n$")
	})
}
