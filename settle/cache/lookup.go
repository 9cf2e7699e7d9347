package cache

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// lookup is the search for the result of a task that is not a plain hit.
type lookup[T any] struct {
	search
	caller *Task
	last   *stored.Result // the task's last result in this root, if any

	found   *stored.Result // a result that holds now, if any
	origin  origin
	value   T
	miss    miss
	refused []store.Key // the results that the rule has turned down
	refusal *Reason     // why, if Accept has turned down the last one
}

// uncached says why none of the rule's results are kept, if that is so.
func (b *batch[T]) uncached() *Reason {
	switch {
	case !b.cache.enabled():
		return &Reason{Cause: Disabled, Name: b.cache.disabled}
	case b.bound.table == nil:
		return &Reason{Cause: Undeclared, Name: b.bound.name}
	}
	return nil
}

// look asks the table, then the stores. It returns l.
func (b *batch[T]) look(l *lookup[T]) *lookup[T] {
	if l.miss = (miss{table: b.bound.table, reason: l.refusal}); !b.consults() {
		l.miss.reason = cmp.Or(b.uncached(), &Reason{Cause: Forced})
		return l
	}
	if l.last != nil {
		if l.miss.changes = b.run.asker.Replay(l.last.Seen); len(l.miss.changes) == 0 {
			if last := b.refresh(l.subject, l.last); last != nil && b.take(l, last, fromTable, b.cache.local) {
				return l
			}
			l.miss.reason = cmp.Or(l.miss.reason, &Reason{Cause: Unavailable})
		}
	}
	if b.takeFromStores(l) && !b.run.dry {
		b.bound.table.Put(l.subject, l.found)
	}
	return l
}

// takeFromStores tries each result whose answers hold now, nearest first.
func (b *batch[T]) takeFromStores(l *lookup[T]) bool {
	c := b.cache
	for set := range l.sets(c.local) {
		if found := l.local(set); found != nil && b.take(l, found, fromStore, c.local) {
			return true
		}
	}
	if c.remote == nil || b.bound.purity != Pure {
		return false
	}
	for set := range l.sets(c.remote) {
		if found, blobs := l.remote(set); found != nil && b.take(l, found, fromRemote, blobs) {
			return true
		}
	}
	return false
}

// refresh tells the store, at most daily, that a last result is in use. It
// returns nil if the store no longer has it.
func (b *batch[T]) refresh(subject string, last *stored.Result) *stored.Result {
	now := b.cache.now()
	if b.run.dry || !b.needs(last, now).refresh {
		return last
	}
	if _, err := b.cache.markUsed(last.Key); err != nil {
		return nil
	}
	refreshed := *last
	refreshed.Used = now.Unix()
	b.bound.table.Put(subject, &refreshed)
	return &refreshed
}

// take makes a stored result the lookup's, if all of it can be had.
func (b *batch[T]) take(l *lookup[T], found *stored.Result, origin origin, source store.Store) bool {
	if slices.Contains(l.refused, found.Key) {
		return false
	}
	data, needs := found.Value, b.needs(found, b.cache.now())
	if needs.value {
		var large bytes.Buffer // it grows with the bytes that arrive, not with the size that an entry claims
		if shelf.ReadBlob(b.run.ctx, &large, source, *found.Large) != nil {
			return false
		}
		data = large.Bytes()
	}
	var value T
	if stored.DecodeValue(data, &value) != nil {
		return false
	}
	if needs.parts && origin != fromRemote {
		for _, part := range found.Parts {
			if shelf.ReadBlob(b.run.ctx, io.Discard, b.cache.dir, part.Blob) != nil {
				return false
			}
		}
	}
	if b.rule.Fits != nil {
		if err := b.rule.Fits(b.run.ctx, newResult(l.subject, value, found, origin)); err != nil {
			l.refused, l.miss.reason = append(l.refused, found.Key), cmp.Or(l.miss.reason, &Reason{Cause: Rejected, Err: err})
			return false
		}
	}
	l.found, l.origin, l.value = found, origin, value
	return true
}

func (l *lookup[T]) hit() Result[T] { return newResult(l.subject, l.value, l.found, l.origin) }

// finish reuses what look found, or runs the task.
func (b *batch[T]) finish(l *lookup[T]) (Result[T], error) {
	if l.found == nil {
		return b.execute(l.subject, l.caller, &l.miss)
	}
	hit := l.hit()
	if !b.cache.opts.Verify {
		refusal := b.accept(&hit)
		if refusal == nil {
			return hit, nil
		}
		return b.execute(l.subject, l.caller, &miss{reason: refusal})
	}
	result, err := b.execute(l.subject, l.caller, &miss{reason: &Reason{Cause: Forced}})
	result.Previous = &hit
	if err == nil && result.trace.result.Output() != l.found.Output() {
		result.trace.miss.differs = true
		b.cache.counts.mismatches.Add(1)
	}
	return result, err
}

// accept counts a hit, unless the rule refuses it.
func (b *batch[T]) accept(result *Result[T]) *Reason {
	if b.rule.Accept != nil {
		err := b.run.ctx.Err()
		if err == nil {
			err = b.rule.Accept(b.run.ctx, *result)
		}
		if err != nil {
			return &Reason{Cause: Rejected, Err: err}
		}
	}
	b.cache.counts.reused(result.Outcome, result.Remote)
	return nil
}

// execute does the work, and stores the result if nothing spoiled it.
func (b *batch[T]) execute(subject string, caller *Task, why *miss) (Result[T], error) {
	if err := b.run.ctx.Err(); err != nil {
		return Result[T]{Subject: subject, NotStored: &Reason{Cause: Errored, Err: err}, trace: trace{miss: why}}, err
	}
	b.cache.counts.misses.Add(1)
	if len(why.changes) > 0 {
		b.cache.counts.invalidated.Add(1)
	}
	task := &Task{
		run:     b.run,
		rule:    b.bound,
		subject: subject,
		caller:  caller,
		seen:    map[question.Question]question.Observation{},
		spoiled: b.uncached(),
		isNew:   len(why.changes) == 0,
	}
	value, err := b.rule.Do(task)
	b.run.asker.Forget(subject)
	stored.Normalize(&value)
	// A cancelled rule may have cut its work short and still returned no error.
	if failure := errors.Join(err, b.run.ctx.Err()); failure != nil {
		task.spoil(&Reason{Cause: Errored, Err: failure})
	}
	done, notStored := task.conclude()
	if notStored == nil || b.cache.opts.Verify && err == nil {
		if unencodable := b.encode(&value, done); notStored == nil {
			notStored = unencodable
		}
	}
	if notStored == nil {
		if err := b.run.publishAs(task, done); err != nil {
			notStored, done.Key = &Reason{Cause: StoreFailed, Err: err}, store.Key{}
		}
	}
	result := newResult(subject, value, done, computed)
	result.NotStored, result.trace.miss = notStored, why
	return result, err
}

func (b *batch[T]) encode(value *T, into *stored.Result) *Reason {
	data, err := stored.EncodeValue(value)
	if err == nil && len(data) > stored.MaxValueSize {
		err = fmt.Errorf("it is larger than %d MiB: attach it as a part", stored.MaxValueSize>>20)
	}
	if err != nil {
		b.cache.warn(&b.cache.warnedEncoding, fmt.Errorf("cache: a result of rule %q cannot be stored: %w", b.bound.name, err))
		return &Reason{Cause: Unencodable, Err: err}
	}
	into.Value = data
	return nil
}
