package cache

import (
	"context"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	released   = cachefact.RemovedReleased
	rolledBack = cachefact.RemovedRollback
	pruned     = cachefact.RemovedPrune

	labelContent = "content"
	labelRemote  = "remote-cache"

	// stopTimeout bounds the wait for a sink that has stopped taking facts.
	stopTimeout = 30 * time.Second
)

// journal turns the local store's events into facts. It is nil when no one
// listens, and then each method returns at once.
type journal struct {
	cache   *Cache
	emitter *cachefact.Emitter

	mu     sync.Mutex // held while emitting, so that facts come in the order of their events
	lastID uint64
	known  map[store.Key]*announced
	pins   map[store.Key]bool
	// callers has, for each nested result, those that called it, for when it is stored anew.
	callers map[store.Key][]store.Key
}

// announced is a result that the stream holds.
type announced struct {
	id     uint64
	nested []store.Key
	used   time.Time
}

func (j *journal) locked(emit func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	emit()
}

func (j *journal) computed(key store.Key, r *record) {
	if j != nil {
		j.locked(func() { j.stored(key, r, cachefact.OriginComputed, j.cache.now()) })
	}
}

func (j *journal) imported(key store.Key, r *record) {
	if j != nil {
		j.locked(func() { j.stored(key, r, cachefact.OriginImported, j.cache.now()) })
	}
}

// found announces a result that another process stored after this one's boot.
func (j *journal) found(key store.Key, r *record, used time.Time) {
	if j != nil {
		j.locked(func() {
			if j.known[key] == nil {
				j.stored(key, r, cachefact.OriginImported, used)
			}
		})
	}
}

func (j *journal) stored(key store.Key, r *record, origin cachefact.Origin, used time.Time) {
	var facts []cachefact.Body
	if old := j.known[key]; old != nil {
		facts = append(facts, cachefact.Removed{IDs: []uint64{old.id}, Reason: released})
	}
	s := r.summary()
	result, content := j.announce(key, r, used, origin), contentDigest(s.output())
	result.Terms = []cachefact.Term{termOf(r)}
	if origin == cachefact.OriginComputed {
		facts = append(facts, result, j.deps(key), j.identity(key, result.Terms[0], content), j.retention(key))
	} else {
		result.Digests = append(result.Digests, content)
		facts = append(facts, j.withState(result, key, r))
	}
	for _, caller := range j.callers[key] {
		if j.known[caller] != nil {
			facts = append(facts, j.deps(caller))
		}
	}
	j.emitter.Emit(appendParts(facts, result.ID, r)...)
}

func (j *journal) deps(key store.Key) cachefact.Deps {
	result := j.known[key]
	deps := j.ids(result.nested)
	return cachefact.Deps{ID: result.id, Deps: deps, Complete: len(deps) == len(result.nested)}
}

func (j *journal) announce(key store.Key, r *record, used time.Time, origin cachefact.Origin) cachefact.Result {
	j.lastID++
	j.known[key] = &announced{id: j.lastID, nested: r.Nested, used: used}
	for _, nested := range r.Nested {
		j.callers[nested] = append(j.callers[nested], key)
	}
	return cachefact.Result{
		ID:                j.lastID,
		Origin:            origin,
		Field:             string(r.Subject),
		TypeName:          string(r.Rule),
		RecordType:        r.Kind,
		Digests:           []cachefact.Digest{recipeDigest(key)},
		Terms:             []cachefact.Term{},
		CreatedAtUnixNano: r.Created,
	}
}

// withState adds what a computed result would say in later facts.
func (j *journal) withState(result cachefact.Result, key store.Key, r *record) cachefact.Result {
	retention := j.retention(key)
	result.Deps = j.ids(r.Nested)
	result.Retained, result.Unpruneable = true, retention.Unpruneable
	result.RetentionExpiresAtUnix = retention.ExpiresAtUnix
	return result
}

func (j *journal) ids(keys []store.Key) []uint64 {
	ids := []uint64{}
	for _, key := range keys {
		if result := j.known[key]; result != nil {
			ids = append(ids, result.id)
		}
	}
	return ids
}

func (j *journal) retention(key store.Key) cachefact.Retention {
	result := j.known[key]
	retention := cachefact.Retention{ID: result.id, Retained: true, Unpruneable: j.pins[key]}
	if maxAge := j.cache.opts.MaxAge; maxAge > 0 && !retention.Unpruneable {
		retention.ExpiresAtUnix = result.used.Add(maxAge).Unix()
	}
	return retention
}

func (j *journal) identity(key store.Key, term cachefact.Term, learned cachefact.Digest) cachefact.Identity {
	return cachefact.Identity{ID: j.known[key].id, Digests: []cachefact.Digest{learned}, Term: term, TermUse: cachefact.TermUseReused}
}

// about emits the fact that tell returns, if the stream holds that result.
func (j *journal) about(key store.Key, tell func(*announced) cachefact.Body) {
	j.locked(func() {
		if result := j.known[key]; result != nil {
			j.emitter.Emit(tell(result))
		}
	})
}

// shared says that the remote now knows a result too.
func (j *journal) shared(key store.Key, r *record) {
	if j != nil {
		j.about(key, func(*announced) cachefact.Body {
			return j.identity(key, termOf(r), cachefact.Digest{Digest: factDigest(key), Label: labelRemote})
		})
	}
}

func (j *journal) refreshed(key store.Key, used time.Time) {
	if j != nil {
		j.about(key, func(result *announced) cachefact.Body {
			result.used = used
			return j.retention(key)
		})
	}
}

func (j *journal) pinned(key store.Key, pinned bool) {
	if j != nil {
		j.locked(func() { j.pins[key] = pinned })
		j.about(key, func(*announced) cachefact.Body { return j.retention(key) })
	}
}

func (j *journal) restoredPart(part Part) {
	if j != nil {
		j.about(part.result, func(result *announced) cachefact.Body {
			return partFact(result.id, part.Name, part.Blob, "restored")
		})
	}
}

func (j *journal) removed(reason cachefact.RemovedReason, keys ...store.Key) {
	if j == nil {
		return
	}
	j.locked(func() {
		if ids := j.ids(keys); len(ids) > 0 {
			j.emitter.Emit(cachefact.Removed{IDs: ids, Reason: reason})
		}
		for _, key := range keys {
			delete(j.known, key)
		}
	})
}

// reconcile tells the stream what a collection found of other processes' work:
// results that they added, and results that are gone or damaged.
func (j *journal) reconcile(held *inventory) {
	if j == nil {
		return
	}
	for item, result := range held.results {
		j.locked(func() { j.pins[item.Key] = j.pins[item.Key] || held.isPinned(item.Key) })
		j.found(item.Key, result, item.Used)
	}
	var doubted, gone []store.Key
	j.locked(func() {
		for key := range j.known {
			if !held.hasResult(key) {
				doubted = append(doubted, key)
			}
		}
	})
	for _, key := range doubted { // it may have been stored since the listing
		if _, err := j.cache.dir.Get(context.Background(), key); store.IsMiss(err) {
			gone = append(gone, key)
		}
	}
	j.removed(released, gone...)
}

func (j *journal) stop(clean bool) error {
	if j == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	stop := cachefact.EngineStop{Clean: clean}
	j.locked(func() { stop.PersistedResults = len(j.known) })
	return j.emitter.Stop(ctx, stop)
}
