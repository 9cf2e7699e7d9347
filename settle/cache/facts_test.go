package cache_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

// held is what both the stream and the store can say of a result.
type held struct {
	Rule, Subject string
	Created       int64
	Pinned        bool
	ExpiresIn     int64 // minutes from now
	Parts         []string
	Nested        []string // those still held
}

func (w *world) minutesUntil(unix int64) int64 { return (unix - w.fsys.Now().Unix() + 30) / 60 }

// storedResults reads the store's files, and decodes their records by itself.
func (w *world) storedResults() map[string]held {
	dir := evict.NewStore(statefile.NewFolder(w.opts.Settle.Disk, w.path(".settle/store")))
	contents, err := dir.Inventory(context.Background(), 1)
	w.check(err)
	results := map[string]held{}
	for _, item := range contents.Entries {
		entry, err := dir.Get(context.Background(), item.Key)
		w.check(err)
		var record struct {
			Kind, Rule, Subject string
			CreatedUnixNano     int64
			Parts               []struct{ Name, SHA256 string }
			Nested              []store.Key
		}
		if w.check(json.Unmarshal(entry.Record, &record)); record.Kind != "result/1" {
			continue
		}
		h := held{Rule: record.Rule, Subject: record.Subject, Pinned: slices.Contains(contents.Pins, item.Key)}
		if !h.Pinned {
			h.ExpiresIn = w.minutesUntil(item.Used().Add(30 * day).Unix())
		}
		for _, part := range record.Parts {
			h.Parts = append(h.Parts, part.Name+" sha256:"+part.SHA256)
		}
		for _, key := range record.Nested {
			if _, err := dir.Get(context.Background(), key); err == nil {
				h.Nested = append(h.Nested, "sha256:"+key.String())
			}
		}
		h.Created = record.CreatedUnixNano
		results["sha256:"+item.Key.String()] = h
	}
	return results
}

func (w *world) foldedResults(state *cachefact.State) map[string]held {
	keys := map[uint64]string{}
	for _, result := range state.Results {
		keys[result.ID] = result.Digests[0].Digest
	}
	results := map[string]held{}
	for _, result := range state.Results {
		h := held{Rule: result.TypeName, Subject: result.Field, Created: result.CreatedAtUnixNano, Pinned: result.Unpruneable}
		if !h.Pinned {
			h.ExpiresIn = w.minutesUntil(result.RetentionExpiresAtUnix)
		}
		for _, part := range result.Parts {
			h.Parts = append(h.Parts, part.OutputPath+" "+part.Part)
		}
		for _, id := range result.Deps {
			if key, held := keys[id]; held {
				h.Nested = append(h.Nested, key)
			}
		}
		results[keys[result.ID]] = h
	}
	return results
}

func TestFoldedFactsEqualTheStore(t *testing.T) {
	emitted := map[string]bool{}
	checkProperty(t, func(t *rapid.T) {
		ctx := context.Background()
		w := newWorld(t, "a", "0", "b", "0", "c", "0")
		peer := checkout(t, w.fsys, "/peer", "a", "0", "b", "0", "c", "0")
		w.opts.Remote = w.folderStore("/remote")
		peer.opts.Remote = w.opts.Remote
		inner := attachRule()
		outer := pure("outer", func(t *cache.Task) (string, error) { return inner.Call(t, t.Subject()) })
		peer.opts.Rules, w.opts.Rules = []cache.AnyRule{inner}, []cache.AnyRule{inner, outer}
		subject, content := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"0", "1", "2"})

		var stream bytes.Buffer
		var c *cache.Cache
		var keys []store.Key
		start := func() {
			w.opts.Facts = cachefact.JSONLines(&stream)
			w.opts.MaxSize = rapid.SampledFrom([]int64{0, 3 * resultSize}).Draw(t, "cap")
			w.opts.Force = rapid.IntRange(0, 4).Draw(t, "force") == 4
			var err error
			c, err = cache.Open(ctx, w.root, w.opts)
			w.check(err)
		}
		stop := func() {
			w.check(c.Close())
			for line := range bytes.Lines(stream.Bytes()) {
				fact, err := cachefact.Decode(line)
				w.check(err)
				emitted[string(fact.Kind())] = true
				switch body := fact.Body.(type) {
				case cachefact.Result:
					emitted[string(body.Origin)] = true
				case cachefact.Part:
					emitted["part "+body.State] = true
				}
			}
			state, err := cachefact.Read(&stream)
			w.check(err)
			stored := w.storedResults()
			if diff := cmp.Diff(stored, w.foldedResults(state)); diff != "" {
				t.Fatalf("-store +stream:\n%s", diff)
			}
			if problems := state.Health.Problems(); len(problems) > 0 || state.Stop.PersistedResults != len(stored) {
				t.Fatalf("problems %q; stop %+v with %d results", problems, state.Stop, len(stored))
			}
		}
		start()
		t.Repeat(map[string]func(*rapid.T){
			"run": func(t *rapid.T) {
				result, err := rapid.SampledFrom([]*cache.Rule[string]{inner, outer}).Draw(t, "rule").Run(ctx, c, subject.Draw(t, "subject"))
				w.check(err)
				keys = append(keys, result.Key())
				for _, part := range result.Parts {
					content, err := c.OpenPart(ctx, part)
					w.check(err)
					io.Copy(io.Discard, content)
					content.Close()
				}
			},
			"edit": func(t *rapid.T) { w.write(subject.Draw(t, "subject"), content.Draw(t, "content")) },
			"peer runs": func(t *rapid.T) {
				name := subject.Draw(t, "subject")
				peer.write(name, content.Draw(t, "content"))
				one(peer, outer, name)
			},
			"pin": func(t *rapid.T) {
				if len(keys) > 0 {
					change := rapid.SampledFrom([]func(context.Context, store.Key) error{c.Pin, c.Pin, c.Unpin}).Draw(t, "change")
					change(ctx, rapid.SampledFrom(keys).Draw(t, "key")) // it may have been evicted
				}
			},
			"wait": func(t *rapid.T) { w.fsys.Advance(time.Duration(rapid.IntRange(1, 20).Draw(t, "days")) * day) },
			"gc": func(*rapid.T) {
				_, err := c.GC(ctx)
				w.check(err)
			},
			"restart": func(*rapid.T) {
				stop()
				start()
			},
		})
		stop()
	})
	const all = "engine.start,engine.alive,engine.stop,result,class,term,deps,identity,retention,part,removed," +
		"computed,imported,restored,part stored,part restored"
	for want := range strings.SplitSeq(all, ",") {
		if !emitted[want] && !t.Failed() {
			t.Errorf("no run emitted %s", want)
		}
	}
}

func TestFactsSayWhyAResultLeft(t *testing.T) {
	for reason, leave := range map[cachefact.RemovedReason]func(*world, *cache.Rule[string]){
		cachefact.RemovedPrune: func(w *world, _ *cache.Rule[string]) {
			w.opts.MaxSize = 1
			w.gc()
		},
		cachefact.RemovedReleased: func(w *world, rule *cache.Rule[string]) {
			w.opts.Force = true
			one(w, rule, "")
		},
		cachefact.RemovedRollback: func(w *world, rule *cache.Rule[string]) {
			w.fsys.SetHook(func(op fsmodel.Op) error {
				if op.Kind == fsmodel.OpCreate && len(w.below(".settle/store/entries")) == 3 {
					return io.ErrShortWrite // the record is in, and its questions are not
				}
				return nil
			})
			one(w, rule, "another")
		},
	} {
		w := newWorld(t)
		runs := 0
		rule := pure("counter", func(*cache.Task) (string, error) {
			runs++
			return fmt.Sprint(runs), nil
		})
		one(w, rule, "")
		var stream bytes.Buffer
		w.opts.Facts = cachefact.JSONLines(&stream)
		leave(w, rule)
		state, err := cachefact.Read(&stream)
		w.check(err)
		if diff := cmp.Diff(w.storedResults(), w.foldedResults(state)); diff != "" || state.Removed[reason] != 1 {
			t.Errorf("%s: removed %v\n%s", reason, state.Removed, diff)
		}
	}
}
