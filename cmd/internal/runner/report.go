package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fsclock/fsclock/cmd/internal/child"
	"github.com/fsclock/fsclock/settle/cache"
)

// maxRemarks bounds what `each` says about its files, which may be thousands.
const maxRemarks = 20

// tally sums up the jobs.
type tally struct {
	code                int
	disagreed, uncached bool
	unmatchedIn         map[string]int
}

// runAll shows each job's output in path order, and returns the exit code.
func (r *Runner) runAll(ctx context.Context, files []string) (int, error) {
	ctx, r.supervisor.Idle = context.WithCancel(ctx)
	defer r.supervisor.Idle()
	total := tally{unmatchedIn: map[string]int{}}
	for done, err := range r.rule.Each(ctx, r.cache, files) {
		err = r.report(ctx, done, err, &total)
		if r.supervisor.Stopped() && (r.perFile() || ctx.Err() != nil) {
			return r.supervisor.ExitCode(), nil
		}
		if err != nil {
			return 0, err
		}
	}
	for _, glob := range r.Inputs {
		// With {}, a glob is often there for the files that have such a companion.
		if len(files) > 0 && total.unmatchedIn[glob] == len(files) {
			r.say("-i %s matches nothing", glob)
		}
	}
	switch {
	case total.code != 0:
		return total.code, nil
	case total.disagreed:
		return 1, nil
	case total.uncached && r.RequireCacheable:
		return 0, fmt.Errorf("%w, but the result was not cached", ErrUncacheable)
	}
	return 0, nil
}

// report shows one job. An error ends the whole run.
func (r *Runner) report(ctx context.Context, done cache.Result[result], err error, total *tally) error {
	note := r.notes.take(done.Subject)
	if note.streams != nil {
		defer note.streams.Discard()
	}
	if unstarted, ok := errors.AsType[*child.StartError](err); ok && r.perFile() {
		r.say("%s: %v", done.Subject, err)
		total.code = cmp.Or(total.code, unstarted.Code())
		return nil
	}
	if err != nil {
		return err
	}
	if r.Explain {
		r.explain(done, note)
	}
	if shownLive := note.execution != nil && !r.perFile(); !shownLive {
		if err := play(done.Value, note.streams, r.screen.stdout(), r.screen.stderr()); err != nil {
			return err
		}
	}
	for _, glob := range done.Value.unmatched {
		total.unmatchedIn[glob]++
	}
	r.countFailure(done, total)
	if note.execution != nil && r.caching {
		r.review(ctx, done, note.execution, total)
	}
	return r.pin(ctx, done)
}

func (r *Runner) countFailure(done cache.Result[result], total *tally) {
	switch code := int(done.Value.code); {
	case code == 0:
	case r.perFile():
		r.say("%s: exit status %d", done.Subject, code)
		total.code = 1
	default:
		total.code = code
	}
}

// review says what the user should know about a job that ran.
func (r *Runner) review(ctx context.Context, done cache.Result[result], run *execution, total *tally) {
	if run.capture != nil {
		for _, glob := range run.capture.Unmatched {
			r.sayOnce("-o %s matches nothing", glob)
		}
	}
	if r.Verify && !r.verify(ctx, done, run) {
		total.disagreed = true
	}
	reason := done.NotStored
	switch {
	case reason == nil:
		run.capture.Keep(done.Value.outputs)
		return
	case !run.deservesStoring():
		if r.Explain {
			r.say("%snot cached: %v", run.label(), reason)
		}
		return
	case run.obstacle != nil:
		r.sayOnce("not cached: %v", run.obstacle)
	case reason.Cause == cache.InputChanged && r.Depfile != "" && !filepath.IsLocal(reason.Name):
		r.sayOnce("not cached: %s changed while the command ran, or its mount cannot show otherwise; "+
			"in that case name it with -i", reason.Name)
	case reason.Cause == cache.InputChanged && r.perFile():
		r.sayOnce("not cached: %s changed while the command ran; declare it with -o, or, "+
			"if another file's command writes it, leave it out with --exclude or --gitignore", reason.Name)
	case reason.Cause == cache.InputChanged:
		r.sayOnce("not cached: %s changed while the command ran; "+
			"declare it with -o, or leave it out with --exclude or --gitignore", reason.Name)
	case r.Explain || r.RequireCacheable: // the cache has warned of its own trouble
		r.sayOnce("not cached: %v", reason)
	}
	total.uncached = true
}

func (r *Runner) pin(ctx context.Context, done cache.Result[result]) error {
	switch {
	case !r.Pin && !r.Unpin:
		return nil
	case !r.caching || done.NotStored != nil:
		r.sayOnce("%sno result was stored, so no pin has changed", r.job(done.Subject).label())
		return nil
	case r.Pin:
		return r.cache.Pin(ctx, done.Key())
	}
	return r.cache.Unpin(ctx, done.Key())
}

func (r *Runner) say(format string, args ...any) {
	fmt.Fprintf(r.screen.stderr(), "settle: "+format+"\n", args...)
}

func (r *Runner) sayOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if r.said[text] || len(r.said) > maxRemarks {
		return
	}
	r.said[text] = true
	if len(r.said) > maxRemarks {
		text = "more remarks like these are left out"
	}
	r.say("%s", text)
}
