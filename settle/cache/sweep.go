package cache

import (
	"cmp"
	"slices"

	"github.com/fsclock/fsclock/settle/store"
)

// sweep removes results, and with the last result that needs it, a blob or a
// task's question sets.
type sweep struct {
	*inventory
	dir                   *store.Dir
	entryUsers, blobUsers []int32
	left                  int64 // bytes on disk
	err                   error // the first removal that failed
}

func newSweep(dir *store.Dir, v *inventory) *sweep {
	s := &sweep{inventory: v, dir: dir, left: v.size()}
	s.entryUsers, s.blobUsers = make([]int32, len(v.Entries)), make([]int32, len(v.Blobs))
	for _, h := range v.holdings {
		if h.questions >= 0 {
			s.entryUsers[h.questions]++
		}
		for _, blob := range h.blobs {
			s.blobUsers[blob]++
		}
	}
	return s
}

func (s *sweep) removeOrphans(due func(store.Item) bool) {
	for i, blob := range s.Blobs {
		if s.blobUsers[i] == 0 && due(blob) {
			s.removeBlob(int32(i))
		}
	}
	for i, entry := range s.Entries {
		if s.holdings[i].kind == holdsQuestions && s.entryUsers[i] == 0 && due(entry) {
			s.removeEntry(int32(i))
		}
	}
}

// candidates lists the entries that may be evicted, the least recently used first.
func (s *sweep) candidates() (order []int32) {
	for i, h := range s.holdings {
		if (h.kind == holdsResult || h.kind == holdsOther) && !s.isPinned(s.Entries[i].Key) {
			order = append(order, int32(i))
		}
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(s.Entries[a].Used.Compare(s.Entries[b].Used), int(a-b)) })
	return order
}

// evict removes the record first, so that no reader finds it without its blobs.
func (s *sweep) evict(i int32) bool {
	h := s.holdings[i]
	if !s.removeEntry(i) {
		return false
	}
	if h.questions >= 0 {
		if s.entryUsers[h.questions]--; s.entryUsers[h.questions] == 0 && s.holdings[h.questions].kind == holdsQuestions {
			s.removeEntry(h.questions)
		}
	}
	for _, blob := range h.blobs {
		if s.blobUsers[blob]--; s.blobUsers[blob] == 0 {
			s.removeBlob(blob)
		}
	}
	return true
}

func (s *sweep) removeEntry(i int32) bool {
	removed := s.count(s.Entries[i], s.dir.Remove(s.Entries[i].Key))
	if removed {
		s.holdings[i].kind = holdsNothing
	}
	return removed
}

func (s *sweep) removeBlob(i int32) { s.count(s.Blobs[i], s.dir.RemoveBlob(store.Sum(s.Blobs[i].Key))) }

func (s *sweep) count(removed store.Item, err error) bool {
	if err == nil {
		s.left -= sizeOnDisk(removed.Size)
	}
	s.err = cmp.Or(s.err, err)
	return err == nil
}
