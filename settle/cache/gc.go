package cache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	blockSize = 4096
	// orphanGrace spares the blobs of a task that is still running elsewhere.
	orphanGrace = time.Hour
	// tableShare is the store's cap for each byte that tables may take.
	tableShare = 8
	usageName  = "usage"
)

// sizeOnDisk counts whole blocks, since most entries are far smaller than one.
func sizeOnDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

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
	if err := c.saveTables(); err != nil {
		c.warnLocal(c.tableFolder, err)
	}
	return c.collect(ctx, c.maxSize())
}

func (c *Cache) maxSize() int64 {
	if c.opts.MaxSize < 0 {
		return math.MaxInt64
	}
	return c.opts.MaxSize
}

func (c *Cache) expired(item store.Item, now time.Time) bool {
	return c.opts.MaxAge > 0 && now.Sub(item.Used) > c.opts.MaxAge
}

// trimIfDue collects daily, or sooner once the running total passes the cap.
func (c *Cache) trimIfDue() {
	written := c.local.written.Swap(0)
	if written == 0 {
		return
	}
	now := c.now()
	size, collected := c.readUsage(now)
	if size += written; size <= c.maxSize() && now.Sub(collected).Abs() < store.RefreshEvery {
		c.writeUsage(size, collected)
		return
	}
	target := c.maxSize() - c.maxSize()/5 // room for many runs before the next collection
	report, err := c.collect(context.Background(), target)
	switch {
	case err != nil:
		c.warnLocal(c.storeFolder, err)
	case report.Removed > 0 && written > target && report.Size < written:
		c.warn(&c.warnedSize, fmt.Errorf("cache: this run stored %d bytes, too much for the store's cap of %d, "+
			"so some of it was evicted at once and will run again: raise the cap", written, c.maxSize()))
	}
}

func usageFormat() statefile.Format {
	return statefile.Format{Magic: "settle usage\n", Version: 1, MaxSize: 2 * binary.MaxVarintLen64}
}

// readUsage gives an estimate: parallel writers may lose each other's additions,
// which the daily collection puts right.
func (c *Cache) readUsage(now time.Time) (size int64, collected time.Time) {
	payload, err := c.storeFolder.Read(usageName, usageFormat())
	if err != nil {
		return 0, now
	}
	fields := cursor{data: payload.Bytes}
	return int64(min(fields.number(), 1<<62)), time.Unix(int64(fields.number()), 0)
}

func (c *Cache) writeUsage(size int64, collected time.Time) {
	err := c.storeFolder.Write(usageName, usageFormat(), func(w io.Writer) error {
		_, err := w.Write(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(size)), uint64(collected.Unix())))
		return err
	})
	if err != nil {
		c.warnLocal(c.storeFolder, err)
	}
}

// collect evicts what has expired and, if the store is over its cap, enough to fit in target.
func (c *Cache) collect(ctx context.Context, target int64) (GCReport, error) {
	c.dir.Sweep()
	c.indexFolder.Sweep()
	held, err := c.takeInventory(ctx)
	if err != nil {
		return GCReport{}, err
	}
	s, now := newSweep(c.dir, held), c.now()
	before := s.left
	if before <= c.maxSize() {
		target = c.maxSize()
	}
	s.removeOrphans(func(item store.Item) bool { return s.left > target || now.Sub(item.Used) > orphanGrace })
	var evicted []store.Key
	for _, i := range s.candidates() {
		item, isResult := held.Entries[i], held.holdings[i].kind == holdsResult
		if due := s.left > target || c.expired(item, now); due && ctx.Err() == nil && s.evict(i) && isResult {
			evicted = append(evicted, item.Key)
		}
	}
	c.journal.removed(pruned, evicted...)
	c.journal.reconcile(held)
	c.trimTables(held)
	if before > 0 {
		c.writeUsage(s.left, now)
	}
	c.local.written.Store(0)
	report := GCReport{Removed: len(evicted), Size: s.left, Freed: before - s.left}
	for item := range held.results {
		if report.Results++; held.isPinned(item.Key) {
			report.Pinned++
		}
	}
	return report, cmp.Or(s.err, ctx.Err())
}

// trimTables drops the rows of results that are gone, and the oldest tables beyond their share.
func (c *Cache) trimTables(held *inventory) {
	c.tableFolder.Sweep()
	room := c.maxSize() / tableShare
	for _, file := range c.tableFiles("") {
		table := c.readTable(file.name)
		var staying []int
		for i := range table.rows.len() {
			if full := table.row(i); full != nil && held.hasResult(full.key) {
				staying = append(staying, i)
			}
		}
		if room -= file.size; room < 0 || len(staying) == 0 {
			c.removeTable(file.name)
		} else if len(staying) < table.rows.len() {
			if _, err := c.writeTable(file.name, table.tableKey, table.only(staying)); err != nil {
				c.removeTable(file.name)
			}
		}
	}
	for _, rule := range c.rules.Load().byName {
		if rule.table != nil {
			rule.table.forget()
		}
	}
}
