package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/cache"
)

// maxListed bounds a list of reasons or inputs.
const maxListed = 20

func (r *Runner) explain(done cache.Result[result], note note) {
	label := r.job(done.Subject).label()
	if done.Outcome == cache.Ran {
		reasons := done.Reasons()
		if slices.Contains(reasons, cache.Reason{Cause: cache.ArgumentChanged, Name: "0"}) {
			reasons = []cache.Reason{{Cause: cache.New}} // the nearest result is another program's
		}
		sayList(r, label+"miss: ", reasons)
		return
	}
	origin := "this machine's store"
	if done.Origin == cache.FromRemote {
		origin = "the remote"
	}
	age := max(0, time.Since(done.Created)).Round(time.Second)
	r.say("%shit: made %v ago, from %s", label, age, origin)
	r.say("%sinput: the arguments, the executable and %d variables", label, len(r.environment.Keyed))
	sayList(r, label+"input: ", done.Questions())
	if len(done.Value.outputs) > 0 || note.removed > 0 {
		r.say("%soutputs: %d restored, %d removed", label, note.written, note.removed)
	}
}

func sayList[Item fmt.Stringer](r *Runner, prefix string, items []Item) {
	for _, item := range items[:min(len(items), maxListed)] {
		r.say("%s%v", prefix, item)
	}
	if more := len(items) - maxListed; more > 0 {
		r.say("%sand %d more", prefix, more)
	}
}

// dryRun prints "run" or "replay" for each job, and changes no output.
func (r *Runner) dryRun(ctx context.Context, files []string) error {
	plan, err := r.rule.Plan(ctx, r.cache, files)
	if err != nil {
		return err
	}
	jobs := slices.Concat(plan.ToRun, plan.Cached)
	slices.SortFunc(jobs, func(a, b cache.Result[result]) int { return strings.Compare(a.Subject, b.Subject) })
	for _, planned := range jobs {
		verdict := r.foresee(ctx, planned)
		if r.perFile() {
			verdict += " " + planned.Subject
		}
		fmt.Fprintln(r.screen.stdout(), verdict)
	}
	return r.sayUnmatched(ctx)
}

func (r *Runner) foresee(ctx context.Context, planned cache.Result[result]) string {
	if planned.Outcome == cache.Ran {
		if r.Explain {
			r.explain(planned, note{})
		}
		return "run"
	}
	plan, err := r.plan(ctx, planned)
	if err != nil {
		if r.Explain {
			r.say("%smiss: %v", r.job(planned.Subject).label(), err)
		}
		return "run"
	}
	if r.Explain {
		var steps note
		steps.written, steps.removed = plan.Steps()
		r.explain(planned, steps)
	}
	return "replay"
}

func (r *Runner) sayUnmatched(ctx context.Context) error {
	globs := slices.DeleteFunc(slices.Clone(r.Inputs), hasPlaceholder)
	if len(globs) == 0 {
		return nil
	}
	selection := r.selection(globs...)
	selection.NamesOnly = true
	snapshot, err := r.cache.Index().Scan(ctx, selection)
	if err != nil {
		return err
	}
	for _, glob := range snapshot.Unmatched() {
		r.say("-i %s matches nothing", glob)
	}
	return nil
}
