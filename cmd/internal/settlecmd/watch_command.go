package settlecmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/command"
)

// watchCommand carries out watch, when it is given a command.
func (a *app) watchCommand(cmd *cli.Command, f *runFlags, args []string) (err error) {
	if f.command.Args, err = commandAfterDash(cmd, args); err != nil {
		return err
	}
	if f.dryRun {
		return errors.New("--dry-run cannot be used to watch: use it with run")
	}
	return a.withCommand(cmd, f, func(cmd *cli.Command, f *runFlags, s settings, line command.Command) error {
		w := &watchReporter{app: a, flags: f, settings: s, said: map[string]bool{}}
		signal, err := command.Watch(cmd.Context, line, command.WatchHooks{Run: w.run, Ended: w.ended, Changed: w.changed})
		if signal == nil {
			return err
		}
		if signal == os.Interrupt {
			dieByInterrupt()
		}
		return exitStatus(128 + signal.(syscall.Signal))
	})
}

// watchReporter says how each run ended, and what set off the next.
type watchReporter struct {
	*app
	flags    *runFlags
	settings settings
	said     map[string]bool // a remark is made once, not at every run
	last     reporter
	advised  bool
}

func (w *watchReporter) run(ctx context.Context, session *command.Session) (err error) {
	w.last = reporter{runFlags: w.flags, session: session, requireCacheable: w.settings.Cache.RequireCacheable, said: w.said}
	w.last.code, err = w.last.run(ctx)
	w.printStats(w.settings, session.Cache().Stats())
	return err
}

func (w *watchReporter) ended(err error) {
	how := "done"
	switch {
	case err != nil:
		how = err.Error()
	case w.last.code != 0:
		how = fmt.Sprint("exit status ", w.last.code)
	case w.last.replayed > 0:
		how = "replayed"
	}
	if err != nil || !w.flags.quiet {
		w.say("%s; waiting for a change", how)
	}
}

func (w *watchReporter) changed(trigger command.Trigger) {
	if w.flags.quiet {
		return
	}
	action := "running again"
	if trigger.Interrupted {
		action = "restarting"
	}
	w.say("%s; %s", describeChanges(trigger.Changes), action)
	if trigger.MaybeOwn && !w.advised {
		w.advised = true
		w.say("the command is not traced, so if it writes %s itself, name that with -o", terminal.Printable(trigger.Changes[0].Path))
	}
}

func describeChanges(changes []settle.Change) string {
	const named = 3
	verbs := map[settle.Op]string{settle.Added: " was added", settle.Modified: " changed", settle.Removed: " was removed"}
	var parts []string
	for _, change := range changes[:min(named, len(changes))] {
		parts = append(parts, terminal.Printable(change.Path)+verbs[change.Op])
	}
	if len(changes) > named {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-named))
	}
	return strings.Join(parts, ", ")
}
