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
	results := j.readStore(ctx)
	classes, representative := bootClasses(results)
	facts := classes
	for _, key := range slices.SortedFunc(maps.Keys(results), compareKeys) {
		term := termOf(results[key].result)
		for i, input := range term.Inputs {
			term.Inputs[i].Digest = cmp.Or(representative[input.Digest].Digest, input.Digest)
		}
		facts = append(facts, cachefact.TermFact{Self: term.Self, Inputs: term.Inputs, Output: representative[factDigest(key)].Digest})
	}
	for _, h := range dependenciesFirst(results) {
		result := j.announce(h.Key, h.result, h.Used, cachefact.OriginRestored)
		facts = appendParts(append(facts, j.withState(result, h.Key, h.result)), result.ID, h.result)
	}
	start := cachefact.EngineStart{
		EngineName:      c.opts.Name,
		EngineVersion:   c.opts.Version,
		Boot:            cachefact.BootFresh,
		RestoredResults: len(results),
	}
	if len(results) > 0 {
		start.Boot = cachefact.BootRestored
	}
	j.emitter.Emit(append(facts, start)...)
	return j
}

func (j *journal) readStore(ctx context.Context) map[store.Key]holding {
	c := j.cache
	if !c.enabled() {
		return nil
	}
	contents, err := c.dir.Contents(ctx)
	var holdings []holding
	if err == nil {
		holdings, err = c.readHoldings(ctx, contents)
	}
	if err != nil && ctx.Err() == nil {
		c.warnLocal(c.storeFolder, err)
	}
	for _, key := range contents.Pins {
		j.pins[key] = true
	}
	results := map[store.Key]holding{}
	for _, h := range holdings {
		if h.result != nil {
			results[h.Key] = h
		}
	}
	return results
}

// bootClasses groups the keys that gave the same output, and maps each digest to
// the smallest of its class.
func bootClasses(results map[store.Key]holding) ([]cachefact.Body, map[string]cachefact.Digest) {
	byOutput := map[store.Key][]cachefact.Digest{}
	for key, h := range results {
		s := h.result.summary()
		output := store.Key(s.output())
		byOutput[output] = append(byOutput[output], recipeDigest(key))
	}
	var classes []cachefact.Body
	representative := map[string]cachefact.Digest{}
	for _, output := range slices.SortedFunc(maps.Keys(byOutput), compareKeys) {
		digests := append(byOutput[output], contentDigest(store.Sum(output)))
		slices.SortFunc(digests, func(a, b cachefact.Digest) int { return cmp.Compare(a.Digest, b.Digest) })
		for _, digest := range digests {
			representative[digest.Digest] = digests[0]
		}
		classes = append(classes, cachefact.Class{Digests: digests})
	}
	return classes, representative
}

// dependenciesFirst orders results so that each follows those it called.
func dependenciesFirst(results map[store.Key]holding) []holding {
	var ordered []holding
	visited := map[store.Key]bool{}
	var visit func(key store.Key)
	visit = func(key store.Key) {
		h, held := results[key]
		if !held || visited[key] {
			return
		}
		visited[key] = true
		for _, nested := range h.result.Nested {
			visit(nested)
		}
		ordered = append(ordered, h)
	}
	for _, key := range slices.SortedFunc(maps.Keys(results), compareKeys) {
		visit(key)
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
