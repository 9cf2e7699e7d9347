package httpstore

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/internal/endpoint"
	"github.com/fsclock/fsclock/settle/store"
)

func FuzzDecodeEntry(f *testing.F) {
	golden, err := os.ReadFile("testdata/entry.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		entry, err := decodeEntry(store.Key{1}, data)
		if err != nil && !errors.Is(err, store.ErrCorrupt) || err == nil && string(entry.Record) != `{"ok":true}` {
			t.Fatalf("decoded %s, %v; want the golden record or ErrCorrupt", entry.Record, err)
		}
	})
}

func FuzzPasswordStaysOutOfTheAddress(f *testing.F) {
	for _, password := range []string{"plain", "a@b", "12/x", "%zz", "#"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		server, err := endpoint.Parse("http://ci:"+password+"@127.0.0.1/team", "")
		if err == nil && server.Origin+server.Prefix != "http://127.0.0.1/team" {
			t.Fatalf("the address became %s%s", server.Origin, server.Prefix)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "the remote's URL is not") {
			t.Fatalf("an error that may quote the URL: %v", err)
		}
	})
}
