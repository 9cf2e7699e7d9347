// Package recheck owns the check of inputs that many tasks share. A scan that begins
// after several tasks have ended vouches for them all. Were each to scan a tree that
// they share, the time would grow with the square of its files. So they wait a little
// for one another, and other tasks run in their place.
package recheck

import (
	"context"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle"
)

const (
	// LeastToShare is how many entries a snapshot needs for its scan to be worth waiting for.
	LeastToShare = 128
	// A round waits this many times as long as the last scan took, which bounds the scans' share of the work.
	restPerScan, longestRest = 30, 500 * time.Millisecond
)

// Check is one watch of a snapshot for all the tasks of a run.
type Check struct {
	ctx    context.Context
	shifts *Shifts
	watch  func() (*settle.Watch, error)

	mu   sync.Mutex
	next *round // not yet begun
	rest time.Duration
}

// round is one scan, and what it found.
type round struct {
	done    chan struct{}
	touched []string
	err     error
}

// CheckOf must come within a step, before the task's work.
func (s *Shifts) CheckOf(ctx context.Context, index *settle.Index, snapshot *settle.Snapshot) (*Check, error) {
	held, _ := s.checks.LoadOrStore(snapshot, &Check{ctx: ctx, shifts: s, watch: sync.OnceValues(func() (*settle.Watch, error) {
		return index.Watch(ctx, snapshot)
	})})
	_, err := held.(*Check).watch()
	return held.(*Check), err
}

// Changed is Watch.Changed, by a scan that begins after this call does.
func (c *Check) Changed() ([]string, error) {
	c.mu.Lock()
	leads := c.next == nil
	if leads {
		c.next = &round{done: make(chan struct{})}
	}
	joined, rest := c.next, c.rest
	c.mu.Unlock()

	defer c.shifts.standAside()()
	if leads {
		select {
		case <-time.After(rest):
		case <-c.shifts.drained:
		case <-c.ctx.Done():
		}
		c.scan(joined)
	}
	<-joined.done
	return joined.touched, joined.err
}

func (c *Check) scan(r *round) {
	defer close(r.done)
	c.mu.Lock()
	c.next = nil
	c.mu.Unlock()

	began := time.Now()
	watch, _ := c.watch()
	r.touched, r.err = watch.Changed(context.WithoutCancel(c.ctx)) // the work is done, so an interrupt is no fault of its inputs
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rest = min(restPerScan*time.Since(began), longestRest)
}
