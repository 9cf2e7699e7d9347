package cache

import (
	"cmp"
	"context"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// publishAs stores a task's result, or those that stand in its place.
func (r *run) publishAs(task *Task, done *stored.Result) error {
	if task.part == nil {
		return r.publish(task.rule, done)
	}
	parts := task.part(*done)
	if len(parts) == 0 {
		return nil
	}
	errs := make([]error, len(parts))
	if errs[0] = r.publish(task.rule, parts[0]); errs[0] == nil {
		parallel.Do(r.cache.opts.workers(), len(parts)-1, func(i int) { errs[1+i] = r.publish(task.rule, parts[1+i]) })
	}
	return cmp.Or(errs...)
}

// publish stores a result. Blobs go first, then the entry, then the questions
// that lead to it, so a crash at any point leaves only something unreachable.
func (r *run) publish(rule *boundRule, done *stored.Result) error {
	c, ctx := r.cache, r.ctx
	subject := string(done.Subject)
	task, questions := done.Task(), question.Of(done.Seen)
	for _, q := range questions {
		if err := q.Check(true); err != nil {
			return err
		}
	}
	done.Seal()
	if len(done.Value) > stored.MaxInlineValue {
		blob := store.BlobOf(done.Value)
		if err := c.local.PutBytes(ctx, blob, done.Value); err != nil {
			return err
		}
		done.Value, done.Large = nil, &blob
	}
	entry := done.Entry()
	if err := c.local.Put(ctx, done.Key, entry); err != nil {
		return err
	}
	c.narrator.Stored(done, cachefact.OriginComputed)
	expected := isExpected(questions, rule.expected(subject))
	list := func(ctx context.Context, in *guard.Store) error {
		if expected || in == c.local && r.sets.AddUsual(ctx, in, rule.key, subject, questions) {
			return nil
		}
		return r.sets.Add(ctx, in, task, questions, done.Pure)
	}
	if err := list(ctx, c.local); err != nil {
		if c.dir.Remove(done.Key) == nil {
			c.narrator.Removed(cachefact.RemovedRollback, done.Key)
		}
		return err
	}
	c.counts.writes.Add(1)
	rule.table.Put(subject, done)
	if !done.Pure || c.remote == nil || !c.remote.Writable() {
		return nil
	}
	upload := func() error { // the remote's guard reports its own failure
		if c.remote.Copy(r.outer, c.local, done.Key, entry) == nil && list(r.outer, c.remote) == nil {
			c.narrator.Shared(done)
		}
		return nil
	}
	if c.opts.remoteWorkers() == 1 {
		return upload()
	}
	r.uploads.Go(upload)
	return nil
}
