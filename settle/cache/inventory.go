package cache

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/store"
)

// inventory is the local store's contents, and what each entry needs. It is
// small enough to hold for millions of results.
type inventory struct {
	store.Contents
	holdings []holding // for each of Entries
}

// holding describes an entry.
type holding struct {
	kind      holdingKind
	questions int32   // of a result: which of Entries has its task's question sets, or -1
	blobs     []int32 // which of Blobs it names
	result    *record // kept only for the fact stream
}

type holdingKind uint8

const (
	holdsOther holdingKind = iota // damaged, or another version's
	holdsResult
	holdsQuestions
	holdsNothing // it has been removed
)

func findItem(items []store.Item, key store.Key) (int32, bool) {
	i, found := slices.BinarySearchFunc(items, key, func(item store.Item, key store.Key) int { return compareKeys(item.Key, key) })
	return int32(i), found
}

func (c *Cache) takeInventory(ctx context.Context) (*inventory, error) {
	contents, err := c.dir.Contents(ctx)
	if err != nil {
		return nil, err
	}
	v := &inventory{contents, make([]holding, len(contents.Entries))}
	var failure atomic.Pointer[error]
	parallel(c.opts.workers(), len(v.holdings), func(i int) {
		entry, err := c.dir.Get(ctx, v.Entries[i].Key)
		if err != nil && !store.IsMiss(err) {
			failure.Store(&err)
		}
		if v.holdings[i] = v.describe(entry); c.opts.Facts == nil {
			v.holdings[i].result = nil
		}
	})
	if err := failure.Load(); err != nil {
		return nil, *err
	}
	return v, nil
}

func (v *inventory) describe(entry store.Entry) holding {
	h := holding{questions: -1}
	for _, blob := range entry.Blobs {
		if i, found := findItem(v.Blobs, store.Key(blob.Sum)); found {
			h.blobs = append(h.blobs, i)
		}
	}
	if isQuestionSets(entry) {
		h.kind = holdsQuestions
	} else if h.result, _ = decodeRecord(entry); h.result != nil {
		h.kind = holdsResult
		if i, found := findItem(v.Entries, h.result.task()); found {
			h.questions = i
		}
	}
	return h
}

func (v *inventory) hasResult(key store.Key) bool {
	i, found := findItem(v.Entries, key)
	return found && v.holdings[i].kind == holdsResult
}

func (v *inventory) isPinned(key store.Key) bool {
	_, pinned := slices.BinarySearchFunc(v.Pins, key, compareKeys)
	return pinned
}

// results yields each result in order of key. Its record is nil unless facts are on.
func (v *inventory) results(yield func(store.Item, *record) bool) {
	for i, h := range v.holdings {
		if h.kind == holdsResult && !yield(v.Entries[i], h.result) {
			return
		}
	}
}

func (v *inventory) size() (size int64) {
	for _, items := range [][]store.Item{v.Entries, v.Blobs} {
		for _, item := range items {
			size += sizeOnDisk(item.Size)
		}
	}
	return size
}
