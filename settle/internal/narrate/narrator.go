// Package narrate owns the telling of the local store's events as facts.
package narrate

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	labelRecipe  = "recipe"
	labelContent = "content"
	labelRemote  = "remote-cache"

	// stopTimeout bounds the wait for a sink that has stopped taking facts.
	stopTimeout = 30 * time.Second
)

// Narrator turns the local store's events into facts. It is nil when no one
// listens, and then each method does nothing.
type Narrator struct {
	opts    Options
	emitter *cachefact.Emitter

	mu     sync.Mutex // held while emitting, so that facts come in the order of their events
	lastID uint64
	known  map[store.Key]announced // the zero value for a result that the stream does not hold
	pins   map[store.Key]bool
	// callees has each result's nested ones, and callers the reverse, for when one is stored anew.
	callees, callers map[store.Key][]store.Key
}

// announced is a result that the stream holds.
type announced struct {
	id      uint64
	expires int64 // Unix seconds, or zero
}

// tell emits the facts of one event, if anyone listens.
func (n *Narrator) tell(event func() []cachefact.Body) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.emitter.Emit(event()...)
	}
}

// isNew reports whether the stream lacks a result.
func (n *Narrator) isNew(key store.Key) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known[key].id == 0
}

// Stored announces a result that this process computed or imported.
func (n *Narrator) Stored(r *stored.Result, origin cachefact.Origin) {
	n.tell(func() []cachefact.Body { return n.add(r, origin, n.opts.Now()) })
}

// Found announces a result that another process stored after the stream began.
func (n *Narrator) Found(r *stored.Result, used time.Time) {
	n.tell(func() []cachefact.Body {
		if n.known[r.Key].id != 0 {
			return nil
		}
		return n.add(r, cachefact.OriginImported, used)
	})
}

func (n *Narrator) add(r *stored.Result, origin cachefact.Origin, used time.Time) []cachefact.Body {
	facts := n.remove(cachefact.RemovedReleased, r.Key)
	result, content := n.announce(r, used, origin), contentDigest(r.Output())
	result.Terms = []cachefact.Term{termOf(r)}
	if origin == cachefact.OriginComputed {
		facts = append(facts, result, n.deps(r.Key), identity(result.ID, result.Terms[0], content), n.retention(r.Key))
	} else {
		result.Digests = append(result.Digests, content)
		facts = append(facts, n.withState(result, r))
	}
	for _, caller := range n.callers[r.Key] {
		if n.known[caller].id != 0 {
			facts = append(facts, n.deps(caller))
		}
	}
	return appendParts(facts, result.ID, r)
}

func (n *Narrator) deps(key store.Key) cachefact.Deps {
	deps := n.ids(n.callees[key])
	return cachefact.Deps{ID: n.known[key].id, Deps: deps, Complete: len(deps) == len(n.callees[key])}
}

func (n *Narrator) expiry(used time.Time) int64 {
	if n.opts.MaxAge <= 0 {
		return 0
	}
	return used.Add(n.opts.MaxAge).Unix()
}

func (n *Narrator) announce(r *stored.Result, used time.Time, origin cachefact.Origin) cachefact.Result {
	n.lastID++
	n.known[r.Key] = announced{n.lastID, n.expiry(used)}
	for _, nested := range r.Nested {
		n.callees[r.Key], n.callers[nested] = r.Nested, append(n.callers[nested], r.Key)
	}
	return cachefact.Result{
		ID:                n.lastID,
		Origin:            origin,
		Field:             string(r.Subject),
		TypeName:          string(r.Rule),
		RecordType:        r.Format,
		Digests:           []cachefact.Digest{recipeDigest(r.Key)},
		CreatedAtUnixNano: r.Created,
	}
}

// withState adds what a computed result would say in later facts.
func (n *Narrator) withState(result cachefact.Result, r *stored.Result) cachefact.Result {
	retention := n.retention(r.Key)
	result.Deps = n.ids(r.Nested)
	result.Retained, result.Unpruneable = true, retention.Unpruneable
	result.RetentionExpiresAtUnix = retention.ExpiresAtUnix
	return result
}

func (n *Narrator) ids(keys []store.Key) []uint64 {
	ids := []uint64{}
	for _, key := range keys {
		if result := n.known[key]; result.id != 0 {
			ids = append(ids, result.id)
		}
	}
	return ids
}

func (n *Narrator) retention(key store.Key) cachefact.Retention {
	result := n.known[key]
	retention := cachefact.Retention{ID: result.id, Retained: true, Unpruneable: n.pins[key]}
	if !retention.Unpruneable {
		retention.ExpiresAtUnix = result.expires
	}
	return retention
}

func identity(id uint64, term cachefact.Term, learned cachefact.Digest) cachefact.Identity {
	return cachefact.Identity{ID: id, Digests: []cachefact.Digest{learned}, Term: term, TermUse: "reused"}
}

// about emits one fact, if the stream holds that result.
func (n *Narrator) about(key store.Key, fact func(id uint64) cachefact.Body) {
	n.tell(func() []cachefact.Body {
		if id := n.known[key].id; id != 0 {
			return []cachefact.Body{fact(id)}
		}
		return nil
	})
}

// Shared says that the remote now knows a result too.
func (n *Narrator) Shared(r *stored.Result) {
	n.about(r.Key, func(id uint64) cachefact.Body {
		return identity(id, termOf(r), cachefact.Digest{Digest: factDigest(r.Key), Label: labelRemote})
	})
}

func (n *Narrator) Refreshed(key store.Key, used time.Time) {
	n.about(key, func(id uint64) cachefact.Body {
		n.known[key] = announced{id, n.expiry(used)}
		return n.retention(key)
	})
}

func (n *Narrator) Pinned(key store.Key, pinned bool) {
	n.tell(func() []cachefact.Body {
		if n.pins[key] = pinned; n.known[key].id == 0 {
			return nil
		}
		return []cachefact.Body{n.retention(key)}
	})
}

func (n *Narrator) RestoredPart(key store.Key, name string, blob store.Blob) {
	n.about(key, func(id uint64) cachefact.Body { return partFact(id, name, blob, "restored") })
}

func (n *Narrator) Removed(reason cachefact.RemovedReason, keys ...store.Key) {
	n.tell(func() []cachefact.Body { return n.remove(reason, keys...) })
}

func (n *Narrator) remove(reason cachefact.RemovedReason, keys ...store.Key) []cachefact.Body {
	ids := n.ids(keys)
	if len(ids) == 0 {
		return nil
	}
	for _, key := range keys {
		delete(n.known, key)
		delete(n.callees, key)
	}
	return []cachefact.Body{cachefact.Removed{IDs: ids, Reason: reason}}
}

// Reconcile tells the stream what a collection found of other processes' work:
// results that they added, and results that are gone or damaged.
func (n *Narrator) Reconcile(ctx context.Context, held *evict.Inventory) {
	if n == nil {
		return
	}
	var doubted []store.Key
	n.mu.Lock()
	for _, key := range held.Pins {
		n.pins[key] = true
	}
	for key := range n.known {
		if !held.HasResult(key) {
			doubted = append(doubted, key)
		}
	}
	n.mu.Unlock()
	for i, r := range held.Reread(ctx, n.isNew) {
		n.Found(r, held.Entries[i].Used())
	}
	n.Removed(cachefact.RemovedReleased, slices.DeleteFunc(doubted, func(key store.Key) bool {
		_, err := n.opts.Store.Get(ctx, key) // it may have been stored since the listing
		return !store.IsMiss(err)
	})...)
}

func (n *Narrator) Stop(clean bool) error {
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	n.mu.Lock()
	stop := cachefact.EngineStop{Clean: clean, PersistedResults: len(n.known)}
	n.mu.Unlock()
	return n.emitter.Stop(ctx, stop)
}
