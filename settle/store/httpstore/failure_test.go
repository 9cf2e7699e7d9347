package httpstore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/internal/pace"
	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
)

func hangUp(w http.ResponseWriter, lastWords string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		io.WriteString(conn, lastWords)
		conn.Close()
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"503":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"429":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusTooManyRequests) },
		"hang-up":   func(w http.ResponseWriter) { hangUp(w, "") },
		"cut short": func(w http.ResponseWriter) { hangUp(w, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newBazelRemote()
			var failures atomic.Int32
			remote := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if failures.Add(-1) >= 0 {
					fail(w)
					return
				}
				server.ServeHTTP(w, r)
			})), httpstore.Options{})
			if name != "cut short" {
				failures.Store(2)
			}
			must(t, remote.Put(t.Context(), key, entry))
			failures.Store(2)
			_, err := remote.Get(t.Context(), key)
			must(t, err)
		})
	}
}

func TestRefusedUploadSaysWhyAndReadsGoOn(t *testing.T) {
	for status, want := range map[int]string{
		301: "final URL", 400: "400 Bad Request", 401: "password or token", 404: "404 Not Found",
		405: "dav_methods", 413: "client_max_body_size", 500: "500 Internal", 507: "507 Insufficient Storage",
	} {
		var puts atomic.Int32
		remote := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPut {
				http.NotFound(w, r)
				return
			}
			puts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		})), httpstore.Options{})
		if err := remote.Put(t.Context(), key, entry); err == nil || store.IsMiss(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%d: Put = %v, want an error with %q", status, err, want)
		}
		if retried := puts.Load() > 1; retried != (status == 500) {
			t.Errorf("%d: %d attempts", status, puts.Load())
		}
		if _, err := remote.Get(t.Context(), key); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%d: Get afterwards = %v, want ErrNotFound", status, err)
		}
	}
}

func drip(w http.ResponseWriter, r *http.Request, data []byte, step int, pause time.Duration) {
	for ; len(data) > 0 && r.Context().Err() == nil; data = data[step:] {
		w.Write(data[:step])
		http.NewResponseController(w).Flush()
		time.Sleep(pause)
	}
}

func TestStalledServerCostsOneTimeOut(t *testing.T) {
	const callers = 8
	for name, stall := range map[string]http.HandlerFunc{
		"silent": func(_ http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"stops after the header": func(w http.ResponseWriter, r *http.Request) {
			http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
		"drips": func(w http.ResponseWriter, r *http.Request) { drip(w, r, large, 1, 5*time.Millisecond) },
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			counted := func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				stall(w, r)
			}
			inBubble(t, counted, func(t *testing.T, remote *httpstore.Store) {
				began := time.Now()
				var run sync.WaitGroup
				for range callers {
					run.Go(func() {
						_, err := remote.Get(t.Context(), key)
						for _, err := range []error{err, readBlob(t, remote, large), putBlob(t, remote, large), remote.Put(t.Context(), key, entry)} {
							if err == nil || !strings.Contains(err.Error(), "timed out after 1s") {
								t.Errorf("got %v, want the time-out", err)
							}
						}
					})
				}
				run.Wait()
				if waited := time.Since(began); requests.Load() != callers || waited != timeout {
					t.Errorf("%d requests in %v; want only the %d that began together, in one time-out", requests.Load(), waited, callers)
				}
			})
		})
	}
}

func TestSlowTransferIsNotAStall(t *testing.T) {
	slowServer := func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodGet {
			drip(w, r, large, pace.Stride/8, timeout/9) // each stride is only just in time
		}
	}
	blob := store.BlobOf(large)
	for name, transfer := range map[string]func(*testing.T, *httpstore.Store){
		"server": func(t *testing.T, remote *httpstore.Store) { must(t, readBlob(t, remote, large)) },
		"consumer": func(t *testing.T, remote *httpstore.Store) {
			content, err := remote.OpenBlob(t.Context(), blob)
			must(t, err)
			defer content.Close()
			content.Read(make([]byte, 1))
			time.Sleep(timeout * 3 / 2)
			_, err = io.Copy(io.Discard, content)
			must(t, err)
		},
		"source": func(t *testing.T, remote *httpstore.Store) {
			must(t, remote.PutBlob(t.Context(), blob, func() (io.ReadCloser, error) {
				source, feed := io.Pipe()
				time.AfterFunc(timeout*3/2, func() {
					feed.Write(large)
					feed.Close()
				})
				return source, nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) { inBubble(t, slowServer, transfer) })
	}
}

func TestFailingServerIsAskedOnlyOnce(t *testing.T) {
	var requests atomic.Int32
	remote := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	})), httpstore.Options{})
	for range 5 {
		if _, err := remote.Get(t.Context(), key); err == nil || !strings.Contains(err.Error(), "502") {
			t.Errorf("Get = %v, want the 502", err)
		}
	}
	if requests.Load() != 3 {
		t.Errorf("%d requests, want one call's 3 attempts", requests.Load())
	}
}

func TestCancellingOneCallSparesTheServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	remote := open(t, serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			cancel()
			<-r.Context().Done()
		}
	})), httpstore.Options{})
	if _, err := remote.Get(ctx, key); !errors.Is(err, context.Canceled) {
		t.Errorf("Get = %v, want context.Canceled", err)
	}
	must(t, remote.Put(t.Context(), key, entry))
}

func TestNoMessageHoldsACredential(t *testing.T) {
	for name, answer := range map[string]func(w http.ResponseWriter, auth string){
		"stopped":     nil,
		"in the body": func(w http.ResponseWriter, auth string) { http.Error(w, auth, http.StatusUnauthorized) },
		"as an entry": func(w http.ResponseWriter, auth string) { fmt.Fprintf(w, `{"stdoutRaw":%q}`, auth) },
		"as a status": func(w http.ResponseWriter, auth string) { hangUp(w, "HTTP/1.1 403 "+auth+"\r\n\r\n") },
		"not HTTP":    func(w http.ResponseWriter, auth string) { hangUp(w, auth+"\r\n\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				answer(w, r.Header.Get("Authorization"))
			}))
			defer server.Close()
			if answer == nil {
				server.Close()
			}
			for _, remote := range []*httpstore.Store{
				open(t, server.URL+"/secret-path", httpstore.Options{Token: "secret-token"}),
				open(t, strings.Replace(server.URL, "//", "//secret:secret@", 1), httpstore.Options{}),
			} {
				_, err := remote.Get(t.Context(), key)
				text := fmt.Sprintf("%v %+v %#v", err, remote, remote)
				if err == nil || strings.Contains(text, "secret") || strings.Contains(text, "c2VjcmV0") {
					t.Errorf("message: %s", text)
				}
			}
		})
	}
}
