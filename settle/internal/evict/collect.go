package evict

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	blockSize = 4096
	// orphanGrace spares the blobs of a task that is still running elsewhere.
	orphanGrace = time.Hour
	usageName   = "usage"
)

// SizeOnDisk counts whole blocks, since most entries are far smaller than one.
func SizeOnDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// Caps says how much a store may hold.
type Caps struct {
	Size   int64         // bytes on disk
	Target int64         // what a store that is over Size is brought down to
	Age    time.Duration // since a result's last use, if it is positive
}

// Collect evicts what has expired and, if the store is over its cap, the least recently
// used. It comes after Read. It returns the results that went, and the bytes on disk before and after.
func (v *Inventory) Collect(ctx context.Context, caps Caps, now time.Time) (evicted []store.Key, before, after int64, err error) {
	before = v.size()
	doomed, wasResult := v.choose(caps, now), make([]bool, len(v.items))
	// Entries go first, so that a reader seldom finds one without its blobs.
	err = v.inTurn(ctx, len(v.items), func(in *Store, i int) error {
		item, name := &v.items[i], shelf.EntryName
		if !doomed[i] {
			return nil
		} else if item.kind == isBlob {
			name = shelf.BlobName
		}
		err := in.Files.Remove(name(item.Key))
		if err == nil {
			wasResult[i], item.kind, item.blocks = item.kind == isResult, isGone, 0
		}
		return err
	})
	for i, item := range v.Entries {
		if wasResult[i] {
			evicted = append(evicted, item.Key)
		}
	}
	return evicted, before, v.size(), err
}

func (v *Inventory) size() (size int64) {
	for _, item := range v.items {
		size += item.size()
	}
	return size
}

// choose says which items must go. A blob or a list of question sets goes with the last entry that needs it.
func (v *Inventory) choose(caps Caps, now time.Time) (doomed []bool) {
	doomed, users, left := make([]bool, len(v.items)), make([]int32, len(v.items)), v.size()
	if left <= caps.Size {
		caps.Target = caps.Size
	}
	for _, need := range v.needs {
		users[need.needed]++
	}
	isOrphan := func(i int32) bool { return users[i] == 0 && (v.items[i].kind == isSets || v.items[i].kind == isBlob) }
	var doom func(i int32)
	doom = func(i int32) {
		doomed[i], left = true, left-v.items[i].size()
		at := sort.Search(len(v.needs), func(at int) bool { return v.needs[at].user >= i })
		for ; at < len(v.needs) && v.needs[at].user == i; at++ {
			needed := v.needs[at].needed
			if users[needed]--; isOrphan(needed) {
				doom(needed)
			}
		}
	}
	var candidates []int32
	for n, item := range v.items {
		if i := int32(n); isOrphan(i) && !doomed[i] && (left > caps.Target || now.Sub(item.Used()) > orphanGrace) {
			doom(i)
		} else if (item.kind == isResult || item.kind == isOther) && !v.IsPinned(item.Key) {
			candidates = append(candidates, i)
		}
	}
	slices.SortFunc(candidates, func(a, b int32) int { return cmp.Or(cmp.Compare(v.items[a].used, v.items[b].used), int(a-b)) })
	for _, i := range candidates {
		if left > caps.Target || caps.Age > 0 && now.Sub(v.items[i].Used()) > caps.Age {
			doom(i)
		}
	}
	return doomed
}

func usageFormat() statefile.Format {
	return statefile.Format{Magic: "settle usage\n", Version: 1, MaxSize: 2 * binary.MaxVarintLen64}
}

// Usage gives an estimate: parallel writers may lose each other's additions,
// which the daily collection puts right.
func (s *Store) Usage(now time.Time) (size int64, collected time.Time) {
	payload, err := s.Files.Folder().Read(usageName, usageFormat())
	if err != nil {
		return 0, now
	}
	fields := wire.NewReader(payload.Bytes)
	return int64(min(fields.Uint(math.MaxUint64), 1<<62)), time.Unix(int64(fields.Uint(math.MaxUint64)), 0)
}

// SetUsage notes the store's size, and the time of its last collection.
func (s *Store) SetUsage(size int64, collected time.Time) error {
	return s.Files.Folder().WriteBytes(usageName, usageFormat(), binary.AppendUvarint(binary.AppendUvarint(nil, uint64(size)), uint64(collected.Unix())))
}
