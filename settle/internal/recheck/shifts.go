package recheck

import (
	"sync"
	"sync/atomic"
)

// Shifts shares numbered steps, in order, among workers. One that must wait for a check has another take its place.
type Shifts struct {
	steps   int
	do      func(step int)
	drained chan struct{} // closed once every step has begun
	checks  sync.Map      // *Check by *settle.Snapshot

	next    atomic.Int64
	surplus atomic.Int64 // workers that are back from standing aside; that many must leave
	workers sync.WaitGroup
}

// Start begins the steps in the background. It is called once.
func (s *Shifts) Start(workers, steps int, do func(step int)) {
	s.steps, s.do, s.drained = steps, do, make(chan struct{})
	for range min(workers, steps) {
		s.workers.Go(s.work)
	}
}

// Started reports whether there are any steps.
func (s *Shifts) Started() bool { return s.steps > 0 }

// Wait returns once every step is done.
func (s *Shifts) Wait() { s.workers.Wait() }

func (s *Shifts) work() {
	for {
		if extra := s.surplus.Load(); extra > 0 {
			if s.surplus.CompareAndSwap(extra, extra-1) {
				return
			}
			continue
		}
		step := int(s.next.Add(1)) - 1
		if step == s.steps {
			close(s.drained)
		}
		if step >= s.steps {
			return
		}
		s.do(step)
	}
}

// standAside is called within a step, whose work must be all but done.
func (s *Shifts) standAside() (back func()) {
	s.workers.Go(s.work)
	return func() { s.surplus.Add(1) }
}
