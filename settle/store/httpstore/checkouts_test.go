package httpstore_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
)

const checkoutFiles = 40

type checkoutRun struct {
	stats    cache.Stats
	warnings []error
}

// runInNewCheckout runs a pure rule over a tree at a new path, with no local
// state, and checks every value. The first is large enough to travel as a blob.
func runInNewCheckout(t *testing.T, remote store.Store) checkoutRun {
	root := t.TempDir()
	var names, want []string
	for i := range checkoutFiles {
		text := fmt.Sprint("file ", i)
		if i == 0 {
			text = string(large)
		}
		names, want = append(names, fmt.Sprint(i, ".txt")), append(want, strings.ToUpper(text))
		must(t, os.WriteFile(filepath.Join(root, names[i]), []byte(text), 0o666))
	}
	shout := &cache.Rule[string]{Name: "shout", Purity: cache.Pure, Do: func(task *cache.Task) (string, error) {
		text, err := fs.ReadFile(task.FS(), task.Subject())
		return strings.ToUpper(string(text)), err
	}}

	var run checkoutRun
	var mu sync.Mutex
	warn := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		run.warnings = append(run.warnings, err)
	}
	c, err := cache.Open(t.Context(), root, cache.Options{
		Name: "test", Version: "1", Rules: []cache.AnyRule{shout}, Remote: remote,
		Settle: settle.Options{StateDir: t.TempDir(), Warn: warn},
	})
	must(t, err)
	var got []string
	for result, err := range shout.Each(t.Context(), c, names) {
		must(t, err)
		got = append(got, result.Value)
	}
	must(t, c.Close())
	if !slices.Equal(got, want) {
		t.Error("the values are not those that an uncached run gives")
	}
	run.stats = c.Stats()
	return run
}

func checkSecondCheckoutHits(t *testing.T, writerURL, readerURL string) {
	first := runInNewCheckout(t, open(t, writerURL, httpstore.Options{}))
	if first.stats.Misses != checkoutFiles || first.warnings != nil {
		t.Fatalf("first checkout: %v, %v", first.stats, first.warnings)
	}
	second := runInNewCheckout(t, open(t, readerURL, httpstore.Options{ReadOnly: true}))
	if second.stats.Hits != checkoutFiles || second.stats.Misses != 0 || second.warnings != nil {
		t.Errorf("second checkout: %v, %v; want only hits", second.stats, second.warnings)
	}
}

func TestSecondCheckoutHitsOnBazelRemotesRules(t *testing.T) {
	url := serve(t, newBazelRemote())
	checkSecondCheckoutHits(t, url, url)
}

func TestHangingRemoteCostsARunOneWarning(t *testing.T) {
	url := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	run := runInNewCheckout(t, open(t, url, httpstore.Options{Timeout: 100 * time.Millisecond}))
	if len(run.warnings) != 1 || !strings.Contains(run.warnings[0].Error(), "timed out") {
		t.Errorf("warnings: %v; want one, for the time-out", run.warnings)
	}
	t.Log(run.warnings)
}
