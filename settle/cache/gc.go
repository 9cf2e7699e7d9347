package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/stored"
)

// tableShare is the store's cap for each byte that tables may take.
const tableShare = 8

// GCReport says what a collection did. Sizes are bytes on disk.
type GCReport struct {
	Results, Pinned int // left in the store; Pinned are among Results
	Removed         int // results evicted
	Size, Freed     int64
}

var errDisabled = errors.New("the cache is disabled")

// GC trims the local store to Options.MaxSize and MaxAge, evicting the least
// recently used results first and never a pinned one. Close does this by itself
// when it is due. Other processes may go on using the store meanwhile.
func (c *Cache) GC(ctx context.Context) (GCReport, error) {
	if !c.enabled() {
		return GCReport{}, errDisabled
	}
	c.saveTables()
	return c.collect(ctx, c.opts.MaxSize)
}

// trimIfDue collects daily, or sooner once the running total passes the cap.
func (c *Cache) trimIfDue() {
	written := c.local.Written.Swap(0)
	if written == 0 {
		return
	}
	now := c.now()
	size, collected := c.dir.Usage(now)
	if size += written; size <= c.opts.MaxSize && now.Sub(collected).Abs() < evict.RefreshEvery {
		c.warnLocal(c.storeFolder, c.dir.SetUsage(size, collected))
		return
	}
	target := c.opts.MaxSize - c.opts.MaxSize/5 // room for many runs before the next collection
	report, err := c.collect(context.Background(), target)
	switch {
	case err != nil:
		c.warnLocal(c.storeFolder, err)
	case report.Removed > 0 && written > target && report.Size < written:
		c.warn(&c.warnedSize, fmt.Errorf("cache: this run stored %d bytes, too much for the store's cap of %d, "+
			"so some of it was evicted at once and will run again: raise the cap", written, c.opts.MaxSize))
	}
}

// collect evicts what has expired and, if the store is over its cap, enough to fit in target.
func (c *Cache) collect(ctx context.Context, target int64) (GCReport, error) {
	c.storeFolder.Sweep()
	c.indexFolder.Sweep()
	held, err := c.dir.Inventory(ctx, c.opts.waitingWorkers())
	if err == nil {
		err = held.Read(ctx, func(int, *stored.Result) {})
	}
	if err != nil {
		return GCReport{}, err
	}
	now := c.now()
	evicted, before, after, err := held.Collect(ctx, evict.Caps{Size: c.opts.MaxSize, Target: target, Age: c.opts.MaxAge}, now)
	c.narrator.Removed(cachefact.RemovedPrune, evicted...)
	c.narrator.Reconcile(ctx, held)
	c.tables.Trim(c.opts.MaxSize/tableShare, held.HasResult)
	for _, rule := range c.rules.Load().byName {
		if rule.table != nil {
			rule.table.Forget()
		}
	}
	if before > 0 {
		c.warnLocal(c.storeFolder, c.dir.SetUsage(after, now))
	}
	c.local.Written.Store(0)
	report := GCReport{Removed: len(evicted), Size: after, Freed: before - after}
	for _, item := range held.Results {
		if report.Results++; held.IsPinned(item.Key) {
			report.Pinned++
		}
	}
	return report, err
}
