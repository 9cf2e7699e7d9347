package cache

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/recheck"
	"github.com/fsclock/fsclock/settle/internal/setlist"
)

// run is one call of Each, Run or Plan.
type run struct {
	cache   *Cache
	outer   context.Context // uploads outlive a loop that was left early
	ctx     context.Context
	cancel  context.CancelFunc
	asker   *question.Asker
	uploads errgroup.Group
	dry     bool // look, but change nothing
	sets    setlist.Lists
	// ownSetsOnly leaves the usual sets alone, since one may ask the very question that this run is answering.
	ownSetsOnly bool

	shifts recheck.Shifts // started only if tasks run side by side
}

func newRun(ctx context.Context, c *Cache) *run {
	r := &run{cache: c, outer: ctx, sets: setlist.Lists{Failed: c.noteDamage}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.asker = question.NewAsker(r.ctx, question.Source{Index: c.index, Disk: c.fsys, LookupEnv: c.opts.LookupEnv, Workers: c.opts.workers(), Surroundings: c.surroundings})
	r.uploads.SetLimit(c.opts.remoteWorkers())
	return r
}

func (r *run) finish() {
	r.cancel()
	r.uploads.Wait()
	r.asker.Close()
}

// scan returns this run's snapshot of a selection, and records nothing.
func (r *run) scan(selection settle.Selection) (*settle.Snapshot, error) {
	reply := r.asker.Ask(question.Over(question.Selection, selection))
	return reply.Snapshot, reply.Err
}
