package live

import (
	"context"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

const (
	// Where every folder has a watch, an ordinary write ends a wait at once, and
	// polling is only for what fires nothing, such as a rename above the root.
	slowPoll, fastPoll = time.Second, 25 * time.Millisecond
	// restPerScan keeps polling to about a tenth of one core.
	restPerScan = 10

	// Two programs that wait on one file fire each other's watches, so files get theirs back ever less often.
	firstRearm, longestRearm = 100 * time.Millisecond, time.Minute
	// A save is a few events in a row. After more than this many that changed nothing, it is noise.
	eagerWakes = 8
)

// Wait returns the first snapshot whose digest is not since.
func (v *View) Wait(ctx context.Context, since index.Digest) (Result, error) {
	v.ensureSet()
	fsys := v.scanner.Disk
	interrupted := func() bool { return ctx.Err() != nil || disk.Await(ctx, fsys, v.set.watcher, 0) }
	var (
		rearmAt    time.Time
		rearmAfter = firstRearm
		wakes      int
		confirming bool
	)
	for {
		began := fsys.Clock().Now
		now, err := v.scan(ctx)
		if err != nil || now.Digest() != since {
			return now, err
		}
		v.set.scans++
		took := max(fsys.Clock().Now.Sub(began), 0)
		if !confirming {
			// Folders come first, since they are few and their watches end the wait.
			if v.arm(onlyFolders, interrupted) && !began.Before(rearmAt) {
				folders := len(v.unconfirmed)
				if v.credit = unlimited; v.arm(allFiles, interrupted) && len(v.unconfirmed) > folders {
					rearmAt, rearmAfter = began.Add(rearmAfter), min(2*rearmAfter, longestRearm)
				}
			}
			if confirming = len(v.unconfirmed) > 0; confirming {
				continue
			}
		}
		confirming = false

		poll := fastPoll
		if v.hearsAll(now.Snapshot) {
			poll = slowPoll
		}
		if wakes > eagerWakes {
			fsys.Sleep(ctx, max(fastPoll/2, took*restPerScan/2))
		}
		resting := fsys.Clock().Now
		if wakes++; !disk.Await(ctx, fsys, v.set.watcher, max(poll, took*restPerScan)) || fsys.Clock().Now.Sub(resting) > 4*fastPoll {
			wakes = 0
		}
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
	}
}

// hearsAll reports whether all of a snapshot lies in watched folders.
func (v *View) hearsAll(found *snapshot.Snapshot) bool {
	isNoTree := func(path string) bool { return len(found.TreesAt(path)) == 0 }
	return len(v.tops) > 0 && !slices.ContainsFunc(v.tops, func(top *folder) bool { return !top.hearing }) &&
		!slices.ContainsFunc(found.Spelled, isNoTree)
}
