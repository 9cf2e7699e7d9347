package httpstore_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
)

// Most programs only pass the store to a cache, as cache.Options.Remote.
func Example() {
	server := httptest.NewServer(newBazelRemote()) // stands in for your own
	defer server.Close()

	remote, err := httpstore.New(server.URL+"/myproject", httpstore.Options{Token: "token"})
	if err != nil {
		log.Fatal(err)
	}
	ctx, key := context.Background(), store.Key{1}
	_, err = remote.Get(ctx, key)
	fmt.Println("miss:", store.IsMiss(err))

	if err := remote.Put(ctx, key, store.Entry{Record: []byte(`"passed"`), Pure: true}); err != nil {
		log.Fatal(err)
	}
	entry, err := remote.Get(ctx, key)
	fmt.Println(string(entry.Record), err)
	// Output:
	// miss: true
	// "passed" <nil>
}
