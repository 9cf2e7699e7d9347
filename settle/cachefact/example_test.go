package cachefact_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/fsclock/fsclock/settle/cachefact"
)

func Example() {
	var stream bytes.Buffer
	emitter := cachefact.NewEmitter(cachefact.JSONLines(&stream), cachefact.EmitterOptions{})
	emitter.Emit(cachefact.EngineStart{EngineName: "lint", Boot: cachefact.BootFresh})
	emitter.Emit(cachefact.Result{ID: 1, Origin: cachefact.OriginComputed, Field: "a.md"})
	emitter.Emit(cachefact.Result{ID: 2, Origin: cachefact.OriginImported, Field: "b.md"})
	emitter.Emit(cachefact.Removed{IDs: []uint64{1}, Reason: cachefact.RemovedPrune})
	if err := emitter.Stop(context.Background(), cachefact.EngineStop{PersistedResults: 1, Clean: true}); err != nil {
		log.Fatal(err)
	}

	state, err := cachefact.Read(&stream)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range state.Results {
		fmt.Println("holds", result.Field, result.Origin)
	}
	for _, removal := range state.Removals {
		fmt.Println("lost", removal.Field, removal.Reason)
	}
	fmt.Println("problems:", len(state.Health.Problems()))
	// Output:
	// holds b.md imported
	// lost a.md prune
	// problems: 0
}

func ExampleDecode() {
	fact, err := cachefact.Decode([]byte(`{"seq":7,"kind":"removed","ids":[3,4],"reason":"prune"}`))
	if err != nil {
		log.Fatal(err)
	}
	if removed, ok := fact.Body.(cachefact.Removed); ok {
		fmt.Println(fact.Seq, removed.IDs, removed.Reason)
	}
	// Output: 7 [3 4] prune
}
