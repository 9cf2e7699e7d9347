package watched

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/watchlist"
)

// retryScanAfter is the pause after a scan has failed, as on a file that may not be read.
const retryScanAfter = 500 * time.Millisecond

// watchedTree is a selection that counts as a whole.
type watchedTree struct {
	live *settle.Live
	// was is as the run found it, and now is the latest. Both are nil until a scan succeeds.
	was, now *settle.Snapshot
	warn     func(error)
	failing  bool
}

// addTrees takes the selections as they are now.
func (in *Inputs) addTrees(selections []settle.Selection) {
	if in.watch.lives == nil {
		in.watch.lives = map[string]*settle.Live{}
	}
	for _, selection := range selections {
		lives, key := in.watch.lives, question.Spell(selection)
		isNew := lives[key] == nil
		if isNew {
			lives[key] = in.watch.Index.Live(selection)
		}
		tree := &watchedTree{live: lives[key], warn: in.watch.Options.Warn}
		tree.scan(in.ctx)
		tree.was, in.trees = tree.now, append(in.trees, tree)
		if isNew {
			in.watch.Index.Save() // so that later sessions need not read it all again
		}
	}
}

func (t *watchedTree) scan(ctx context.Context) {
	now, err := t.live.Scan(ctx)
	if err == nil {
		t.now = now
	} else if !t.failing && ctx.Err() == nil && t.warn != nil {
		t.warn(fmt.Errorf("cannot watch the inputs for now: %w", err))
	}
	t.failing = err != nil
}

// wait returns when the tree may have changed since the last scan.
func (t *watchedTree) wait(ctx context.Context) {
	if t.failing {
		pause(ctx, retryScanAfter)
	} else {
		_, _ = t.live.Wait(ctx, t.now) // the next scan says what is wrong
	}
}

func (t *watchedTree) differences(ctx context.Context) (found []watchlist.Difference) {
	switch t.scan(ctx); {
	case t.now == nil:
		return nil
	case t.was == nil:
		return []watchlist.Difference{{Change: settle.Change{Op: settle.Modified, Path: "."}}}
	case t.was.Digest() == t.now.Digest():
		return nil
	}
	for _, change := range settle.Diff(t.was, t.now) {
		entry, _ := t.now.Lookup(change.Path)
		found = append(found, watchlist.Difference{Change: change, Now: question.Answer(entry.Digest)})
	}
	return found
}

// isOwn reports whether a difference in a tree is known to be the run's doing.
func (in *Inputs) isOwn(d watchlist.Difference) bool {
	switch path := in.absolute(d.Path); {
	case in.IsStream(path), in.feed != nil && in.paths.Owns(path):
		return true
	case in.ended:
		return false
	}
	return in.Outputs.Covers(d.Path) || in.Cleans(d.Path)
}

// acceptOwnWrites takes the trees as the run has left them, unless something else has changed there.
func (in *Inputs) acceptOwnWrites(trees []*watchedTree) (accepted bool) {
	var changed []string
	for _, tree := range trees {
		for _, d := range slices.DeleteFunc(tree.differences(in.ctx), in.isOwn) {
			changed = append(changed, d.Path)
		}
	}
	if in.overlapped = len(changed) > 0; in.feed == nil && !in.began.IsZero() {
		in.overlapped = !in.watch.guess.ended(changed, time.Since(in.began))
	}
	if in.overlapped {
		return false
	}
	for _, tree := range trees {
		tree.was = tree.now
	}
	return true
}
