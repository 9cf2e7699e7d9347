// Package httprelay is settle-remote-http: an HTTP store behind a relay.
package httprelay

import (
	"github.com/fsclock/fsclock/cmd/internal/relay"
	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
)

// Main serves the settle that started this process, and returns its exit status.
func Main() int {
	return relay.Serve(func(remote relay.Remote) (store.Store, error) {
		return httpstore.New(remote.URL, httpstore.Options{Token: remote.Token, ReadOnly: remote.ReadOnly})
	})
}
