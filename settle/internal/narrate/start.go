package narrate

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	// maxClass keeps a line short. A larger class is told in pieces, which its output's digest joins.
	maxClass = 1024
	// The listing of a store runs at most maxAhead facts ahead of the sink, so that it
	// need not be held. It gives up on a sink that keeps it waiting for longer than patience.
	maxAhead, patience = 4096, time.Second
)

// Options says what a stream tells of.
type Options struct {
	Name, Version string       // the program's
	Store         *evict.Store // nil if there is none
	Workers       int
	MaxAge        time.Duration
	Now           func() time.Time
}

// Start begins a fact stream with everything that the local store holds. It holds no
// result in memory, so it reads the store once for each kind of fact. If that cannot be
// read, it returns an error too, and tells of an empty one.
func Start(ctx context.Context, sink cachefact.Sink, opts Options) (n *Narrator, err error) {
	b := &boot{Sink: sink, flushed: make(chan struct{}, 1)}
	n = &Narrator{
		opts:    opts,
		emitter: cachefact.NewEmitter(b, cachefact.EmitterOptions{}),
		known:   map[store.Key]announced{},
		callees: map[store.Key][]store.Key{},
		callers: map[store.Key][]store.Key{},
		pins:    map[store.Key]bool{},
	}
	if b.narrator = n; opts.Store != nil {
		err = b.list(ctx)
	}
	start := cachefact.EngineStart{EngineName: opts.Name, EngineVersion: opts.Version, Boot: cachefact.BootFresh, RestoredResults: len(n.known)}
	if len(n.known) > 0 {
		start.Boot = cachefact.BootRestored
	}
	n.emitter.Emit(append(b.waiting, start)...)
	b.waiting = nil
	return n, err
}

// boot lists a store. It stands before the sink, to see how far that has got.
type boot struct {
	cachefact.Sink
	taken   atomic.Uint64
	flushed chan struct{}

	narrator *Narrator
	sent     uint64
	stalled  bool
	waiting  []cachefact.Body // once it has stalled; as one event, none of them can be dropped
}

func (b *boot) Write(fact cachefact.Fact) error {
	b.taken.Add(1)
	return b.Sink.Write(fact)
}

func (b *boot) Flush() error {
	select {
	case b.flushed <- struct{}{}:
	default:
	}
	return b.Sink.Flush()
}

func (b *boot) emit(facts ...cachefact.Body) {
	if b.stalled {
		b.waiting = append(b.waiting, facts...)
		return
	}
	b.narrator.emitter.Emit(facts...)
	for b.sent += uint64(len(facts)); b.sent > b.taken.Load()+maxAhead && !b.stalled; {
		select {
		case <-b.flushed:
		case <-time.After(patience):
			b.stalled = true
		}
	}
}

func (b *boot) list(ctx context.Context) error {
	n := b.narrator
	held, err := n.opts.Store.Inventory(ctx, n.opts.Workers)
	if err != nil {
		return err
	}
	outputs := make([]store.Key, len(held.Entries))
	if err := held.Read(ctx, func(i int, r *stored.Result) { outputs[i] = store.Key(r.Output()) }); err != nil {
		return err
	}
	for _, key := range held.Pins {
		n.pins[key] = true
	}
	results, smallest := b.classes(held, outputs), outputs
	for i, r := range held.Reread(ctx, func(store.Key) bool { return true }) {
		for k, nested := range r.Nested {
			if at, found := held.FindResult(nested); found {
				r.Nested[k] = smallest[at]
			}
		}
		term := termOf(r)
		b.emit(cachefact.TermFact{Self: term.Self, Inputs: term.Inputs, Output: factDigest(smallest[i])})
	}

	n.known = make(map[store.Key]announced, results)
	visited := make([]bool, len(held.Entries))
	var restore func(i int, r *stored.Result)
	restore = func(i int, r *stored.Result) {
		visited[i] = true
		for _, key := range r.Nested { // each result follows those that it called
			if at, found := held.FindResult(key); found && !visited[at] {
				if nested, err := n.opts.Store.Result(ctx, key); err == nil {
					restore(at, nested)
				}
			}
		}
		result := n.announce(r, held.Entries[i].Used(), cachefact.OriginRestored)
		b.emit(appendParts([]cachefact.Body{n.withState(result, r)}, result.ID, r)...)
	}
	for i, r := range held.Reread(ctx, n.isNew) {
		restore(i, r)
	}
	return nil
}

// classes tells which results gave the same output, and counts them all. It replaces
// each one's output with the smallest digest of its class.
func (b *boot) classes(held *evict.Inventory, outputs []store.Key) (results int) {
	var order []int32
	for i := range held.Results {
		order = append(order, int32(i))
	}
	slices.SortFunc(order, func(x, y int32) int { return cmp.Or(stored.CompareKeys(outputs[x], outputs[y]), int(x-y)) })
	for rest := order; len(rest) > 0; {
		output, size := outputs[rest[0]], 1
		for size < len(rest) && outputs[rest[size]] == output {
			size++
		}
		smallest := slices.MinFunc([]store.Key{output, held.Entries[rest[0]].Key}, stored.CompareKeys)
		for piece := range slices.Chunk(rest[:size], maxClass) {
			digests := []cachefact.Digest{contentDigest(store.Sum(output))}
			for _, i := range piece {
				digests, outputs[i] = append(digests, recipeDigest(held.Entries[i].Key)), smallest
			}
			slices.SortFunc(digests, func(x, y cachefact.Digest) int { return cmp.Compare(x.Digest, y.Digest) })
			b.emit(cachefact.Class{Digests: digests})
		}
		rest = rest[size:]
	}
	return len(order)
}

func factDigest[D ~[32]byte](sum D) string { return "sha256:" + store.Key(sum).String() }

func recipeDigest(key store.Key) cachefact.Digest {
	return cachefact.Digest{Digest: factDigest(key), Label: labelRecipe}
}

func contentDigest(output store.Sum) cachefact.Digest {
	return cachefact.Digest{Digest: factDigest(output), Label: labelContent}
}

// termOf is the task over its nested results and then its answers.
func termOf(r *stored.Result) cachefact.Term {
	inputs := make([]cachefact.TermInput, 0, len(r.Nested)+len(r.Inputs))
	for _, key := range r.Nested {
		inputs = append(inputs, cachefact.TermInput{Digest: factDigest(key), Provenance: "result"})
	}
	for _, sum := range r.Inputs {
		inputs = append(inputs, cachefact.TermInput{Digest: factDigest(sum), Provenance: "digest"})
	}
	return cachefact.Term{Self: factDigest(r.Task()), Inputs: inputs}
}

func appendParts(facts []cachefact.Body, id uint64, r *stored.Result) []cachefact.Body {
	if r.Large != nil {
		facts = append(facts, partFact(id, "", *r.Large, "stored"))
	}
	for _, part := range r.Parts {
		facts = append(facts, partFact(id, string(part.Name), part.Blob, "stored"))
	}
	return facts
}

func partFact(id uint64, name string, blob store.Blob, state string) cachefact.Part {
	return cachefact.Part{ID: id, OutputPath: name, Part: factDigest(blob.Sum), State: state}
}
