package cache_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/cachefact"
)

// So many subjects are decoded in windows, and their new rows packed in layers.
func TestThousandsOfSubjectsInOneProcessAndTheNext(t *testing.T) {
	const files, tasks = 5, 6500
	w := newWorld(t)
	w.opts.Jobs = 3
	content := map[string]string{}
	edit := func(n int, text string) {
		name := fmt.Sprint("f", n)
		content[name] = text
		w.write(name, text)
	}
	for n := range files {
		edit(n, "first")
	}
	var subjects []string
	for i := range tasks {
		subjects = append(subjects, fmt.Sprintf("f%d#%d", i%files, i))
	}
	rule := pure("part", func(t *cache.Task) (string, error) {
		name, rest, _ := strings.Cut(t.Subject(), "#")
		data, err := fs.ReadFile(t.FS(), name)
		return string(data) + rest, err
	})
	check := func(c *cache.Cache, wantRan int) {
		t.Helper()
		i, ran := 0, 0
		for result, err := range rule.Each(t.Context(), c, subjects) {
			name, rest, _ := strings.Cut(subjects[i], "#")
			if err != nil || result.Subject != subjects[i] || result.Value != content[name]+rest {
				t.Fatalf("%s gave %q for %s: %v", subjects[i], result.Value, result.Subject, err)
			}
			if i++; result.Outcome == cache.Ran {
				ran++
			} else if result.Origin() != "local table" {
				t.Fatalf("%s came from the %v", result.Subject, result.Origin())
			}
		}
		if i != tasks || ran != wantRan {
			t.Fatalf("%d of %d results ran, want %d of %d", ran, i, wantRan, tasks)
		}
	}
	w.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
		check(c, tasks)
		check(c, 0)
		edit(1, "second")
		check(c, tasks/files)
		check(c, 0)
	})
	rule.Accept = func(context.Context, cache.Result[string]) error { return nil }
	w.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
		check(c, 0)
		edit(2, "third")
		check(c, tasks/files)
	})
}

// usualWorld has stored a result for each of so many subjects that most have no list of their own.
func usualWorld(t *testing.T) (w *world, rule *cache.Rule[string], subjects []string) {
	w, rule = newWorld(t), catRule()
	w.opts.Jobs = 1
	subjects = manyFiles(w, 300)
	each(w, rule, subjects...)
	return w, rule, subjects
}

func TestTasksThatAskAlikeShareOneListOfQuestions(t *testing.T) {
	w, rule, subjects := usualWorld(t)
	if got, want := len(w.below(".settle/store/entries")), 300+255+1; got != want {
		t.Errorf("the store has %d entries, want %d", got, want)
	}
	last := subjects[len(subjects)-1]
	content := w.read(last)
	w.write(last, "edited")
	if got := expect(w, rule, last, last+" changed"); got.Value != "edited" {
		t.Errorf("got %q", got.Value)
	}
	w.write(last, content)
	pinned := expect(w, rule, last, fromStore)

	// The list stays while any result may need it, and goes with the last.
	w.session(nil, func(c *cache.Cache) { w.check(c.Pin(t.Context(), pinned.Key())) })
	w.opts.MaxSize = 1
	w.gc()
	expect(w, rule, last, fromStore)
	w.session(nil, func(c *cache.Cache) { w.check(c.Unpin(t.Context(), pinned.Key())) })
	if w.gc(); len(w.below(".settle/store/entries")) > 0 {
		t.Errorf("left %v", w.below(".settle/store/entries"))
	}
}

// slowSink takes nothing until it is let go.
type slowSink struct {
	cachefact.Sink
	letGo chan struct{}
}

func (s slowSink) Write(fact cachefact.Fact) error {
	<-s.letGo
	return s.Sink.Write(fact)
}

func TestALargeStoreIsListedWholeEvenToASinkThatStalls(t *testing.T) {
	const tasks = 2500
	w, rule := newWorld(t), pure("same", func(*cache.Task) (string, error) { return "", nil })
	subjects := make([]string, tasks)
	for i := range subjects {
		subjects[i] = fmt.Sprint(i)
	}
	each(w, rule, subjects...)
	for _, stalls := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var stream bytes.Buffer
			sink := slowSink{cachefact.JSONLines(&stream), make(chan struct{})}
			letGo := sync.OnceFunc(func() { close(sink.letGo) })
			if w.opts.Facts = sink; !stalls {
				letGo()
			}
			w.reporter = t
			began := time.Now()
			w.session(nil, func(*cache.Cache) { letGo() })
			if waited := time.Since(began); stalls != (waited >= time.Second) {
				t.Errorf("the sink stalls: %t; the listing waited %v for it", stalls, waited)
			}
			state, err := cachefact.Read(&stream)
			w.check(err)
			if len(state.Results) != tasks || len(state.Terms) != tasks || len(state.Health.Problems()) > 0 {
				t.Fatalf("%d results, %d terms, problems %q", len(state.Results), len(state.Terms), state.Health.Problems())
			}
			if len(state.Classes) != 1 || len(state.Classes[0].Digests) != tasks+1 || state.Terms[0].Output != state.Classes[0].Digests[0].Digest {
				t.Errorf("%d classes, the first of %d digests", len(state.Classes), len(state.Classes[0].Digests))
			}
		})
	}
}

func TestTasksRunOnlySoFarAheadOfTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.opts.Jobs, w.opts.Settle.NoState = 2, true
		var ran atomic.Int64
		rule := pure("count", func(*cache.Task) (int64, error) { return ran.Add(1), nil })
		subjects := make([]string, 20_000)
		w.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
			for range rule.Each(t.Context(), c, subjects) {
				synctest.Wait()
				break
			}
			if n := ran.Swap(0); n < 10_000 || n > 13_000 {
				t.Errorf("%d tasks ran while the loop held its first result", n)
			}
			for range rule.Each(t.Context(), c, subjects) {
			}
			if ran.Load() != int64(len(subjects)) {
				t.Errorf("%d tasks ran in all", ran.Load())
			}
		})
	})
}
