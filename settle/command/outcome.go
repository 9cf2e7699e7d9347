package command

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/witness"
	"github.com/fsclock/fsclock/settle/store"
)

// Outcome is what came of the command, for one file of Each or else as a whole.
type Outcome struct {
	File     string
	ExitCode int
	// Replayed says that a stored result stood in for the command, or in a Plan that one would.
	Replayed bool
	Remote   bool          // the result was fetched from the remote
	Created  time.Time     // when the command ran
	Duration time.Duration // how long it took then

	// Unshown says that a replayed file's batch had printed something, which is not shown again.
	Unshown bool
	// Restored and Removed count what a replay did among the outputs.
	Restored, Removed int
	// Traced says that the result depends on what the command was seen to do.
	Traced bool
	// BuiltOn names a file that lay among the outputs, and on which the run may
	// have built. Such a result counts its inputs' times, and is not shared.
	BuiltOn string
	// TiedToRoot says that the outputs or streams hold the root's path, so the result holds only there.
	TiedToRoot bool

	// NotStored says why the result of a command that ran was not kept.
	NotStored *cache.Reason
	// Obstacle is set as well if the result deserved keeping. Its Cause is empty if
	// the store was at fault, of which Options.Warn has been told.
	Obstacle *Obstacle
	// Verification is set under cache.Options.Verify, if there was a result to compare with.
	Verification *Verification

	result  cache.Result[result]
	session *Session
}

// Reasons says why the command ran.
func (o *Outcome) Reasons() []cache.Reason {
	return o.session.batches.explain(o.session.command.related(o.result.Reasons()))
}

// related drops a comparison with the nearest stored result if that is another command's. It
// is the same command's if no argument differs, or only one, and that is an option or a setting.
func (c *Command) related(reasons []cache.Reason) []cache.Reason {
	differing := 0
	for _, reason := range reasons {
		if reason.Cause != cache.ArgumentChanged {
			continue
		}
		i, _ := strconv.Atoi(reason.Name)
		if differing++; differing > 1 || i == 0 || i >= len(c.Args) || !isOption(c.Args[i]) {
			return []cache.Reason{{Cause: cache.New}}
		}
	}
	return reasons
}

func isOption(arg string) bool {
	name, _, assigns := strings.Cut(arg, "=")
	return strings.HasPrefix(arg, "-") || assigns && !strings.ContainsAny(name, " /")
}

// Input is one thing that a result depends on.
type Input struct {
	// By says what counts of it, such as "bytes", "names" or "absence".
	By string `json:"by"`
	// Name is a path, some globs, a program or a variable.
	Name string `json:"name"`
}

// Inputs lists what the result depends on, beyond the command line, the executable and the keyed variables.
func (o *Outcome) Inputs() (inputs []Input) {
	for _, q := range o.result.Questions() {
		if strings.HasPrefix(q.Name, sharedPrefix) {
			inputs = append(inputs, Input{"batch", "all else that it read"})
		} else if q.Kind != cache.AskVariable || q.Name != rootVariable { // TiedToRoot says it better
			by, name, _ := strings.Cut(q.String(), " ")
			inputs = append(inputs, Input{by, name})
		}
	}
	return inputs
}

// Outputs lists the paths at which the result leaves something.
func (o *Outcome) Outputs() (paths []string) {
	if d := o.result.Value.details; d != nil {
		for _, file := range d.outputs.After {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// Key names the stored result, as for Cache.Pin.
func (o *Outcome) Key() store.Key { return o.result.Key() }

// Obstacle is what keeps a result from being stored.
type Obstacle struct{ Cause, Advice string }

func (o *Obstacle) Error() string {
	if o.Advice == "" {
		return o.Cause
	}
	return o.Cause + "; " + o.Advice
}

func obstacleOf(err error) *Obstacle {
	if obstacle, ok := errors.AsType[*Obstacle](err); ok {
		return obstacle
	}
	return &Obstacle{Cause: err.Error()}
}

// StartError is a failure to find or to start a command.
type StartError struct {
	Err      error
	ExitCode int // as a shell gives: 126 or 127
}

func (e *StartError) Error() string { return e.Err.Error() }

func publicError(err error) error {
	if unstarted, ok := errors.AsType[*child.StartError](err); ok {
		return (*StartError)(unstarted)
	}
	return err
}

func (s *Session) outcomeOf(done cache.Result[result]) Outcome {
	outcome := Outcome{
		File:      done.Subject,
		ExitCode:  int(done.Value.code),
		Replayed:  done.Outcome != cache.Ran,
		Unshown:   done.Outcome != cache.Ran && done.Value.printed,
		Traced:    s.tracing != nil,
		Remote:    done.Remote,
		Created:   done.Created,
		Duration:  done.Value.took,
		NotStored: done.NotStored,
		result:    done,
		session:   s,
	}
	if d := done.Value.details; d != nil {
		outcome.Restored, outcome.Removed, outcome.BuiltOn, outcome.TiedToRoot = d.written, d.removed, d.outputs.BuiltOn, d.tied
	}
	return outcome
}

// conclude shows what has not been shown live, and says what came of one job.
func (s *Session) conclude(ctx context.Context, done cache.Result[result], err error) (Outcome, error) {
	outcome := s.outcomeOf(done)
	var d details
	if done.Value.details != nil {
		d = *done.Value.details
	}
	if s.watched != nil {
		s.watched.Seen, s.watched.Record = backstage.Seen(done), d.outputs
	}
	if d.spooled != nil {
		defer d.spooled.Discard()
	}
	if shownLive := d.execution != nil && s.command.showsLive(); err == nil && !shownLive {
		err = play(done.Value, d.spooled, s.screen.stdout(), s.screen.stderr())
	}
	if err != nil {
		return outcome, err
	}
	s.unmatched.add(d.unmatched)
	if !s.caching() {
		return outcome, nil
	}
	if s.hints.count(&done, d.execution); d.execution == nil {
		return outcome, nil
	}
	// Most first builds do this, to a cache of the compiler's. A hint names one that never stops.
	_, unsettled := errors.AsType[*witness.UnsettledError](d.execution.obstacle)
	expected := s.watched != nil && done.NotStored != nil && done.NotStored.Cause == cache.InputChanged // the watch says what changed
	if done.NotStored != nil && !expected && d.execution.deservesStoring() && (!unsettled || s.command.Cache.RequireCacheable) {
		outcome.Obstacle = d.execution.explain(done.NotStored)
	}
	doubted := s.command.Cache.Force
	if done.Previous != nil {
		outcome.Verification = s.verify(ctx, done)
		doubted = outcome.Verification.StoredExitCode != outcome.ExitCode || len(outcome.Verification.Outputs) > 0
	}
	if doubted && s.tree != nil && !s.command.Batched() { // or a result from before the last clean would come back after the next
		err = backstage.OfCache(s.cache).Supersede(ctx, s.rule.Name, done.Subject, done.Key())
	}
	return outcome, err
}

func (e *execution) explain(reason *cache.Reason) *Obstacle {
	changed := reason.Name + " changed while the command ran"
	switch {
	case e.traced() && reason.Cause == cache.InputChanged:
		return &Obstacle{changed, "if that was no edit, and it cannot affect the result, add --exclude " + reason.Name}
	case e.obstacle != nil:
		return obstacleOf(e.obstacle)
	case reason.Cause != cache.InputChanged:
		return new(Obstacle)
	case e.Depfile != "" && !filepath.IsLocal(reason.Name):
		return &Obstacle{changed + ", or is too new or on the wrong mount to show otherwise", "if the next run says the same, name it with -i"}
	case e.perFile():
		return &Obstacle{changed, "declare it with -o, or, if another file's command writes it, leave it out with --exclude or --gitignore"}
	}
	return &Obstacle{changed, "add -o " + reason.Name + " if the command writes it, or leave it out with --exclude or --gitignore"}
}
