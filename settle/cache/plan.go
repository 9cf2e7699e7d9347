package cache

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// Plan splits candidates into those that would run and those that would not.
// Both lists keep the candidates' order.
type Plan[T any] struct {
	// ToRun holds no values. Result.Reasons says why each would run.
	ToRun []Result[T]
	// Cached holds results whose Outcome and Origin say why each stands. Rule.Accept has not seen them.
	Cached []Result[T]
	// Changed lists, by path, the files that differ from what any of the rule's
	// last results saw, candidates or not, and the new candidates that are files.
	Changed []settle.Change
}

// Plan says what Each would do. It runs no rule and stores no result.
func (r *Rule[T]) Plan(ctx context.Context, c *Cache, candidates []string) (Plan[T], error) {
	run := newRun(ctx, c)
	defer run.finish()
	b, err := newBatch(r, run)
	if err != nil {
		return Plan[T]{}, err
	}
	b.dry = true
	b.decide(candidates)

	var plan Plan[T]
	for i := range candidates {
		job := b.jobs[i]
		switch {
		case job == nil:
			plan.Cached = append(plan.Cached, b.plainHit(i))
		case job.found != nil && !c.opts.Verify:
			plan.Cached = append(plan.Cached, job.hit())
		default:
			if job.found != nil {
				job.miss.reason = &Reason{Cause: Forced}
			}
			plan.ToRun = append(plan.ToRun, Result[T]{Subject: job.subject, trace: trace{miss: &job.miss}})
		}
	}
	if b.consults() {
		plan.Changed = b.changedFiles()
	}
	return plan, ctx.Err()
}

func (b *batch[T]) changedFiles() []settle.Change {
	table := b.bound.table
	defer runtime.KeepAlive(table)
	var changes []difference
	for _, last := range table.doubtful(b.run) {
		changes = append(changes, b.run.replay(last.seen)...)
	}
	ops := map[string]settle.Op{}
	for _, reason := range explainAll(changes) {
		switch reason.Cause {
		case FileAdded:
			ops[reason.Name] = settle.Added
		case FileRemoved:
			ops[reason.Name] = settle.Removed
		case FileChanged, Unreadable:
			ops[reason.Name] = settle.Modified
		}
	}
	for i := range b.subjects {
		job := b.jobs[i]
		if job == nil || job.last != nil || !validPath(job.subject) {
			continue
		}
		if _, listed := ops[job.subject]; !listed && b.run.ask(Question{AskKind, job.subject}).answer == kindAnswer(settle.File) {
			ops[job.subject] = settle.Added
		}
	}
	var changed []settle.Change
	for _, path := range slices.SortedFunc(maps.Keys(ops), cmp.Compare) {
		changed = append(changed, settle.Change{Op: ops[path], Path: path})
	}
	return changed
}
