package audit

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/fsclock/fsclock/settle"
)

const (
	// shortestAge exceeds every kernel's tick, which may differ between this mount and the temp folder's.
	shortestAge = 25 * time.Millisecond
	longestWait = 10 * time.Second
)

// letInputsAge waits until no rule has cause to doubt the files written so far.
// A hazard shows nothing against a subject that never trusted its input.
func (a *auditor) letInputsAge(ctx context.Context) error {
	age := shortestAge
	for _, subject := range a.Subjects {
		age = max(age, subject.MinAge)
	}
	written, err := probeTime(a.folder)
	if err != nil {
		return err
	}
	began := time.Now()
	for time.Since(began) < longestWait {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(shortestAge):
		}
		start := settle.Start{System: time.Now()}
		if start.Probe, err = probeTime(a.folder); err != nil {
			return err
		}
		if time.Since(began) >= age && !start.AfterStart(written) {
			return nil
		}
	}
	if last, err := probeTime(a.folder); err != nil || last.After(written) {
		// The mount's clock runs far ahead of the system's, which the audit will show.
		return err
	}
	return errors.New("the times of new files did not move in " + longestWait.String())
}

// probeTime returns the mtime of a new file in dir, or in the temp folder if dir is empty.
func probeTime(dir string) (time.Time, error) {
	probe, err := os.CreateTemp(dir, "clockprobe-")
	if err != nil {
		return time.Time{}, err
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	if _, err := probe.Write([]byte{0}); err != nil {
		return time.Time{}, err
	}
	info, err := probe.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
