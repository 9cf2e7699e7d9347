package watched

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/watchlist"
	"github.com/fsclock/fsclock/settle/trace"
)

const (
	// A burst of saves has ended when the inputs stay the same for burstGap, or after longestBurst.
	burstGap, longestBurst = 15 * time.Millisecond, 2 * time.Second
	// Looks are at least pollInterval apart where nothing can be watched, and take at most 1 part in idleShare of the time.
	pollInterval, idleShare = 25 * time.Millisecond, 10
)

// Inputs is what one run of a watched command depends on, as far as is known.
type Inputs struct {
	Command
	// Seen and Record are the result's, once the run or the replay has one.
	Seen   []question.Observation
	Record effect.Record

	ctx   context.Context
	watch *Watch
	asker *question.Asker
	paths *watchlist.List
	trees []*watchedTree

	feed    *trace.Feed  // nil unless the command is traced
	news    []trace.Path // taken from the feed, and not yet added
	traced  []trace.Path // the report's, once the command has ended
	whole   bool         // the feed has told of all that was read
	started chan struct{}
	began   time.Time // zero for a replay
	ended   bool
	// overlapped says that the changes were made while an untraced command ran.
	overlapped bool
}

// newInputs must come before the run.
func (w *Watch) newInputs(ctx context.Context, c Command) *Inputs {
	in := &Inputs{Command: c, ctx: ctx, watch: w, started: make(chan struct{})}
	source := question.Source{Index: w.Index, Disk: cmp.Or(w.Options.Disk, disk.Native()), Workers: 1}
	if c.Places != nil && c.Cached {
		source.Surroundings = c.Places
		in.feed, _ = trace.NewFeed() // without one, it is as if there were no trace
	}
	in.asker = question.NewAsker(ctx, source)
	in.paths = watchlist.New(in.asker)
	in.addExecutable()
	if in.addTrees(c.Declared); in.guesses() {
		// No one can tell who writes, so for now only what git would track counts.
		selections := slices.Clone(c.Whole)
		for i := range selections {
			selections[i].Gitignore = true
		}
		in.addTrees(selections)
	}
	return in
}

// guesses reports whether neither a trace nor -i says what the inputs are.
func (in *Inputs) guesses() bool { return in.feed == nil && len(in.Declared) == 0 }

func (in *Inputs) close() {
	in.paths.Close()
	in.asker.Close()
	if in.feed != nil {
		in.feed.Close()
	}
}

// Starting comes just before the command starts, and returns where the tracer is to report.
func (in *Inputs) Starting() *trace.Feed {
	in.began = time.Now()
	close(in.started)
	return in.feed
}

// Reported takes the trace, once the command has ended.
func (in *Inputs) Reported(report *trace.Report) {
	in.traced, in.whole = report.Paths, !slices.ContainsFunc(report.Gaps, in.hidesReads)
}

// conclude adds what is known only once the run has ended.
func (in *Inputs) conclude() {
	in.takeNews()
	in.addNews()
	if in.paths.Ended(); in.whole { // or else another process may still be writing for the command
		in.reclaim()
	}
	blind := in.addResult()
	// The new trees come first, so that no moment is covered by neither.
	running := len(in.trees)
	if blind && (len(in.Declared) == 0 || in.HasDepfile) {
		in.addTrees(in.Whole)
	}
	if in.acceptOwnWrites(in.trees[:running]) && in.guesses() {
		in.trees = in.trees[running:]
	}
	in.ended = true
}

// await returns when the inputs have changed and come to rest, or ctx is done.
func (in *Inputs) await(ctx context.Context) Trigger {
	for ctx.Err() == nil {
		found := in.differences(true)
		if len(found) == 0 {
			in.overlapped = false
			in.awaitDifference(ctx)
			continue
		}
		for began := time.Now(); len(found) > 0 && pause(ctx, burstGap); {
			last := found
			if found = in.differences(true); len(found) > 0 && (slices.Equal(found, last) || time.Since(began) > longestBurst) {
				trigger := Trigger{MaybeOwn: in.feed == nil && (!in.ended || in.overlapped)}
				for _, d := range found {
					trigger.Changes = append(trigger.Changes, d.Change)
				}
				return trigger
			}
		}
	}
	return Trigger{}
}

// awaitDifference returns when something may differ.
func (in *Inputs) awaitDifference(ctx context.Context) {
	ctx, found := context.WithCancel(ctx)
	var waits sync.WaitGroup
	defer waits.Wait()
	defer found()
	for _, tree := range in.trees {
		waits.Go(func() {
			defer found()
			tree.wait(ctx)
		})
	}
	for took := time.Duration(0); ctx.Err() == nil; {
		if len(in.news) == 0 {
			in.awaitPaths(ctx, max(pollInterval, idleShare*took))
		}
		began := time.Now()
		if len(in.differences(false)) > 0 {
			return
		}
		took = time.Since(began)
		pause(ctx, min(idleShare*took, burstGap)) // or a log beside the inputs would keep us busy
	}
}

func (in *Inputs) awaitPaths(ctx context.Context, interval time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	if in.feed != nil {
		listener.Go(func() {
			select {
			case <-in.feed.Ready():
				cancel()
			case <-ctx.Done():
			}
		})
	}
	in.paths.Await(ctx, interval)
	cancel()
	listener.Wait()
}

func pause(ctx context.Context, d time.Duration) (whole bool) {
	return disk.Native().Sleep(ctx, d) == nil
}

// differences looks at the paths, and at the trees if asked, and returns what counts in path order.
func (in *Inputs) differences(withTrees bool) (found []watchlist.Difference) {
	in.takeNews()
	in.addNews()
	in.paths.Refresh(in.ctx)
	var inTrees []watchlist.Difference
	if withTrees {
		for _, tree := range in.trees {
			inTrees = append(inTrees, tree.differences(in.ctx)...)
		}
	}
	in.takeNews() // which now has every write of the command's that those looks have seen
	for _, d := range in.paths.Differences() {
		if !in.waives(d.Path) {
			d.Path = fspath.Relative(in.Root, d.Path)
			found = append(found, d)
		}
	}
	found = append(found, slices.DeleteFunc(inTrees, in.isOwn)...)
	slices.SortStableFunc(found, func(a, b watchlist.Difference) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(found, func(a, b watchlist.Difference) bool { return a.Path == b.Path })
}

// waives reports whether an absolute path is never an input.
func (in *Inputs) waives(path string) bool {
	if _, name := fspath.Split(path); name == statefile.FolderName || in.IsStream(path) {
		return true
	}
	rel, inside := fspath.Below(in.Root, path)
	return in.Places != nil && (in.Places.Waives(path) || inside && in.Unstored.Covers(rel))
}
