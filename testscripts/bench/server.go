//go:build linux && amd64

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

// newCacheServer keeps uploads in memory, so that the time measured is the client's.
func newCacheServer() *httptest.Server {
	var stored sync.Map
	routes := http.NewServeMux()
	routes.HandleFunc("PUT /", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		stored.Store(r.URL.Path, body)
	})
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		body, ok := stored.Load(r.URL.Path)
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Write(body.([]byte))
	})
	return httptest.NewServer(routes)
}
