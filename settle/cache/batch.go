package cache

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// batch applies one rule within one run.
type batch[T any] struct {
	rule  *Rule[T]
	bound *boundRule
	run   *run
	cache *Cache
	dry   bool // look, but change nothing

	subjects []string
	packed   *packed
	// A plain hit has a row in the packed table and a value. Any other subject has a job.
	rows   []int32
	values []T
	jobs   map[int]*job[T]
	// accepted is the outcome of every plain hit that Accept took. Making the
	// result again in its turn is cheaper than keeping it.
	accepted outcome[T]
}

func newBatch[T any](rule *Rule[T], run *run) (*batch[T], error) {
	bound, err := run.cache.bound(rule)
	if err != nil {
		return nil, err
	}
	if bound == nil {
		return nil, fmt.Errorf("cache: rule %q is not in Options.Rules", rule.Name)
	}
	return &batch[T]{rule: rule, bound: bound, run: run, cache: run.cache}, run.ctx.Err()
}

// consults reports whether stored results are looked for at all.
func (b *batch[T]) consults() bool { return b.bound.table != nil && !b.cache.opts.Force }

func (b *batch[T]) lastRow(subject string) *row {
	if !b.consults() {
		return nil
	}
	return b.bound.table.row(subject)
}

// decide finds what can be reused, before any task runs.
func (b *batch[T]) decide(subjects []string) {
	b.subjects, b.jobs = subjects, map[int]*job[T]{}
	if b.consults() && !b.cache.opts.Verify {
		b.findPlainHits()
	}
	var jobs []*job[T]
	var questions []Question
	for i, subject := range subjects {
		if b.isPlain(i) {
			continue
		}
		job := &job[T]{subject: subject, last: b.lastRow(subject)}
		if job.last != nil {
			questions = append(questions, questionsOf(job.last.seen)...)
		}
		b.jobs[i], jobs = job, append(jobs, job)
	}
	b.run.prefetch(questions)
	parallel(b.cache.opts.remoteWorkers(), len(jobs), func(i int) { b.look(jobs[i]) })
}

func (b *batch[T]) isPlain(i int) bool { return b.rows != nil && b.rows[i] >= 0 }

// findPlainHits settles the tasks whose rows in the packed table still hold and
// need nothing from the store.
func (b *batch[T]) findPlainHits() {
	if b.packed, b.rows = b.bound.table.locate(b.subjects); b.rows == nil {
		return
	}
	b.run.replayPacked(b.packed, b.subjects, b.rows)
	b.values = make([]T, len(b.rows))
	now := b.cache.now()
	parallelChunks(b.cache.opts.workers(), len(b.rows), func(from, to int) {
		var s summary
		for i := from; i < to; i++ {
			row := int(b.rows[i])
			plain := b.run.bulk.holds(b.packed, row) && b.packed.summary(row, &s) &&
				!s.refreshDue(now) && s.large == nil && (len(s.parts) == 0 || b.rule.Accept != nil)
			if !plain || decodeValue(s.value, &b.values[i]) != nil {
				b.rows[i] = -1
			}
		}
	})
}

func (b *batch[T]) plainHit(i int) Result[T] {
	var s summary
	b.packed.summary(int(b.rows[i]), &s)
	result := newResult(b.subjects[i], b.values[i], &s, FromTable)
	result.trace = trace{packed: b.packed, index: int(b.rows[i])}
	return result
}

// complete does whatever is left to do for one subject.
func (b *batch[T]) complete(i int) (Result[T], error) {
	if !b.isPlain(i) {
		return b.finish(b.jobs[i])
	}
	result := b.plainHit(i)
	refusal := b.accept(&result)
	if refusal == nil {
		return result, nil
	}
	return b.execute(b.subjects[i], nil, &miss{reason: refusal})
}

var errExited = errors.New("cache: a rule ended its goroutine")

// outcome is a finished task, waiting its turn.
type outcome[T any] struct {
	result   Result[T]
	err      error
	panicked error
}

// deliver completes the tasks and yields them in input order.
func (b *batch[T]) deliver(yield func(Result[T], error) bool) {
	var pending []int
	for i := range b.subjects {
		if !b.isPlain(i) || b.rule.Accept != nil {
			pending = append(pending, i)
		}
	}
	if min(b.cache.opts.Jobs, len(pending)) <= 1 {
		pending = nil // do them here, each in its turn
	}
	outcomes := make([]atomic.Pointer[outcome[T]], len(pending))
	progress := make(chan struct{}, 1)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer b.run.cancel()
	if len(pending) > 0 {
		workers.Go(func() { b.work(pending, outcomes, progress) })
	}

	turn := 0
	for i := range b.subjects {
		if turn == len(pending) || pending[turn] != i {
			if !yield(b.complete(i)) {
				return
			}
			continue
		}
		done := outcomes[turn].Swap(nil)
		for ; done == nil; done = outcomes[turn].Swap(nil) {
			<-progress
		}
		if done.panicked != nil {
			panic(done.panicked)
		}
		result := done.result
		if done == &b.accepted {
			result = b.plainHit(i)
		}
		if turn++; !yield(result, done.err) {
			return
		}
	}
}

func (b *batch[T]) work(pending []int, outcomes []atomic.Pointer[outcome[T]], progress chan<- struct{}) {
	parallel(b.cache.opts.Jobs, len(pending), func(turn int) {
		var done *outcome[T]
		defer func() {
			if cause := recover(); cause != nil {
				done = &outcome[T]{panicked: fmt.Errorf("rule %q on %q: %v\n\n%s", b.bound.name, b.subjects[pending[turn]], cause, debug.Stack())}
			} else if done == nil {
				done = &outcome[T]{panicked: errExited}
			}
			outcomes[turn].Store(done)
			select {
			case progress <- struct{}{}:
			default:
			}
		}()
		if result, err := b.complete(pending[turn]); b.isPlain(pending[turn]) && result.Outcome != Ran {
			done = &b.accepted
		} else {
			done = &outcome[T]{result: result, err: err}
		}
	})
}
