package settlecmd

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle/command"
)

// savings counts what replays have spared.
type savings struct {
	jobs, replayed, unshown int
	saved                   time.Duration
}

func (s *savings) add(outcome *command.Outcome) {
	if s.jobs++; outcome.Replayed {
		s.replayed++
		s.saved += outcome.Duration
	}
	if outcome.Unshown {
		s.unshown++
	}
}

// showSavings makes a hit visible to a person. A pipe gets the command's bytes alone.
func (a *app) showSavings(f *runFlags, s savings) {
	if s.replayed == 0 || f.quiet {
		return
	}
	text := "settle: replayed"
	if len(f.command.Each) > 0 {
		text += fmt.Sprintf(" %d of %d", s.replayed, s.jobs)
	}
	if s.saved > 0 {
		text += ", saved " + terminal.Duration(s.saved)
	}
	if s.unshown > 0 {
		text += fmt.Sprintf("; %d had a batch that printed something, which --force shows again", s.unshown)
	}
	terminal.Aside(a.stderr, text)
}

// nestedEnviron is the command's environment, with what a settle that it starts must know.
func nestedEnviron(line *command.Command) []string {
	environ := os.Environ()
	if line.Cache.Settle.NoState {
		environ = append(environ, "SETTLE_CACHE=false")
	}
	if line.Cache.Force {
		environ = append(environ, "SETTLE_FORCE=true")
	}
	return environ
}

// assignmentHint is for a command that starts as only a shell's can.
func (a *app) assignmentHint(name string) {
	if variable, _, assigns := strings.Cut(name, "="); assigns && variable != "" && !strings.ContainsAny(variable, `/\.- `) {
		a.say("to set %s, put the assignment before settle, or write env after --", variable)
	}
}
