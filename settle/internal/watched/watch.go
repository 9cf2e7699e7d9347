// Package watched owns what a watched command depends on, from its trace, its stored
// result or its declarations, and decides when it must be stopped or run again.
package watched

import (
	"context"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/witness"
)

// StopGrace is how long a command has to end, once it is asked to, before it is killed.
const StopGrace = 5 * time.Second

// Watch is what lasts from one run to the next.
type Watch struct {
	Supervisor *child.Supervisor
	Index      *settle.Index
	Options    settle.Options // the index's

	lives map[string]*settle.Live // by the spelling of their selections
	guess guess
}

// Command is what is known of a run before it starts.
type Command struct {
	Root                         string // with "/" and no symlink
	Name, Executable, SearchPath string
	// Places is nil unless commands are traced. Even then, one that is not Cached has no trace.
	Places             *witness.Places
	Cached, HasDepfile bool
	// Declared is what -i selects, and Whole what counts without it.
	Declared, Whole []settle.Selection
	// Outputs holds what it is declared to write, and Unstored the part of that which is no input either.
	Outputs, Unstored glob.Set
	IsStream          func(absolute string) bool
	// Cleans reports whether --clean may remove a path.
	Cleans func(path string) bool
}

// Trigger is command.Trigger.
type Trigger struct {
	Changes               []settle.Change
	Interrupted, MaybeOwn bool
}

// Close gives the watches back.
func (w *Watch) Close() {
	for _, live := range w.lives {
		live.Close()
	}
	w.Index.Save() // an index that is not saved costs only reads
}

// Round calls run, and then report unless that was cut short. It returns once
// the run is over and something has changed, or waiting is done.
func (w *Watch) Round(waiting context.Context, c Command, run func(*Inputs) error, report func(error)) Trigger {
	inputs := w.newInputs(waiting, c)
	defer inputs.close()
	running, ended := context.WithCancel(waiting)
	defer ended()
	done := make(chan error, 1)
	go func() {
		defer ended()
		done <- run(inputs)
	}()

	select {
	case <-inputs.started: // a replay is not worth stopping, and no feed tells what it restores
		trigger := inputs.await(running)
		if trigger.MaybeOwn {
			pause(running, w.guess.patience(trigger.Changes, time.Since(inputs.began)))
		}
		if running.Err() == nil {
			w.Supervisor.Cancel()
			w.outwait(done)
			w.guess.interrupted()
			trigger.Interrupted = true
			return trigger
		}
	case <-running.Done():
	}
	err := w.outwait(done)
	if waiting.Err() != nil {
		return Trigger{}
	}
	inputs.conclude()
	report(err)
	trigger := inputs.await(waiting)
	if !trigger.MaybeOwn {
		w.guess.edited(trigger.Changes)
	}
	return trigger
}

// outwait waits for a run that has ended or been asked to.
func (w *Watch) outwait(done <-chan error) error {
	defer time.AfterFunc(StopGrace, w.Supervisor.Kill).Stop()
	return <-done
}
