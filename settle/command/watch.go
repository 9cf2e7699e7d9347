package command

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/watched"
)

// WatchHooks hear what [Watch] does. Any may be nil. They are called one at a time.
type WatchHooks struct {
	// Run calls the session's Run, and may report on it. It must not close the session.
	Run func(context.Context, *Session) error
	// Ended follows a run that was not cut short. The error is from Run, or says why that was not called.
	Ended func(error)
	// Changed comes before each run but the first, when the last one is over.
	Changed func(Trigger)
}

// Trigger is why a command is run again.
type Trigger struct {
	// Changes is sorted, and has paths from the root for what lies in it.
	Changes []settle.Change
	// Interrupted says that the last run had to be stopped.
	Interrupted bool
	// MaybeOwn says that no trace shows who made the changes, and it may have been the command.
	MaybeOwn bool
}

// Watch runs or replays a command, and again whenever something that it depends on has
// other content. It first ends the last run, and whatever that left running. A failing run
// is followed like any other. Times do not count, and nor does what the command writes.
//
// It returns when ctx is done, with its error, or when Command.ForwardSignals has let
// a signal stop it, with that signal. Only a first session that cannot be opened fails it.
func Watch(ctx context.Context, command Command, hooks WatchHooks) (os.Signal, error) {
	switch {
	case command.perFile():
		return nil, errors.New("command: Watch does not take Each")
	case command.KeyStdin:
		return nil, errors.New("--stdin cannot be used to watch: standard input can be read only once")
	}
	session, err := Open(ctx, command)
	if err != nil {
		return nil, err
	}
	w := &watched.Watch{Supervisor: session.supervisor, Options: session.command.Cache.Settle}
	if w.Index, err = settle.Open(session.root.given, w.Options); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	defer w.Close()

	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	w.Supervisor.Serial(stopWaiting)
	hooks = hooks.withDefaults()
	run := func(inputs *watched.Inputs) error {
		if err != nil { // no new session could be opened, so the old one only says what to wait for
			return err
		}
		session.supervisor, session.watched = w.Supervisor, inputs
		return errors.Join(hooks.Run(ctx, session), session.Close())
	}
	for {
		trigger := w.Round(waiting, session.asWatched(), run, hooks.Ended)
		w.Supervisor.EndLeftovers(watched.StopGrace)
		if w.Supervisor.Resume(); w.Supervisor.Signal() != nil || ctx.Err() != nil {
			return w.Supervisor.Signal(), ctx.Err()
		}
		hooks.Changed(Trigger(trigger))
		var next *Session // each run has its own, since the executable and the terminal may change
		if next, err = Open(ctx, command); err == nil {
			session = next
		}
	}
}

func (h WatchHooks) withDefaults() WatchHooks {
	if h.Run == nil {
		h.Run = func(ctx context.Context, s *Session) (err error) {
			for _, err = range s.Run(ctx) {
			}
			return err
		}
	}
	if h.Ended == nil {
		h.Ended = func(error) {}
	}
	if h.Changed == nil {
		h.Changed = func(Trigger) {}
	}
	return h
}

func (s *Session) asWatched() watched.Command {
	j := s.job("")
	c := watched.Command{
		Root: filepath.ToSlash(s.root.resolved()),
		Name: j.Args[0], Executable: s.tool.path, SearchPath: s.environment.Path,
		Cached: s.caching(), HasDepfile: j.Depfile != "", Declared: j.declaredInputs(), Whole: j.treeAndSpared(),
		Outputs: glob.NewSet(slices.Concat(j.outputs().Globs, j.outputs().Except)), Unstored: j.unstored(),
		IsStream: s.screen.isRedirectedTo,
		Cleans:   func(path string) bool { return j.Clean && s.tree != nil && s.tree.Knows(path) },
	}
	if s.tracing != nil {
		c.Places = s.tracing.places()
	}
	return c
}
