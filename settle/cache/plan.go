package cache

import (
	"context"
	"maps"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/question"
)

// Plan splits candidates into those that would run and those that would not.
// Both lists keep the candidates' order.
type Plan[T any] struct {
	// ToRun holds no values. Result.Reasons says why each would run.
	ToRun []Result[T]
	// Cached holds results whose Outcome says why each stands. Rule.Accept has not seen them.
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
	run.dry = true
	b.begin(candidates)
	var plan Plan[T]
	var unknown []string // the candidates with no last result
	for i, subject := range candidates {
		var hit Result[T]
		if b.plain.Has(i) && b.plainHit(i, &hit) && (r.Fits == nil || r.Fits(ctx, hit) == nil) {
			if plan.Cached == nil { // most are hits, and growing the list took longer than finding them
				plan.Cached = make([]Result[T], 0, len(candidates)-i)
			}
			plan.Cached = append(plan.Cached, hit)
		} else {
			l := b.lookup(i)
			if plan.add(l, c.opts.Verify); l.last == nil {
				unknown = append(unknown, subject)
			}
		}
		b.release(i)
	}
	if b.consults() {
		plan.Changed = run.changedFiles(b.bound.table.Differences(run.asker, b.plain), unknown)
	}
	return plan, ctx.Err()
}

func (p *Plan[T]) add(l *lookup[T], verify bool) {
	if l.found != nil && !verify {
		p.Cached = append(p.Cached, l.hit())
		return
	}
	if l.found != nil {
		l.miss.reason = &Reason{Cause: Forced}
	}
	p.ToRun = append(p.ToRun, Result[T]{Subject: l.subject, trace: trace{miss: &l.miss}})
}

func (r *run) changedFiles(differences []question.Difference, unknown []string) []settle.Change {
	ops := map[string]settle.Op{}
	opOf := map[Cause]settle.Op{FileAdded: settle.Added, FileRemoved: settle.Removed, FileChanged: settle.Modified, Unreadable: settle.Modified}
	for _, reason := range explainAll(differences) {
		if op, isFile := opOf[reason.Cause]; isFile {
			ops[reason.Name] = op
		}
	}
	for _, subject := range unknown {
		path := fspath.Relative(r.cache.root, subject)
		if _, listed := ops[path]; !listed && question.ValidPath(path) && r.asker.Ask(question.About(question.FileKind, path)).Kind == settle.File {
			ops[path] = settle.Added
		}
	}
	var changed []settle.Change
	for _, path := range slices.Sorted(maps.Keys(ops)) {
		changed = append(changed, settle.Change{Op: ops[path], Path: path})
	}
	return changed
}
