package cache_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	day = 24 * time.Hour
	// resultSize is what attachRule stores for a small file: questions, record and blob.
	resultSize = 3 * 4096
)

func (w *world) gc() (report cache.GCReport) {
	w.Helper()
	w.session(nil, func(c *cache.Cache) {
		var err error
		report, err = c.GC(context.Background())
		w.check(err)
	})
	return report
}

func TestSizeCapEvictsTheLeastRecentlyUsed(t *testing.T) {
	w := newWorld(t, "a", "A", "b", "B", "c", "C")
	rule := attachRule()
	for _, subject := range []string{"a", "b", "c", "a"} {
		one(w, rule, subject)
		w.fsys.Advance(2 * day)
	}
	w.opts.MaxSize = 2 * resultSize
	if got, want := w.gc(), (cache.GCReport{Results: 2, Removed: 1, Size: 2 * resultSize, Freed: resultSize}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	expect(w, rule, "a", fromTable)
	expect(w, rule, "c", fromTable)
	expect(w, rule, "b", fresh)
}

func TestCapsApplyWithoutBeingAsked(t *testing.T) {
	w := newWorld(t, "old", "1", "used", "2", "new", "3")
	rule := attachRule()
	each(w, rule, "old", "used")
	for range 2 {
		w.fsys.Advance(20 * day)
		expect(w, rule, "used", fromTable)
	}
	one(w, rule, "new")
	expect(w, rule, "used", fromTable)
	expect(w, rule, "old", fresh)

	w.opts.MaxSize = 10 * resultSize
	for _, name := range manyFiles(w, 40) {
		one(w, rule, name)
		if files := len(w.below(".settle/store/entries")) + len(w.below(".settle/store/blobs")); files > 30 {
			t.Fatalf("the store has grown to %d files", files)
		}
	}
}

func TestPins(t *testing.T) {
	w := newWorld(t, "a", "same", "b", "same")
	rule := attachRule()
	results, _ := each(w, rule, "a", "b")
	w.session(nil, func(c *cache.Cache) {
		w.check(c.Pin(t.Context(), results[0].Key()))
		if err := c.Pin(t.Context(), store.Key{1}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("pinning an absent result: %v", err)
		}
	})
	w.fsys.Advance(100 * day)
	w.opts.MaxSize = 1
	if got := w.gc(); got.Results != 1 || got.Pinned != 1 || got.Removed != 1 {
		t.Errorf("%+v", got)
	}
	expect(w, rule, "a", fromStore) // its blob was shared with the evicted result
	w.session(nil, func(c *cache.Cache) {
		w.check(backstage.OfCache(c).UnpinAll(t.Context()))
	})
	if got := w.gc(); got.Results != 0 || got.Size != 0 {
		t.Errorf("%+v", got)
	}
}

func TestCollectionRemovesLeftoversAndNothingElse(t *testing.T) {
	w := newWorld(t)
	declined := pure("declined", func(t *cache.Task) (string, error) {
		_, err := t.Attach("out", strings.NewReader("orphan"))
		t.Decline("killed")
		return "", err
	})
	one(w, declined, "")
	strangers := []string{".settle/marks/m", ".settle/tables/notes", ".settle/store/entries/ab/notes.json"}
	for _, name := range append(strangers, ".settle/.tmp-settle-0123456789abcdef", ".settle/store/.tmp-settle-0123456789abcdef", ".settle/tables/.tmp-settle-0123456789abcdef") {
		w.write(name, "x")
	}
	if w.gc(); len(w.below(".settle/store/blobs")) != 1 {
		t.Error("removed a blob whose task may still be running")
	}
	w.fsys.Advance(2 * time.Hour)
	w.gc()
	for _, name := range w.below(".settle") {
		if strings.Contains(name, ".tmp-") || strings.Contains(name, "blobs") {
			t.Errorf("left %s", name)
		}
	}
	for _, name := range strangers {
		if w.read(name) != "x" {
			t.Errorf("removed %s", name)
		}
	}
}

func TestRootsShareAStateFolder(t *testing.T) {
	first := newWorld(t, "a", "1")
	second := checkout(t, first.fsys, "/other", "a", "1")
	first.opts.Settle.StateDir, second.opts.Settle.StateDir = "/state", "/state"
	rule := catRule()
	expect(first, rule, "a", fresh)
	expect(second, rule, "a", fromStore)
	second.write("a", "2")
	expect(second, rule, "a", "a changed")
	expect(first, rule, "a", fromTable)
	second.opts.MaxSize = 1
	second.gc()
	expect(first, rule, "a", fresh)
}

func TestARunThatOutgrowsTheCapSaysSo(t *testing.T) {
	w := newWorld(t, "a", "A", "b", "B", "c", "C")
	w.opts.MaxSize = 2 * resultSize
	if one(w, attachRule(), "a"); len(w.warnings) > 0 {
		t.Fatalf("a result that fits gave %v", w.warnings)
	}
	w.remove(".settle")
	if each(w, attachRule(), "a", "b", "c"); len(w.warnings) != 1 || !strings.Contains(fmt.Sprint(w.warnings), "raise the cap") {
		t.Errorf("got the warnings %v", w.warnings)
	}
}
