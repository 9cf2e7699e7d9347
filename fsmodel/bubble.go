package fsmodel

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// A timing is what package time shows to the subject. For all but hostTime the
// subject lives in a synctest bubble, whose clock moves only by sleeping.
type timing uint8

const (
	// hostTime is the quickest, and is for a subject that ignores package time.
	hostTime timing = iota
	// atStart sets the clock to the model's as each run starts, and behindAtStart to hours before that.
	atStart
	behindAtStart
	// following sets it after each call too.
	following
	// asCalls also counts each of those moments as a read of the clock: events can
	// come before it, and what it shows is among the subject's answers.
	asCalls
)

const timeNowNote = "time.Now, if it is read here"

// stuckAfter is far longer than any run that could be searched.
var stuckAfter = 30 * time.Second

var (
	errStuck = errors.New("the model cannot move time.Now: the subject spins on it, " +
		"or one of its goroutines waits for a mutex or for something outside the run")
	errSetBack    = errors.New("the subject uses time.Now, which cannot be set back while it runs: leave out step-back, or use the Clock")
	errHiddenTime = errors.New("a stale schedule passed when run again with time.Now showing the model's clock: " +
		"the subject uses package time too rarely to be checked, or is not repeatable. Give it the Clock")
)

// A bubble is the state of a life's clock.
type bubble struct {
	shown time.Time // the latest time that the model has accounted for
}

// inBubble calls f where time is the checker's to move.
func (l *life) inBubble(f func()) {
	l.bubble = new(bubble)
	returned, done := false, make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		// Check has no testing.T to give, and a bubble needs one only to report to.
		synctest.Test(new(testing.T), func(*testing.T) {
			exited := make(chan struct{})
			go func() {
				defer close(exited)
				f()
				returned = true
			}()
			<-exited
		})
	}()
	select {
	case panicked := <-done:
		switch {
		case returned: // goroutines that were left waiting do no harm
		case panicked != nil:
			l.stop(fmt.Errorf("the subject cannot run%s: %v", l.where(), panicked))
		default:
			l.stop(fmt.Errorf("the subject's goroutine exited%s", l.where()))
		}
	case <-time.After(stuckAfter):
		l.world.mu.Lock()
		defer l.world.mu.Unlock()
		l.running = false
		l.stop(errStuck)
	}
}

// answered comes after each call, and before the first.
func (l *life) answered() {
	if l == nil || l.bubble == nil || l.timing < following {
		return
	}
	if l.timing == asCalls {
		if l.announce(Op{Kind: opClock}, timeNowNote) != nil {
			return
		}
		l.world.mu.Lock()
		l.world.readClock(&l.process)
		l.world.mu.Unlock()
	}
	l.showTime()
}

// showTime moves package time on to the model's.
func (l *life) showTime() {
	if l.bubble == nil {
		return
	}
	l.world.mu.Lock()
	now := l.world.wall(l.world.elapsed)
	if l.timing == behindAtStart {
		now = now.Add(-idleTime - time.Hour)
	}
	switch {
	case l.process.dead:
		now = time.Time{}
	case now.After(l.bubble.shown):
		l.bubble.shown = now
	case now.Before(l.bubble.shown) && l.timing == asCalls:
		l.fault = errSetBack
	}
	l.world.mu.Unlock()
	time.Sleep(time.Until(now))
}

// catchUp lets the time that the subject has slept pass in the model.
func (l *life) catchUp() {
	if l.bubble == nil {
		return
	}
	l.world.mu.Lock()
	defer l.world.mu.Unlock()
	if now := time.Now(); now.After(l.bubble.shown) && !l.process.dead {
		l.world.advance(now.Sub(l.bubble.shown))
		l.bubble.shown = now
	}
}
