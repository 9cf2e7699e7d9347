package settle

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxWait bounds Stamper.Wait. It covers a filesystem that rounds up to 2 s.
	maxWait = 5 * time.Second

	// shortTick is above the longest tick of a fine-grained filesystem, NTFS's 15.6 ms.
	shortTick = 20 * time.Millisecond

	firstPoll, longestPoll = 500 * time.Microsecond, 50 * time.Millisecond
)

// ErrStillRecent is wrapped when a file's time does not settle within the 5 s that Stamper.Wait allows.
var ErrStillRecent = errors.New("its time is still too recent to settle")

// Wait returns once a run that starts now would find the times of these files
// and folders settled, and makes the Stamper's next call begin such a run. That
// takes a tick, or up to 2 s where times are whole seconds. It does not wait for
// a writer to close or for a young file to grow old.
func (s *Stamper) Wait(ctx context.Context, paths ...string) error {
	r := s.run()
	defer s.current.Store(nil)
	deadline := r.fsys.Clock().Now.Add(maxWait)
	starts := map[*mount]Start{}
	for _, path := range paths {
		stat, m, err := r.statPath(path, true)
		if err != nil {
			return err
		}
		if m.judge(starts[m], &stat) == Settled {
			continue
		}
		settled, err := r.poll(ctx, min(maxWait, deadline.Sub(r.fsys.Clock().Now)), func() bool {
			starts[m] = r.likelyStart(m)
			return m.judge(starts[m], &stat) == Settled
		})
		if err != nil {
			return err
		}
		if !settled {
			return fmt.Errorf("wait for %s: %w", path, ErrStillRecent)
		}
	}
	return nil
}

// likelyStart is startNow, except that a clock which cannot be read is taken to
// be only a tick behind. That may decide how long to wait, never what is settled.
func (r *run) likelyStart(m *mount) Start {
	start := r.startNow(m)
	if start.Source == FromMargin {
		start.Probe = start.System.Add(-shortTick)
	}
	return start
}

// poll calls done until it holds, for at most limit.
func (r *run) poll(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	for pause, waited := firstPoll, time.Duration(0); !done(); pause = min(pause*3/2, longestPoll) {
		if waited >= limit {
			return false, nil
		}
		if err := r.fsys.Sleep(ctx, pause); err != nil {
			return false, err
		}
		waited += pause
	}
	return true, nil
}
