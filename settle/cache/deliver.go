package cache

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

var errExited = errors.New("cache: a rule ended its goroutine")

// windowsAhead bounds the results that wait for their turn, behind a slow task or a slow caller.
const windowsAhead = 3

// outcome is a finished task, waiting its turn.
type outcome[T any] struct {
	result   Result[T]
	err      error
	panicked error
}

// crew completes, in the background, the subjects that may take a while.
type crew[T any] struct {
	*batch[T]
	pending  []int32
	outcomes []atomic.Pointer[outcome[T]] // for each of pending
	progress chan struct{}
	// cleared has a channel for each windowSize of pending, closed once those are delivered.
	cleared []chan struct{}
	left    chan struct{} // closed once the caller has left the loop

	// accepted is the outcome of every plain hit that Accept took. Making the
	// result again in its turn is cheaper than keeping it.
	accepted outcome[T]
}

// deliver completes the tasks and yields them in input order.
func (b *batch[T]) deliver(yield func(Result[T], error) bool) {
	crew := &crew[T]{batch: b, pending: b.slow(), progress: make(chan struct{}, 1), left: make(chan struct{})}
	crew.outcomes = make([]atomic.Pointer[outcome[T]], len(crew.pending))
	for range len(crew.pending) / windowSize {
		crew.cleared = append(crew.cleared, make(chan struct{}))
	}
	b.run.shifts.Start(b.cache.opts.Jobs, len(crew.pending), crew.work)
	defer b.run.shifts.Wait()
	defer close(crew.left)
	defer b.run.cancel()
	var result Result[T]
	turn := 0
	for i := range b.subjects {
		var err error
		if turn < len(crew.pending) && int(crew.pending[turn]) == i {
			err = crew.await(turn, &result)
			if turn++; turn%windowSize == 0 {
				close(crew.cleared[turn/windowSize-1])
			}
		} else {
			_, err = b.complete(i, &result)
		}
		if !yield(result, err) {
			return
		}
		b.release(i)
	}
}

// slow lists the subjects for a crew: none if they are best done one at a time, each in its turn.
func (b *batch[T]) slow() (pending []int32) {
	if b.cache.opts.Jobs == 1 {
		return nil
	}
	if b.plain == nil || b.rule.Accept != nil {
		pending = make([]int32, 0, len(b.subjects))
	}
	for i := range b.subjects {
		if !b.plain.Has(i) || b.rule.Accept != nil {
			pending = append(pending, int32(i))
		}
	}
	if len(pending) == 1 {
		return nil
	}
	return pending
}

func (c *crew[T]) work(turn int) {
	if behind := turn/windowSize - windowsAhead; behind >= 0 {
		select {
		case <-c.cleared[behind]:
		case <-c.left:
			return
		}
	}
	i := int(c.pending[turn])
	var done *outcome[T]
	defer func() {
		if cause := recover(); cause != nil {
			done = &outcome[T]{panicked: fmt.Errorf("rule %q on %q: %v\n\n%s", c.bound.name, c.subjects[i], cause, debug.Stack())}
		} else if done == nil {
			done = &outcome[T]{panicked: errExited}
		}
		c.outcomes[turn].Store(done)
		select {
		case c.progress <- struct{}{}:
		default:
		}
	}()
	var result Result[T]
	if plain, err := c.complete(i, &result); plain {
		done = &c.accepted
	} else {
		done = &outcome[T]{result: result, err: err}
	}
}

func (c *crew[T]) await(turn int, result *Result[T]) error {
	done := c.outcomes[turn].Swap(nil)
	for ; done == nil; done = c.outcomes[turn].Swap(nil) {
		<-c.progress
	}
	switch {
	case done.panicked != nil:
		panic(done.panicked)
	case done == &c.accepted:
		c.plainHit(int(c.pending[turn]), result)
	default:
		*result = done.result
	}
	return done.err
}
