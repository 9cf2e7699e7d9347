package evict

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// Inventory is the local store's contents, and what each entry needs. It takes
// about 60 bytes an entry, and none of them is a pointer for the collector to follow.
type Inventory struct {
	Entries, Blobs []Item      // in order of key
	Pins           []store.Key // likewise

	store   *Store
	workers int
	items   []Item // Entries, and then Blobs
	needs   []need // in order of user
}

// Item is an entry or a blob as it lies in a Store.
type Item struct {
	Key    store.Key // of a blob, its Sum
	used   int64     // Unix microseconds
	blocks uint32
	kind   kind
}

// Used is the time of its last use.
func (item Item) Used() time.Time { return time.UnixMicro(item.used) }

func (item Item) size() int64 { return int64(item.blocks) * blockSize }

type kind uint8

const (
	isOther kind = iota // an entry that is unread, damaged, or another version's
	isResult
	isSets
	isBlob
	isGone // it has been removed
)

// need says that one of the items is of no use without another.
type need struct{ user, needed int32 }

// Inventory lists the store, and reads no entry yet. Files that it did not write are left out.
func (s *Store) Inventory(ctx context.Context, workers int) (*Inventory, error) {
	v := &Inventory{store: s, workers: workers}
	entries, entriesErr := v.list(ctx, shelf.EntriesFolder, shelf.EntrySuffix, isOther)
	blobs, blobsErr := v.list(ctx, shelf.BlobsFolder, "", isBlob)
	v.items = slices.Concat(append(entries, blobs...)...)
	first := sort.Search(len(v.items), func(i int) bool { return v.items[i].kind == isBlob })
	v.Entries, v.Blobs = v.items[:first], v.items[first:]
	var err error
	v.Pins, err = s.Pins()
	return v, cmp.Or(entriesErr, blobsErr, err)
}

// list gives the items of each of a folder's fans.
func (v *Inventory) list(ctx context.Context, folder, suffix string, kind kind) ([][]Item, error) {
	var fans []string
	err := v.store.Files.List(folder, func(_ disk.Dir, name string) {
		if len(name) == 2 {
			fans = append(fans, name)
		}
	})
	items, errs := make([][]Item, len(fans)), make([]error, len(fans))
	parallel.Do(v.workers, len(fans), func(i int) {
		if errs[i] = ctx.Err(); errs[i] != nil {
			return
		}
		errs[i] = v.store.Files.List(folder+"/"+fans[i], func(dir disk.Dir, name string) {
			key, ok := parseName(name, suffix)
			if !ok || !strings.HasPrefix(name, fans[i]) {
				return
			}
			if stat, err := dir.Lstat(name); err == nil && stat.Mode.IsRegular() {
				blocks := min(SizeOnDisk(stat.Size)/blockSize, math.MaxUint32)
				items[i] = append(items[i], Item{key, stat.Mtime.Time().UnixMicro(), uint32(blocks), kind})
			}
		})
	})
	return items, cmp.Or(err, cmp.Or(errs...))
}

// inTurn visits the first n items, on several goroutines that each keep their last
// folder open. It goes on past a failure, and returns the first.
func (v *Inventory) inTurn(ctx context.Context, n int, visit func(in *Store, i int) error) error {
	var failure error
	var failed sync.Once
	const stride = 128 // long enough for an open folder to pay, and short enough to share out
	parallel.Do(v.workers, (n+stride-1)/stride, func(turn int) {
		in := storeOf(v.store.Files.InOrder())
		defer in.Files.Close()
		for i := turn * stride; i < min(n, (turn+1)*stride) && ctx.Err() == nil; i++ {
			if err := visit(in, i); err != nil {
				failed.Do(func() { failure = err })
			}
		}
	})
	return cmp.Or(failure, ctx.Err())
}

// Read learns what each entry is, and shows each result to visit, on several goroutines.
func (v *Inventory) Read(ctx context.Context, visit func(i int, r *stored.Result)) error {
	var mu sync.Mutex
	v.needs = make([]need, 0, len(v.items))
	err := v.inTurn(ctx, len(v.Entries), func(in *Store, i int) error {
		entry, err := in.Get(ctx, v.Entries[i].Key)
		if err != nil && !store.IsMiss(err) {
			return err
		}
		note := func(among []Item, offset int, key store.Key) {
			if at, found := find(among, key); found {
				mu.Lock()
				defer mu.Unlock()
				v.needs = append(v.needs, need{int32(i), int32(offset + at)})
			}
		}
		for _, blob := range entry.Blobs {
			note(v.Blobs, len(v.Entries), store.Key(blob.Sum))
		}
		if stored.IsSets(entry) {
			v.Entries[i].kind = isSets
		} else if r, err := stored.DecodeResult(entry); err == nil {
			v.Entries[i].kind = isResult
			note(v.Entries, 0, r.Task())
			note(v.Entries, 0, stored.UsualKey(r.RuleKey))
			visit(i, r)
		}
		return nil
	})
	slices.SortFunc(v.needs, func(a, b need) int { return cmp.Or(cmp.Compare(a.user, b.user), cmp.Compare(a.needed, b.needed)) })
	return err
}

func find(items []Item, key store.Key) (int, bool) {
	return sort.Find(len(items), func(i int) int { return stored.CompareKeys(key, items[i].Key) })
}

// FindResult says which of Entries is the result with a key.
func (v *Inventory) FindResult(key store.Key) (int, bool) {
	i, found := find(v.Entries, key)
	return i, found && v.Entries[i].kind == isResult
}

func (v *Inventory) HasResult(key store.Key) bool {
	_, found := v.FindResult(key)
	return found
}

func (v *Inventory) IsPinned(key store.Key) bool {
	_, pinned := slices.BinarySearchFunc(v.Pins, key, stored.CompareKeys)
	return pinned
}

// Results yields the results among Entries.
func (v *Inventory) Results(yield func(int, Item) bool) {
	for i, item := range v.Entries {
		if item.kind == isResult && !yield(i, item) {
			return
		}
	}
}

// Reread yields in full the wanted results that are still there, one at a time.
func (v *Inventory) Reread(ctx context.Context, wanted func(store.Key) bool) iter.Seq2[int, *stored.Result] {
	return func(yield func(int, *stored.Result) bool) {
		in := storeOf(v.store.Files.InOrder())
		defer in.Files.Close()
		for i, item := range v.Results {
			if !wanted(item.Key) {
				continue
			}
			if r, err := in.Result(ctx, item.Key); err == nil && !yield(i, r) {
				return
			}
		}
	}
}
