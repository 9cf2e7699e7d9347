package command

import (
	"io"
	"time"

	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/spool"
	"github.com/fsclock/fsclock/settle/internal/transcript"
	"github.com/fsclock/fsclock/settle/internal/witness"
)

// run starts the command on its streams, and waits for it.
func (e *execution) run() {
	s := e.session
	s.screen.goLive()
	command := child.Command{Dir: s.root.given, Path: e.path, Args: e.args(), Env: s.environment.Passed}
	if e.capture != nil {
		command.Env = s.environment.Calling(e.capture.Claim())
	}
	if command.Trace = e.traced() && e.obstacle == nil; command.Trace {
		command.Journal, command.Unwatched = e.capture.Journal(), s.environment.Jobserver().Descriptors
	}
	command.Merged, command.Terminals, command.Offer = s.layout.merged, s.layout.terminals, s.layout.offersStdin() && s.caching()
	command.Files, command.Direct = s.layout.files, !s.caching()
	if s.stdin != nil {
		command.Stdin = s.stdin()
	}
	switch {
	case !e.showsLive():
		command.Stdout, command.Stderr = transcript.Record(e.value.spooled)
	case s.caching() && e.batch == nil:
		stdout, stderr := transcript.Record(whileOnDisk{e.value.spooled})
		command.Stdout, command.Stderr = io.MultiWriter(s.screen.stdout(), stdout), io.MultiWriter(s.screen.stderr(), stderr)
	default:
		command.Stdout, command.Stderr = s.screen.stdout(), s.screen.stderr()
	}
	command.Stdout, command.Stderr = noting{command.Stdout, &e.wrote[0]}, noting{command.Stderr, &e.wrote[1]}
	if e.started = true; s.watched != nil {
		command.Feed = s.watched.Starting()
	} else if task := backstage.OfTask(e.task); command.Trace && task.IsNew() && !s.tracing.readAhead.Swap(true) {
		var stop func()
		command.Feed, stop = witness.ReadAhead(task.Asker(), s.tracing.places())
		defer stop()
	}
	began := time.Now()
	e.exit, e.err = s.supervisor.Run(command)
	e.value.took = time.Since(began).Round(time.Millisecond)
}

// noting notes that a stream was used.
type noting struct {
	io.Writer
	used *bool
}

func (n noting) Write(data []byte) (int, error) {
	*n.used = true
	return n.Writer.Write(data)
}

// whileOnDisk stops recording what has been shown anyway, rather than fill the memory.
type whileOnDisk struct{ *spool.Spool }

func (w whileOnDisk) Write(data []byte) (int, error) {
	if w.Err() != nil {
		return len(data), nil
	}
	return w.Spool.Write(data)
}
