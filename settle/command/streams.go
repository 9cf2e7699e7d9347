package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/tty"
)

// What a result asks about when it holds only for streams like these. No real variable has such a name.
const (
	terminalVariable = "(the terminal)"
	sizeVariable     = "(the terminal's size)"
	mergedVariable   = "(whether stdout and stderr go to one place)"
	ownedVariable    = "(whether there is a terminal to open)"
)

func isAboutStreams(variable string) bool { return strings.HasPrefix(variable, "(") }

// layout is what a command can tell about its three streams.
type layout struct {
	stdin     child.StdinKind
	seen      time.Time // when stdin was so
	terminals [3]*os.File
	merged    bool
	files     [2]*os.File // those of stdout and stderr that are regular files
	// make -j gives its stdin to whichever job finds it free, and an empty pipe to the rest. Chance should not decide a hit.
	underMake bool
	// terminal names the streams that are terminals, and size measures them.
	terminal, size string
}

func layoutOf(c *Command) (l layout) {
	parallel := false
	if c.Stdin != nil && !c.KeyStdin {
		l.stdin, l.seen = child.KindOf(c.Stdin), time.Now()
		for _, pair := range c.Environ {
			if flags, found := strings.CutPrefix(pair, "MAKEFLAGS="); found {
				l.underMake, parallel = true, strings.Contains(flags, " -j")
			}
		}
	}
	stdout, _ := c.Stdout.(*os.File)
	stderr, _ := c.Stderr.(*os.File)
	l.merged = child.AreOnePlace(stdout, stderr)
	if c.perFile() { // they run side by side, and their output waits for its turn
		return l
	}
	if l.stdin == child.Keyboard {
		l.terminals[0] = c.Stdin
	}
	if l.stdin == child.Keyboard || l.stdin == child.Drained && parallel && hasTerminal() {
		l.terminal = "stdin "
	}
	for i, file := range []*os.File{stdout, stderr} {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			l.files[i] = file
		}
		if tty.Is(file) {
			columns, rows, _ := term.GetSize(int(file.Fd()))
			l.terminals[1+i] = file
			l.terminal += [...]string{"stdout ", "stderr "}[i]
			l.size += fmt.Sprintf("%dx%d ", columns, rows)
		}
	}
	return l
}

func hasTerminal() bool {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	terminal.Close()
	return err == nil
}

func (l *layout) isPiped() bool     { return l.offersStdin() || l.stdin == child.Drained }
func (l *layout) offersStdin() bool { return l.stdin == child.Silent || l.stdin == child.Waiting }

// key keeps a terminal from getting what was recorded without one. A pure result
// is meant to travel, as from a CI job to a laptop, so there it may.
func (l *layout) key(pure bool) (parts []cache.KeyPart) {
	if l.terminal != "" && !pure {
		parts = append(parts, cache.Setting("use of a terminal", l.terminal))
	}
	// A search tool reads a pipe, however empty, and otherwise goes through the tree.
	if l.isPiped() && !pure && !l.underMake {
		parts = append(parts, cache.Setting("use of a pipe for standard input", "true"))
	}
	if l.stdin == child.Waiting {
		parts = append(parts, cache.Setting("unread data on standard input", "true"))
	}
	return parts
}

func (l *layout) lookup(name string) (value string, found bool) {
	switch name {
	case terminalVariable:
		return l.terminal, true
	case sizeVariable:
		return l.size, true
	case mergedVariable:
		return fmt.Sprint(l.merged), true
	case ownedVariable:
		return fmt.Sprint(hasTerminal()), true
	}
	return "", false
}

// readsOwnOutput finds an argument that leads the command to the file that its output goes to.
// cat and grep pass over that file, but only if they write to it themselves.
func (s *Session) readsOwnOutput() *Obstacle {
	c, output := &s.command, s.layout.files[0]
	written, err := output.Stat()
	if err != nil {
		return nil
	}
	walks := known.IsWalker(filepath.Base(c.Args[0]))
	for _, arg := range c.Args[1:] {
		named, err := os.Stat(s.root.abs(arg))
		if err != nil || arg == "" {
			continue
		}
		if os.SameFile(named, written) || walks && named.IsDir() && fspath.Within(fspath.Real(s.root.abs(arg)), child.NameOf(output)) {
			return &Obstacle{"the command may read the file that its output goes to", "send the output elsewhere"}
		}
	}
	return nil
}

// askAboutStreams says which streams the result holds for, or what keeps it from holding for any.
func (e *execution) askAboutStreams() error {
	l, wrote := &e.session.layout, e.wrote[0] || e.wrote[1]
	switch {
	case e.exit.Stdin.Read:
		return &Obstacle{"the command read standard input", stdinAdvice}
	case e.exit.Terminal.Interactive:
		return &Obstacle{"the terminal was used for input while the command ran", "pipe the answers in, and add --stdin"}
	case e.exit.Terminal.Resized && wrote:
		return errors.New("the terminal was resized while the command ran")
	}
	if l.terminal != "" && e.Pure {
		e.task.LookupEnv(terminalVariable)
	}
	if l.size != "" && wrote {
		e.task.LookupEnv(sizeVariable)
	}
	// Merged, the two cannot be parted again. Apart, their order is not known.
	if l.merged && wrote || e.wrote[0] && e.wrote[1] {
		e.task.LookupEnv(mergedVariable)
	}
	e.value.stdinEnded, e.value.stdinIgnored = e.exit.Stdin.Ended, l.offersStdin() && !e.exit.Stdin.Ended
	return nil
}

const stdinAdvice = "add <" + os.DevNull + ", or --stdin to read and key it"

// awaitStdin waits for a silent pipe to end empty, if the stored run may have counted
// on that. Giving up costs one run, whose result needs no wait if the pipe stays open.
func (s *Session) awaitStdin(stored result) error {
	if s.layout.stdin != child.Silent || stored.stdinIgnored {
		return nil
	}
	patience := time.Second
	if stored.stdinEnded { // it did so within that run's time
		patience += 2 * stored.took
	}
	if child.AwaitPipe(s.command.Stdin, patience-time.Since(s.layout.seen)) != child.Drained {
		return errors.New("standard input was empty in the stored run")
	}
	return nil
}
