package fsmodel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

const (
	// maxCalls ends a run that loops.
	maxCalls = 100_000
	// Runs end on a multiple of runGrain, so that two which differ only in how
	// often they read the clock leave the same state.
	runGrain = 50 * time.Microsecond
)

var (
	errNoRun = errors.New("no run is under way")
	errLoops = fmt.Errorf("a run made more than %d calls", maxCalls)
)

// A watcher is told of each call before it happens. Calls count from 1, and the
// note is for a [Step].
type watcher func(call int, op Op, note string)

// A life is one process of the subject. It lasts for one run, unless the subject
// is [Resident].
type life struct {
	*explorer
	world    *world
	process  process
	resident func() (string, error)
	cancel   context.CancelFunc
	bubble   *bubble // nil while package time shows the host's clock

	// The world's lock guards these: a subject with goroutines must get a verdict, not a corrupt checker.
	running bool
	calls   int
	watch   watcher
	fault   error
}

// live calls use with a new process in w.
func (e *explorer) live(w *world, use func(*life)) {
	l := &life{explorer: e, world: w}
	l.process.life, l.process.randomNames = l, e.randomNames
	whole := func() {
		defer l.end()
		use(l)
	}
	if e.timing == hostTime {
		whole()
	} else {
		l.inBubble(whole)
	}
}

func (l *life) end() {
	l.world.mu.Lock()
	l.process.dead = true
	l.world.mu.Unlock()
	if l.cancel != nil {
		l.process.cancelled.Store(true)
		l.cancel()
	}
}

// run runs the subject once.
func (l *life) run(watch watcher) (result outcome) {
	l.executions++
	if l.maxExecutions > 0 && l.executions > l.maxExecutions {
		l.stop(errLimit)
	}
	l.stop(l.ctx.Err())
	defer func() {
		if panicked := recover(); panicked != nil {
			l.stop(fmt.Errorf("the subject panicked%s: %v", l.where(), panicked))
			result.err = l.stopped
		}
	}()
	l.showTime()
	result = l.call(watch)
	l.catchUp()
	l.world.mu.Lock()
	defer l.world.mu.Unlock()
	result.inputsRead, l.process.inputsRead = l.process.inputsRead, 0
	if l.process.hung && l.hang == nil {
		l.hang = fmt.Errorf("the subject hangs%s: %w", l.where(), errWouldBlock)
	}
	l.process.seen.add(uint64(l.calls))
	if l.resident == nil {
		l.world.closeHandles()
	}
	l.world.roundUp()
	return result
}

// call lets the subject's calls through until it returns.
func (l *life) call(watch watcher) (result outcome) {
	l.world.mu.Lock()
	l.running, l.calls, l.watch = true, 0, watch
	l.world.mu.Unlock()
	defer func() {
		l.world.mu.Lock()
		defer l.world.mu.Unlock()
		l.running = false
		l.stop(l.fault)
		if op := l.stray.Load(); op != nil {
			l.stop(fmt.Errorf("%q was called when no run was under way: a run must wait for its goroutines, "+
				"and only a Resident subject may keep its filesystem for the next", op))
		}
	}()
	l.answered()
	fsys := &FS{world: l.world, process: &l.process}
	result.output, result.err = l.subject(fsys, fsys)
	return result
}

// announce comes before each call.
func (l *life) announce(op Op, note string) error {
	l.catchUp()
	l.world.mu.Lock()
	defer l.world.mu.Unlock()
	if !l.running {
		if !l.process.cancelled.Load() && note != timeNowNote {
			l.stray.CompareAndSwap(nil, new(op))
		}
		return errNoRun
	}
	if l.calls++; l.calls > maxCalls {
		l.fault = errLoops
		if l.bubble != nil {
			runtime.Goexit() // this may be a goroutine that polls while hours pass
		}
		panic(errLoops)
	}
	if l.watch != nil {
		l.watch(l.calls, op, note)
	}
	return nil
}

func (w *world) roundUp() { w.elapsed = (w.elapsed + runGrain - 1).Truncate(runGrain) }

// endProcess is what an event that ends a process does first.
func (w *world) endProcess(inRun bool) {
	w.closeHandles()
	if inRun {
		w.roundUp()
	}
}
