package audit

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/fsclock/fsclock/settle"
)

// Rules returns [SystemClock], [TempProbe] and [Settle].
func Rules() []Subject {
	return []Subject{SystemClock(), TempProbe(), Settle()}
}

// SystemClock is the usual rule. It reads a file, notes its size and mtime, and
// trusts them unless the mtime is after the run's start by the system clock, or
// is a whole second within two seconds of it.
func SystemClock() Subject {
	return naiveRule("system-clock", func() (settle.Start, error) {
		now := time.Now()
		// A probe from the next instant adds nothing to the system clock.
		return settle.Start{System: now, Probe: now.Add(time.Nanosecond)}, nil
	})
}

// TempProbe is [SystemClock] with a second start time, the mtime of a file
// written in the temp folder.
func TempProbe() Subject {
	return naiveRule("temp-probe", func() (settle.Start, error) {
		now := time.Now()
		probe, err := probeTime("")
		return settle.Start{System: now, Probe: probe}, err
	})
}

func naiveRule(name string, takeStart func() (settle.Start, error)) Subject {
	open := func(_ context.Context, site Site) (Cache, error) {
		cache := &naiveCache{path: site.Path(), takeStart: takeStart}
		return cache.run, nil
	}
	return Subject{Name: name, Open: open}
}

type naiveCache struct {
	path      string
	takeStart func() (settle.Start, error)
	// trusted is nil while the file has to be read again.
	trusted fs.FileInfo
	content string
}

func (c *naiveCache) run(_ context.Context, afterRead func()) (Result, error) {
	start, err := c.takeStart()
	if err != nil {
		return Result{}, err
	}
	if c.unchanged() {
		afterRead()
		return Result{Output: c.content, Reused: true}, nil
	}

	content, err := os.ReadFile(c.path)
	if err != nil {
		return Result{}, err
	}
	afterRead()
	info, err := os.Stat(c.path)
	if err != nil {
		return Result{}, err
	}
	c.content, c.trusted = string(content), info
	if start.AfterStart(info.ModTime()) {
		c.trusted = nil
	}
	return Result{Output: c.content}, nil
}

func (c *naiveCache) unchanged() bool {
	if c.trusted == nil {
		return false
	}
	info, err := os.Stat(c.path)
	return err == nil && info.Size() == c.trusted.Size() && info.ModTime().Equal(c.trusted.ModTime())
}

// Settle is a [settle.Index] with default settings, opened anew for each run,
// which scans the subject's folder.
func Settle() Subject {
	return indexSubject("settle", func(ctx context.Context, index *settle.Index, input string) (settle.Entry, error) {
		snapshot, err := index.Scan(ctx, settle.Selection{})
		if err != nil {
			return settle.Entry{}, err
		}
		entry, ok := snapshot.Lookup(input)
		if !ok {
			return entry, fmt.Errorf("settle's scan left out %s", input)
		}
		return entry, nil
	})
}

type lookup func(ctx context.Context, index *settle.Index, input string) (settle.Entry, error)

func indexSubject(name string, look lookup) Subject {
	open := func(_ context.Context, site Site) (Cache, error) {
		return func(ctx context.Context, afterRead func()) (Result, error) {
			index, err := settle.Open(site.Dir, settle.Options{StateDir: site.State})
			if err != nil {
				return Result{}, err
			}
			entry, err := look(ctx, index, site.Input)
			if err != nil {
				return Result{}, err
			}
			afterRead()
			return Result{Output: entry.Digest.String(), Reused: index.Stats().Read == 0}, index.Save()
		}, nil
	}
	return Subject{Name: name, Open: open}
}
