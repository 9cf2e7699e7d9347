package cache

import (
	"bytes"
	"context"
	"io"

	"github.com/fsclock/fsclock/settle/store"
)

// publish stores a result. Blobs go first, then the record, then the questions
// that lead to it, so a crash at any point leaves only something unreachable.
func (r *run) publish(rule *boundRule, subject string, done *row, nested []store.Key) error {
	c, ctx := r.cache, r.ctx
	task, questions := taskKey(rule.key, subject), questionsOf(done.seen)
	for _, q := range questions {
		if err := q.check(true); err != nil {
			return err
		}
	}
	done.key = resultKey(task, done.seen)
	if len(done.value) > maxInlineValue {
		value, blob := done.value, store.BlobOf(done.value)
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(value)), nil }
		if err := c.local.PutBlob(ctx, blob, open); err != nil {
			return err
		}
		done.value, done.large = nil, &blob
	}
	stored := newRecord(rule, subject, done, nested)
	entry := stored.entry(done.pure)
	if err := c.local.Put(ctx, done.key, entry); err != nil {
		return err
	}
	c.journal.computed(done.key, stored)
	list := func(ctx context.Context, in *tier) error {
		return c.addQuestionSet(ctx, in, task, questions, done.pure)
	}
	if isExpected(questions, rule.expected(subject)) {
		list = func(context.Context, *tier) error { return nil }
	}
	if err := list(ctx, c.local); err != nil {
		if c.dir.Remove(done.key) == nil {
			c.journal.removed(rolledBack, done.key)
		}
		return err
	}
	c.counts.writes.Add(1)
	rule.table.put(subject, done)
	if done.pure && c.remote != nil && c.remote.writable() {
		r.inBackground(func() { // the remote tier reports its own failure
			if store.Copy(r.outer, c.remote, c.local, done.key, entry) == nil && list(r.outer, c.remote) == nil {
				c.journal.shared(done.key, stored)
			}
		})
	}
	return nil
}

func (r *run) inBackground(work func()) {
	if r.cache.opts.remoteWorkers() == 1 {
		work()
		return
	}
	r.uploads.Go(func() error {
		work()
		return nil
	})
}

// addQuestionSet takes no lock. Of two writers with different new sets one may
// lose, which costs a miss that writes it again.
func (c *Cache) addQuestionSet(ctx context.Context, to *tier, task store.Key, set []Question, pure bool) error {
	sets, isNew := c.questionSets(ctx, to, task).with(set)
	if !isNew {
		return nil
	}
	return to.Put(ctx, task, sets.entry(pure))
}

// addBlob streams content into the local store. A failure of content is not the store's.
func (c *Cache) addBlob(ctx context.Context, content *hashingReader) error {
	err := c.local.write(ctx, 0, func() error {
		_, err := c.dir.AddBlob(ctx, content)
		if content.err != nil {
			return judgedError{content.err}
		}
		return err
	})
	if err == nil {
		c.local.written.Add(sizeOnDisk(content.size))
	}
	return err
}
