package cache

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/store"
)

// openJournal starts the fact stream with everything that the local store holds.
func openJournal(ctx context.Context, c *Cache) *journal {
	if c.opts.Facts == nil {
		return nil
	}
	j := &journal{
		cache:   c,
		emitter: cachefact.NewEmitter(c.opts.Facts, cachefact.EmitterOptions{}),
		known:   map[store.Key]*announced{},
		callers: map[store.Key][]store.Key{},
		pins:    map[store.Key]bool{},
	}
	held := j.readStore(ctx)
	facts, representative := bootClasses(held)
	for item, result := range held.results {
		term := termOf(result)
		for i, input := range term.Inputs {
			term.Inputs[i].Digest = cmp.Or(representative[input.Digest], input.Digest)
		}
		facts = append(facts, cachefact.TermFact{Self: term.Self, Inputs: term.Inputs, Output: representative[factDigest(item.Key)]})
	}
	for _, i := range dependenciesFirst(held) {
		item, stored := held.Entries[i], held.holdings[i].result
		result := j.announce(item.Key, stored, item.Used, cachefact.OriginRestored)
		facts = appendParts(append(facts, j.withState(result, item.Key, stored)), result.ID, stored)
	}
	start := cachefact.EngineStart{
		EngineName:      c.opts.Name,
		EngineVersion:   c.opts.Version,
		Boot:            cachefact.BootFresh,
		RestoredResults: len(j.known),
	}
	if len(j.known) > 0 {
		start.Boot = cachefact.BootRestored
	}
	j.emitter.Emit(append(facts, start)...)
	return j
}

// readStore gives an empty inventory if the store cannot be read.
func (j *journal) readStore(ctx context.Context) *inventory {
	c := j.cache
	if !c.enabled() {
		return new(inventory)
	}
	held, err := c.takeInventory(ctx)
	if err != nil {
		if ctx.Err() == nil {
			c.warnLocal(c.storeFolder, err)
		}
		return new(inventory)
	}
	for _, key := range held.Pins {
		j.pins[key] = true
	}
	return held
}

// bootClasses groups the keys that gave the same output, and maps each digest to
// the smallest of its class.
func bootClasses(held *inventory) ([]cachefact.Body, map[string]string) {
	byOutput := map[store.Key][]cachefact.Digest{}
	for item, result := range held.results {
		s := result.summary()
		output := store.Key(s.output())
		byOutput[output] = append(byOutput[output], recipeDigest(item.Key))
	}
	var classes []cachefact.Body
	representative := map[string]string{}
	for _, output := range slices.SortedFunc(maps.Keys(byOutput), compareKeys) {
		digests := append(byOutput[output], contentDigest(store.Sum(output)))
		slices.SortFunc(digests, func(a, b cachefact.Digest) int { return cmp.Compare(a.Digest, b.Digest) })
		for _, digest := range digests {
			representative[digest.Digest] = digests[0].Digest
		}
		classes = append(classes, cachefact.Class{Digests: digests})
	}
	return classes, representative
}

// dependenciesFirst orders results so that each follows those it called.
func dependenciesFirst(held *inventory) (ordered []int32) {
	visited := make([]bool, len(held.Entries))
	var visit func(i int32)
	visit = func(i int32) {
		if visited[i] || held.holdings[i].kind != holdsResult {
			return
		}
		visited[i] = true
		for _, nested := range held.holdings[i].result.Nested {
			if i, found := findItem(held.Entries, nested); found {
				visit(i)
			}
		}
		ordered = append(ordered, i)
	}
	for i := range held.Entries {
		visit(int32(i))
	}
	return ordered
}

func factDigest[D ~[32]byte](sum D) string { return "sha256:" + store.Key(sum).String() }

func recipeDigest(key store.Key) cachefact.Digest {
	return cachefact.Digest{Digest: factDigest(key), Label: cachefact.LabelRecipe}
}

func contentDigest(output store.Sum) cachefact.Digest {
	return cachefact.Digest{Digest: factDigest(output), Label: labelContent}
}

// termOf is the task over its nested results and then its answers.
func termOf(r *record) cachefact.Term {
	inputs := make([]cachefact.TermInput, 0, len(r.Nested)+len(r.Inputs))
	for _, key := range r.Nested {
		inputs = append(inputs, cachefact.TermInput{Digest: factDigest(key), Provenance: cachefact.ProvenanceResult})
	}
	for _, sum := range r.Inputs {
		inputs = append(inputs, cachefact.TermInput{Digest: factDigest(sum), Provenance: cachefact.ProvenanceDigest})
	}
	return cachefact.Term{Self: factDigest(r.task()), Inputs: inputs}
}

func appendParts(facts []cachefact.Body, id uint64, r *record) []cachefact.Body {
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
