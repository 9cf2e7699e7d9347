package cache

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/store"
)

// search looks in the stores for a result of one task. Each step can only fail to find one.
type search struct {
	run      *run
	rule     *boundRule
	task     store.Key
	expected []Question
	dry      bool
}

// stores offers take each result whose answers hold now, nearest first, until it takes one.
func (s search) stores(take func(found *row, origin Origin, blobs store.Store) bool) {
	c := s.run.cache
	for set := range s.sets(c.local) {
		if found := s.local(set); found != nil && take(found, FromStore, c.local) {
			return
		}
	}
	if c.remote == nil || s.rule.purity != Pure {
		return
	}
	for set := range s.sets(c.remote) {
		if found, blobs := s.remote(set); found != nil && take(found, FromRemote, blobs) {
			return
		}
	}
}

// sets yields the questions that may lead to a result in a tier.
func (s search) sets(in *tier) iter.Seq[[]Question] {
	c := s.run.cache
	refused := func(q Question) bool { return in == c.remote && q.check(s.rule.outside) != nil }
	return func(yield func([]Question) bool) {
		if s.expected != nil && !yield(s.expected) {
			return
		}
		for _, set := range c.questionSets(s.run.ctx, in, s.task) {
			if !isExpected(set, s.expected) && !slices.ContainsFunc(set, refused) && !yield(set) {
				return
			}
		}
	}
}

func isExpected(set, expected []Question) bool { return expected != nil && slices.Equal(set, expected) }

func (c *Cache) questionSets(ctx context.Context, from *tier, task store.Key) questionSets {
	entry, err := from.Get(ctx, task)
	var sets questionSets
	if err == nil {
		sets, err = decodeSets(entry)
	}
	c.noteDamage(from, err)
	return sets
}

func (c *Cache) noteDamage(in *tier, err error) {
	switch {
	case !errors.Is(err, store.ErrCorrupt):
	case in == c.local:
		c.warnLocal(c.storeFolder, err)
	default:
		c.warn(&c.warnedRemoteDamage, fmt.Errorf("ignoring an entry of the remote cache: %w", err))
	}
}

// fetch answers a set of questions and gets the result stored under those answers.
func (s search) fetch(from *tier, set []Question) (*row, *record, store.Entry) {
	c := s.run.cache
	seen, ok := s.run.askAll(set)
	if !ok {
		return nil, nil, store.Entry{}
	}
	key := resultKey(s.task, seen)
	entry, err := from.Get(s.run.ctx, key)
	var stored *record
	if err == nil {
		stored, err = decodeRecord(entry)
	}
	if err == nil && stored.task() != s.task {
		err = corrupt("entry %s is another task's", key)
	}
	if err != nil {
		c.noteDamage(from, err)
		if from == c.local && store.IsMiss(err) {
			c.journal.removed(released, key)
		}
		return nil, nil, store.Entry{}
	}
	found := &row{summary: stored.summary(), seen: seen}
	found.key, found.used = key, c.now().Unix()
	found.pure = entry.Pure && s.rule.purity == Pure
	return found, stored, entry
}

func (s search) local(set []Question) *row {
	c := s.run.cache
	found, stored, _ := s.fetch(c.local, set)
	if found == nil || s.dry {
		return found
	}
	if used, err := c.markUsed(found.key); err == nil {
		found.used = used.Unix()
		c.journal.found(found.key, stored, used)
	}
	return found
}

// remote brings a result and its blobs into the local store, and says where the blobs now are.
func (s search) remote(set []Question) (*row, store.Store) {
	c, ctx := s.run.cache, s.run.ctx
	found, stored, entry := s.fetch(c.remote, set)
	if found == nil || !found.pure {
		return nil, nil
	}
	if s.dry {
		return found, c.remote
	}
	if err := store.Copy(ctx, c.local, c.remote, found.key, entry); err != nil {
		c.noteDamage(c.remote, err)
		if len(entry.Blobs) > 0 {
			return nil, nil
		}
		return found, c.local // the record is all there is, and we hold it
	}
	c.journal.imported(found.key, stored)
	if !isExpected(set, s.expected) {
		_ = c.addQuestionSet(ctx, c.local, s.task, set, true) // without it, the table and the remote still answer
	}
	return found, c.local
}

// markUsed keeps a result from being evicted as the least recently used.
func (c *Cache) markUsed(key store.Key) (time.Time, error) {
	used, moved, err := c.dir.Refresh(key)
	if moved {
		c.journal.refreshed(key, used)
	}
	if errors.Is(err, store.ErrNotFound) {
		c.journal.removed(released, key)
	}
	return used, err
}
