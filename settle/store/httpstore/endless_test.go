package httpstore_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/internal/pace"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
)

// endless sends step bytes, and pauses, until the client hangs up.
func endless(step int, pause time.Duration, sent *atomic.Int64) http.HandlerFunc {
	chunk := make([]byte, step)
	return func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			drip(w, r, chunk, step, pause)
			sent.Add(int64(step))
		}
	}
}

func TestATransferThatKeepsMovingStillEnds(t *testing.T) {
	entry := func(t *testing.T, remote *httpstore.Store) error {
		_, err := remote.Get(t.Context(), key)
		return err
	}
	blob := func(t *testing.T, remote *httpstore.Store) error {
		content, err := remote.OpenBlob(t.Context(), store.Blob{Size: 1 << 40})
		if err == nil {
			defer content.Close()
			_, err = io.Copy(io.Discard, content)
		}
		return err
	}
	for name, c := range map[string]struct {
		step  int
		limit time.Duration
		fetch func(*testing.T, *httpstore.Store) error
	}{"a brisk entry": {64 << 10, pace.ForEntry * timeout, entry}, "a slow blob": {2 << 10, timeout, blob}} {
		inBubble(t, endless(c.step, timeout/10, new(atomic.Int64)), func(t *testing.T, remote *httpstore.Store) {
			began := time.Now()
			if err := c.fetch(t, remote); err == nil || !strings.Contains(err.Error(), "timed out") || time.Since(began) != c.limit {
				t.Errorf("%s: after %v: %v", name, time.Since(began), err)
			}
		})
	}
}

func TestEndlessEntriesFillTheMemoryOfOne(t *testing.T) {
	if testing.Short() {
		t.Skip("moves 200 MiB")
	}
	const callers, oneEntry = 4, 3 * shelf.MaxEntrySize
	var sent atomic.Int64
	remote := open(t, serve(t, endless(1<<20, 0, &sent)), httpstore.Options{Timeout: time.Minute})
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() {
			for range 2 {
				if _, err := remote.Get(t.Context(), key); err == nil {
					t.Error("an endless reply was taken for an entry")
				}
			}
		})
	}
	calls.Wait()
	if sent.Load() > 2*oneEntry {
		t.Errorf("%d MiB were taken", sent.Load()>>20)
	}
}
