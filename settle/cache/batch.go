package cache

import (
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
	slots    []slot[T]
}

// slot is one subject's state. A plain hit in the packed table needs no job.
type slot[T any] struct {
	value T
	row   int
	job   *job[T]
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
	b.subjects, b.slots = subjects, make([]slot[T], len(subjects))
	plain := make([]bool, len(subjects))
	if b.consults() && !b.cache.opts.Verify {
		b.findPlainHits(plain)
	}
	var jobs []*job[T]
	var questions []Question
	for i, subject := range subjects {
		if plain[i] {
			continue
		}
		job := &job[T]{subject: subject, last: b.lastRow(subject)}
		if job.last != nil {
			questions = append(questions, questionsOf(job.last.seen)...)
		}
		b.slots[i] = slot[T]{job: job}
		jobs = append(jobs, job)
	}
	b.run.prefetch(questions)
	parallel(b.cache.opts.remoteWorkers(), len(jobs), func(i int) { b.look(jobs[i]) })
}

// findPlainHits settles the tasks whose rows in the packed table still hold and
// need nothing from the store. It allocates for the table, not for each task.
func (b *batch[T]) findPlainHits(plain []bool) {
	var rows []int
	if b.packed, rows = b.bound.table.locate(b.subjects); rows == nil {
		return
	}
	holds := b.run.replayPacked(b.packed, rows)
	now := b.cache.now()
	parallelChunks(b.cache.opts.workers(), len(rows), func(from, to int) {
		for i := from; i < to; i++ {
			if rows[i] < 0 || !b.packed.allHold(rows[i], holds) {
				continue
			}
			s, ok := b.packed.summary(rows[i])
			if ok && !s.refreshDue(now) && s.large == nil && (len(s.parts) == 0 || b.rule.Accept != nil) {
				b.slots[i].row = rows[i]
				plain[i] = decodeValue(s.value, &b.slots[i].value) == nil
			}
		}
	})
}

func (b *batch[T]) plainHit(i int) Result[T] {
	s, _ := b.packed.summary(b.slots[i].row)
	result := newResult(b.subjects[i], b.slots[i].value, &s, FromTable)
	result.trace = trace{packed: b.packed, index: b.slots[i].row}
	return result
}

// complete does whatever is left to do for one subject.
func (b *batch[T]) complete(i int) (Result[T], error) {
	slot := &b.slots[i]
	job := slot.job
	if job != nil {
		slot.job = nil // a long run need not hold on to finished work
		return b.finish(job)
	}
	result := b.plainHit(i)
	refusal := b.accept(result)
	if refusal == nil {
		return result, nil
	}
	return b.execute(b.subjects[i], nil, &miss{reason: refusal})
}

// outcome is a finished task, waiting its turn.
type outcome[T any] struct {
	result   Result[T]
	err      error
	panicked error
}

// deliver completes the tasks and yields them in input order.
func (b *batch[T]) deliver(yield func(Result[T], error) bool) {
	var pending []int
	for i := range b.slots {
		if b.slots[i].job != nil || b.rule.Accept != nil {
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
	for i := range b.slots {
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
		if turn++; !yield(done.result, done.err) {
			return
		}
	}
}

func (b *batch[T]) work(pending []int, outcomes []atomic.Pointer[outcome[T]], progress chan<- struct{}) {
	parallel(b.cache.opts.Jobs, len(pending), func(turn int) {
		done := new(outcome[T])
		defer func() {
			if cause := recover(); cause != nil {
				done.panicked = fmt.Errorf("rule %q on %q: %v\n\n%s", b.bound.name, b.subjects[pending[turn]], cause, debug.Stack())
			}
			outcomes[turn].Store(done)
			select {
			case progress <- struct{}{}:
			default:
			}
		}()
		done.err = errExited // stands only if the rule ends its goroutine
		done.result, done.err = b.complete(pending[turn])
	})
}
