package cache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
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
	contents, err := c.dir.Contents(ctx)
	if err != nil {
		return GCReport{}, err
	}
	return c.collect(ctx, contents, c.maxSize())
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
	ctx := context.Background()
	contents, err := c.dir.Contents(ctx)
	if err == nil {
		target := c.maxSize()
		if totalSize(contents) > target {
			target -= target / 5 // room for many runs before the next collection
		}
		_, err = c.collect(ctx, contents, target)
	}
	if err != nil {
		c.warnLocal(c.storeFolder, err)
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

func totalSize(contents store.Contents) (size int64) {
	for _, item := range slices.Concat(contents.Entries, contents.Blobs) {
		size += sizeOnDisk(item.Size)
	}
	return size
}

// holding is an entry of the local store. One that is neither a result nor
// question sets is damaged, or another version's.
type holding struct {
	store.Item
	result      *record
	isQuestions bool
	blobs       []store.Blob
	pinned      bool
}

func (c *Cache) readHoldings(ctx context.Context, contents store.Contents) ([]holding, error) {
	holdings := make([]holding, len(contents.Entries))
	failures := make([]error, len(holdings))
	parallel(c.opts.workers(), len(holdings), func(i int) {
		h := &holdings[i]
		h.Item = contents.Entries[i]
		_, h.pinned = slices.BinarySearchFunc(contents.Pins, h.Key, compareKeys)
		entry, err := c.dir.Get(ctx, h.Key)
		if err != nil {
			if !store.IsMiss(err) {
				failures[i] = err
			}
			return
		}
		h.blobs = entry.Blobs
		if h.isQuestions = isQuestionSets(entry); !h.isQuestions {
			h.result, _ = decodeRecord(entry)
		}
	})
	return holdings, cmp.Or(failures...)
}

// collect evicts until nothing has expired and the store fits in target.
func (c *Cache) collect(ctx context.Context, contents store.Contents, target int64) (GCReport, error) {
	c.dir.Sweep()
	c.indexFolder.Sweep()
	holdings, err := c.readHoldings(ctx, contents)
	if err != nil {
		return GCReport{}, err
	}
	before, now := totalSize(contents), c.now()
	s := newSweep(c, holdings, contents.Blobs, before)
	s.removeOrphans(func(item store.Item) bool { return s.size > target || now.Sub(item.Used) > orphanGrace })

	slices.SortStableFunc(holdings, func(a, b holding) int { return a.Used.Compare(b.Used) })
	var report GCReport
	var evicted []store.Key
	kept := map[store.Key]bool{}
	for _, h := range holdings {
		due := !h.isQuestions && !h.pinned && (s.size > target || c.expired(h.Item, now))
		switch gone := due && ctx.Err() == nil && s.evict(h); {
		case h.result == nil:
		case gone:
			evicted = append(evicted, h.Key)
		default:
			kept[h.Key] = true
			if h.pinned {
				report.Pinned++
			}
		}
	}
	c.journal.removed(pruned, evicted...)
	c.journal.reconcile(holdings, kept)
	c.trimTables(kept)
	if before > 0 {
		c.writeUsage(s.size, now)
	}
	c.local.written.Store(0)
	report.Results, report.Removed, report.Size, report.Freed = len(kept), len(evicted), s.size, before-s.size
	return report, cmp.Or(s.err, ctx.Err())
}

// trimTables drops the rows of results that are gone, and the oldest tables beyond their share.
func (c *Cache) trimTables(kept map[store.Key]bool) {
	c.tableFolder.Sweep()
	room := c.maxSize() / tableShare
	for _, file := range c.tableFiles("") {
		table := c.readTable(file.name)
		var staying []int
		for i := range table.rows.len() {
			if full := table.row(i); full != nil && kept[full.key] {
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
