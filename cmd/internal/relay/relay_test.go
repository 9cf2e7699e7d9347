package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
	"github.com/fsclock/fsclock/settle/store/storetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){Program: func() {
		os.Exit(Serve(func(remote Remote) (store.Store, error) {
			return httpstore.New(remote.URL, httpstore.Options{Token: remote.Token, ReadOnly: remote.ReadOnly})
		}))
	}})
}

func inMemory() http.HandlerFunc {
	var stored sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			if body, err := io.ReadAll(r.Body); err == nil {
				stored.Store(r.URL.Path, body)
			}
		} else if body, ok := stored.Load(r.URL.Path); ok {
			w.Write(body.([]byte))
		} else {
			http.NotFound(w, r)
		}
	}
}

func relayTo(t *testing.T, serve http.HandlerFunc, remote Remote) *Store {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	remote.URL = server.URL
	s := New(remote)
	t.Cleanup(s.Close)
	return s
}

// large is many windows long.
var large = bytes.Repeat([]byte("0123456789abcdef"), 1<<18)

func putLarge(t *testing.T, s *Store) store.Blob {
	blob := store.BlobOf(large)
	if err := s.PutBlob(t.Context(), blob, func() (io.ReadCloser, error) { return io.NopCloser(io.MultiReader(bytes.NewReader(large))), nil }); err != nil {
		t.Fatal(err)
	}
	return blob
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return relayTo(t, inMemory(), Remote{}) }, storetest.Options{})
}

func TestNothingStartsBeforeTheFirstCall(t *testing.T) {
	s := relayTo(t, inMemory(), Remote{})
	if s.Close(); s.process != nil {
		t.Error("the program was started")
	}
}

func TestAnUnreadBlobHoldsUpNoOtherCall(t *testing.T) {
	s := relayTo(t, inMemory(), Remote{})
	blob := putLarge(t, s)
	var streams []io.ReadCloser
	for range 3 {
		stream, err := s.OpenBlob(t.Context(), blob)
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		streams = append(streams, stream)
	}
	if got, err := io.ReadAll(streams[2]); err != nil || !bytes.Equal(got, large) {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}

func TestAnUploadIsOpenedForEachAttempt(t *testing.T) {
	var failOnce sync.Once
	serve := inMemory()
	s := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		failed := false
		if r.Method == http.MethodPut {
			failOnce.Do(func() { failed = true })
		}
		if failed {
			io.CopyN(io.Discard, r.Body, 100<<10)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	}, Remote{})
	stream, err := s.OpenBlob(t.Context(), putLarge(t, s))
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, large) {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}

func TestErrorsKeepTheirMeaning(t *testing.T) {
	s := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer SECRET" {
			w.WriteHeader(http.StatusForbidden)
		}
	}, Remote{Token: "SECRET", ReadOnly: true})
	if err := s.Put(t.Context(), store.Key{}, store.Entry{Record: []byte("1")}); !errors.Is(err, store.ErrReadOnly) {
		t.Error("a write:", err)
	}
	if _, err := s.Get(t.Context(), store.Key{}); err == nil || store.IsMiss(err) || !strings.Contains(err.Error(), "403") {
		t.Error("a refusal:", err)
	}
	if line := s.process.String(); strings.Contains(line, "SECRET") || strings.Contains(line, "127.0.0.1") {
		t.Error("the program's arguments show the remote:", line)
	}
}

func TestCancellingEndsTheRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan bool)
	serve := inMemory()
	s := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() != nil {
			serve(w, r)
			return
		}
		cancel()
		<-r.Context().Done()
		close(ended)
	}, Remote{})
	if _, err := s.Get(ctx, store.Key{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	<-ended
	// Had a time-out ended it, the server would have been given up.
	if _, err := s.Get(t.Context(), store.Key{}); !errors.Is(err, store.ErrNotFound) {
		t.Error(err)
	}
}

func TestAKilledProgramIsAFailureAndNotAShortBlob(t *testing.T) {
	s := relayTo(t, inMemory(), Remote{})
	stream, err := s.OpenBlob(t.Context(), putLarge(t, s))
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	s.process.Process.Kill()
	if _, err := io.ReadAll(stream); err == nil || store.IsMiss(err) {
		t.Error("the stream:", err)
	}
	if _, err := s.Get(t.Context(), store.Key{}); err == nil || store.IsMiss(err) {
		t.Error("the next call:", err)
	}
}

func TestTheProgramEndsWithItsInput(t *testing.T) {
	if out, err := exec.Command(Program, protocol).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%v: %s", err, out)
	}
	if out, err := exec.Command(Program, "--protocol=0").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("together")) {
		t.Errorf("another protocol: %v: %s", err, out)
	}
}

func TestAMissingProgramSaysHowToInstallIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := relayTo(t, inMemory(), Remote{}).Get(t.Context(), store.Key{}); err == nil || store.IsMiss(err) || !strings.Contains(err.Error(), "go install") {
		t.Error(err)
	}
}
