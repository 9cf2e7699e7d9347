package cache

import (
	"cmp"

	"github.com/fsclock/fsclock/settle/store"
)

// sweep removes results, and with the last result that needs it, a blob or a
// task's question sets.
type sweep struct {
	dir    *store.Dir
	shared []*shared
	byKey  map[sharedKey]*shared
	size   int64
	err    error // the first removal that failed
}

type sharedKey struct {
	key    store.Key
	isBlob bool
}

type shared struct {
	store.Item
	isBlob bool
	users  int
}

func newSweep(c *Cache, holdings []holding, blobs []store.Item, size int64) *sweep {
	s := &sweep{dir: c.dir, byKey: map[sharedKey]*shared{}, size: size}
	for _, blob := range blobs {
		s.shared = append(s.shared, &shared{Item: blob, isBlob: true})
	}
	for _, h := range holdings {
		if h.isQuestions {
			s.shared = append(s.shared, &shared{Item: h.Item})
		}
	}
	for _, item := range s.shared {
		s.byKey[sharedKey{item.Key, item.isBlob}] = item
	}
	for _, h := range holdings {
		for _, item := range s.neededBy(h) {
			item.users++
		}
	}
	return s
}

func (s *sweep) neededBy(h holding) (needed []*shared) {
	add := func(key sharedKey) {
		if item := s.byKey[key]; item != nil {
			needed = append(needed, item)
		}
	}
	if h.result != nil {
		add(sharedKey{key: h.result.task()})
	}
	for _, blob := range h.blobs {
		add(sharedKey{store.Key(blob.Sum), true})
	}
	return needed
}

func (s *sweep) removeOrphans(due func(store.Item) bool) {
	for _, item := range s.shared {
		if item.users == 0 && due(item.Item) {
			s.remove(item.Item, item.isBlob)
		}
	}
}

// evict removes the record first, so that no reader finds it without its blobs.
func (s *sweep) evict(h holding) bool {
	if !s.remove(h.Item, false) {
		return false
	}
	for _, item := range s.neededBy(h) {
		if item.users--; item.users == 0 {
			s.remove(item.Item, item.isBlob)
		}
	}
	return true
}

func (s *sweep) remove(item store.Item, isBlob bool) bool {
	var err error
	if isBlob {
		err = s.dir.RemoveBlob(store.Sum(item.Key))
	} else {
		err = s.dir.Remove(item.Key)
	}
	if err == nil {
		s.size -= sizeOnDisk(item.Size)
	}
	s.err = cmp.Or(s.err, err)
	return err == nil
}
