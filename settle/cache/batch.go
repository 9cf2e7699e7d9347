package cache

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/lastresult"
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// windowSize is how many subjects have their values decoded, or their results
// looked for, at a time. So the rest take next to no memory.
const windowSize = 4096

// batch applies one rule within one run.
type batch[T any] struct {
	rule  *Rule[T]
	bound *boundRule
	run   *run
	cache *Cache

	subjects []string
	// plain has a row for each plain hit: one that holds, and needs nothing from
	// the store. Any other subject has a lookup.
	plain   *lastresult.Bulk
	windows []window[T]
	spare   sync.Pool // of *[]decoded[T]
}

// window holds what is known of some neighbouring subjects, from first use until they are delivered.
type window[T any] struct {
	decoding, looking sync.Once
	values            *[]decoded[T]
	lookups           []*lookup[T]
}

type decoded[T any] struct {
	value T
	ok    bool
}

func newBatch[T any](rule *Rule[T], run *run) (*batch[T], error) {
	bound, err := run.cache.bound(rule)
	if err == nil && bound == nil {
		err = fmt.Errorf("cache: rule %q is not in Options.Rules", rule.Name)
	}
	return &batch[T]{rule: rule, bound: bound, run: run, cache: run.cache}, cmp.Or(err, run.ctx.Err())
}

// consults reports whether stored results are looked for at all.
func (b *batch[T]) consults() bool { return b.bound.table != nil && !b.cache.opts.Force }

func (b *batch[T]) newLookup(subject string, caller *Task) *lookup[T] {
	l := &lookup[T]{search: search{run: b.run, rule: b.bound, subject: subject}, caller: caller}
	if b.consults() {
		l.last, l.expected = b.bound.table.Last(subject), b.bound.expected(subject)
	}
	return l
}

// begin finds the plain hits, before any task runs.
func (b *batch[T]) begin(subjects []string) {
	b.subjects, b.windows = subjects, make([]window[T], (len(subjects)+windowSize-1)/windowSize)
	if b.consults() && !b.cache.opts.Verify {
		now := b.cache.now()
		b.plain = b.bound.table.Replay(b.run.asker, subjects, func(last *stored.Result) bool { return b.needs(last, now) == needs{} })
	}
}

// needs is what a result whose answers hold must still get from a store. A plain
// hit has none of them, and a lookup meets each.
type needs struct{ refresh, value, parts bool }

func (b *batch[T]) needs(found *stored.Result, now time.Time) needs {
	age := now.Unix() - found.Used
	return needs{
		refresh: max(age, -age) >= int64(evict.RefreshEvery/time.Second),
		value:   found.Large != nil,
		parts:   len(found.Parts) > 0 && b.rule.Accept == nil,
	}
}

// windowOf returns subject i's window, and the range of subjects in it.
func (b *batch[T]) windowOf(i int) (w *window[T], from, to int) {
	from = i - i%windowSize
	return &b.windows[i/windowSize], from, min(from+windowSize, len(b.subjects))
}

// plainHit returns false for a value that turns out not to decode.
func (b *batch[T]) plainHit(i int, result *Result[T]) bool {
	w, from, to := b.windowOf(i)
	w.decoding.Do(func() { w.values = b.decode(from, to) })
	decoded := &(*w.values)[i-from]
	var last stored.Result
	row := b.plain.Read(i, &last)
	result.set(b.subjects[i], &decoded.value, &last, fromTable)
	result.trace.row = row
	if b.cache.narrator != nil { // only facts need the key, which costs two digests
		key := result.Key()
		for i := range result.Parts {
			result.Parts[i].result = key
		}
	}
	return decoded.ok
}

func (b *batch[T]) decode(from, to int) *[]decoded[T] {
	values, _ := b.spare.Get().(*[]decoded[T])
	if values == nil {
		values = new(make([]decoded[T], min(windowSize, len(b.subjects))))
	}
	parallel.Chunks(b.cache.opts.workers(), to-from, func(first, end int) {
		var last stored.Result
		for i := first; i < end; i++ {
			if decoded := &(*values)[i]; b.plain.Has(from + i) {
				b.plain.Read(from+i, &last)
				decoded.ok = stored.DecodeValue(last.Value, &decoded.value) == nil
			}
		}
	})
	return values
}

// lookup returns subject i's lookup, once its result has been looked for.
func (b *batch[T]) lookup(i int) *lookup[T] {
	if b.plain.Has(i) { // but its value did not decode, or does not fit
		return b.look(b.newLookup(b.subjects[i], nil))
	}
	w, from, to := b.windowOf(i)
	w.looking.Do(func() { w.lookups = b.lookAll(from, to) })
	return w.lookups[i-from]
}

// lookAll takes the stats of many lookups in one batch, and overlaps their remote calls.
func (b *batch[T]) lookAll(from, to int) []*lookup[T] {
	bySubject := make([]*lookup[T], to-from)
	var lookups []*lookup[T]
	var questions []question.Question
	for i := from; i < to; i++ {
		if b.plain.Has(i) {
			continue
		}
		l := b.newLookup(b.subjects[i], nil)
		if l.last != nil {
			questions = append(questions, question.Of(l.last.Seen)...)
		} else {
			questions = append(questions, l.expected...)
		}
		bySubject[i-from], lookups = l, append(lookups, l)
	}
	b.run.asker.Prefetch(questions)
	parallel.Do(b.cache.opts.remoteWorkers(), len(lookups), func(i int) { b.look(lookups[i]) })
	return bySubject
}

// release frees a window when i is the last subject in it. All of them must be finished with.
func (b *batch[T]) release(i int) {
	if w, _, to := b.windowOf(i); i == to-1 {
		if w.values != nil {
			clear(*w.values)
			b.spare.Put(w.values)
		}
		w.values, w.lookups = nil, nil
	}
}

// complete does whatever is left to do for one subject. It reports whether that was a plain hit.
func (b *batch[T]) complete(i int, result *Result[T]) (plain bool, err error) {
	if !b.plain.Has(i) || !b.plainHit(i, result) {
		*result, err = b.finish(b.lookup(i))
		return false, err
	}
	refusal := b.accept(result)
	switch {
	case refusal == nil:
		return true, nil
	case b.rule.Fits == nil:
		*result, err = b.execute(b.subjects[i], nil, &miss{reason: refusal})
	default: // another result may fit
		l := b.newLookup(b.subjects[i], nil)
		l.refused, l.refusal = []store.Key{result.Key()}, refusal
		*result, err = b.finish(b.look(l))
	}
	return false, err
}
