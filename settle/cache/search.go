package cache

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// search looks in the stores for a result of one task. Each step can only fail to find one.
type search struct {
	run      *run
	rule     *boundRule
	subject  string
	expected []question.Question
	asked    []question.Observation // the answers to the last set that was tried
}

func (s *search) task() store.Key { return stored.TaskKey(s.rule.key, s.subject) }

// sets yields the questions that may lead to a result in a store.
func (s *search) sets(in *guard.Store) iter.Seq[[]question.Question] {
	c := s.run.cache
	refused := func(q question.Question) bool { return in == c.remote && q.Check(s.rule.outside) != nil }
	return func(yield func([]question.Question) bool) {
		if s.expected != nil && !yield(s.expected) {
			return
		}
		for set := range s.run.sets.Of(s.run.ctx, in, s.task()) {
			if !isExpected(set, s.expected) && !slices.ContainsFunc(set, refused) && !yield(set) {
				return
			}
		}
		if in == c.local && !s.run.ownSetsOnly {
			s.run.sets.Usual(s.run.ctx, in, s.rule.key, s.subject)(yield)
		}
	}
}

func isExpected(set, expected []question.Question) bool {
	return expected != nil && slices.Equal(set, expected)
}

func (c *Cache) noteDamage(in *guard.Store, err error) {
	switch {
	case !errors.Is(err, store.ErrCorrupt):
	case in == c.local:
		c.warnLocal(c.storeFolder, err)
	default:
		c.warn(&c.warnedRemoteDamage, fmt.Errorf("ignoring an entry of the remote cache: %w", err))
	}
}

// fetch answers a set of questions and gets the result stored under those answers.
func (s *search) fetch(from *guard.Store, set []question.Question) (*stored.Result, store.Entry) {
	c := s.run.cache
	seen, ok := s.run.asker.AskAll(set, s.asked)
	if !ok {
		return nil, store.Entry{}
	}
	s.asked = seen
	key := stored.ResultKey(s.task(), seen)
	entry, err := from.Get(s.run.ctx, key)
	var found *stored.Result
	if err == nil {
		found, err = stored.DecodeResult(entry)
	}
	if err == nil && found.Task() != s.task() {
		err = fmt.Errorf("%w: entry %s is another task's", store.ErrCorrupt, key)
	}
	if err != nil {
		c.noteDamage(from, err)
		if from == c.local && store.IsMiss(err) {
			c.narrator.Removed(cachefact.RemovedReleased, key)
		}
		return nil, store.Entry{}
	}
	found.Key, found.Seen, found.Used = key, seen, c.now().Unix()
	found.Pure = entry.Pure && s.rule.purity == Pure
	return found, entry
}

func (s *search) local(set []question.Question) *stored.Result {
	c := s.run.cache
	found, _ := s.fetch(c.local, set)
	if found == nil || s.run.dry {
		return found
	}
	if used, err := c.markUsed(found.Key); err == nil {
		found.Used = used.Unix()
		c.narrator.Found(found, used)
	}
	return found
}

// remote brings a result and its blobs into the local store, and says where the blobs now are.
func (s *search) remote(set []question.Question) (*stored.Result, store.Store) {
	c, ctx := s.run.cache, s.run.ctx
	found, entry := s.fetch(c.remote, set)
	if found == nil || !found.Pure {
		return nil, nil
	}
	if s.run.dry {
		return found, c.remote
	}
	if err := c.local.Copy(ctx, c.remote, found.Key, entry); err != nil {
		c.noteDamage(c.remote, err)
		if len(entry.Blobs) > 0 {
			return nil, nil
		}
		return found, c.local // the entry is all there is, and we hold it
	}
	c.narrator.Stored(found, cachefact.OriginImported)
	if !isExpected(set, s.expected) {
		_ = s.run.sets.Add(ctx, c.local, s.task(), set, true) // without it, the table and the remote still answer
	}
	return found, c.local
}

// markUsed keeps a result from being evicted as the least recently used.
func (c *Cache) markUsed(key store.Key) (time.Time, error) {
	used, moved, err := c.dir.Refresh(key)
	if moved {
		c.narrator.Refreshed(key, used)
	}
	if errors.Is(err, store.ErrNotFound) {
		c.narrator.Removed(cachefact.RemovedReleased, key)
	}
	return used, err
}
