package cache_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/store"
)

// includeRule asks after the file that its subject's content names, so its questions vary.
func includeRule() *cache.Rule[string] {
	return pure("include", func(t *cache.Task) (string, error) {
		name, err := readSubject(t)
		return fmt.Sprint(name, t.Exists(name)), err
	})
}

func TestSwitchingBranchAndBackHits(t *testing.T) {
	w := newWorld(t, "a", "x")
	rule := includeRule()
	expect(w, rule, "a", fresh)
	w.write("a", "y")
	expect(w, rule, "a", "a changed")
	for _, content := range []string{"x", "y"} {
		w.write("a", content)
		expect(w, rule, "a", fromStore)
		expect(w, rule, "a", fromTable)
	}
}

// pair returns two checkouts of the same files that share a remote folder.
func pair(t *testing.T, files ...string) (first, second *world) {
	first = newWorld(t, files...)
	second = checkout(t, first.fsys, "/elsewhere/deeper", files...)
	first.opts.Remote = first.folderStore("/remote")
	second.opts.Remote = first.opts.Remote
	return first, second
}

func TestFreshCheckoutHitsAndFillsItsStore(t *testing.T) {
	first, second := pair(t, "a", strings.Repeat("large", 20_000))
	rule := attachRule()
	want := expect(first, rule, "a", fresh)
	second.session([]cache.AnyRule{rule}, func(c *cache.Cache) {
		plan, err := rule.Plan(t.Context(), c, []string{"a"})
		if err != nil || len(plan.Cached) != 1 || len(second.below(".settle/store")) > 0 {
			t.Errorf("a plan should find the result and fetch nothing: %d cached, %v", len(plan.Cached), err)
		}
	})
	if got := expect(second, rule, "a", fromAfar); got.Value != want.Value || !got.Created.Equal(want.Created) {
		t.Errorf("got %d bytes from %v, want %d from %v", len(got.Value), got.Created, len(want.Value), want.Created)
	}
	second.opts.Remote = nil
	second.remove(".settle/tables")
	expect(second, rule, "a", fromStore)
	for _, name := range first.below("/remote") {
		if strings.Contains(first.read(name), "/work") {
			t.Errorf("%s holds the root's path", name)
		}
	}
}

func TestRemoteGathersEveryonesQuestionSets(t *testing.T) {
	first, second := pair(t, "a", "x")
	rule := includeRule()
	second.write("a", "y")
	expect(first, rule, "a", fresh)
	expect(second, rule, "a", fresh)
	first.write("a", "y")
	second.write("a", "x")
	expect(first, rule, "a", fromAfar)
	expect(second, rule, "a", fromAfar)
}

// spy counts the calls to a store, and may stand in their way.
type spy struct {
	store.Store
	calls    atomic.Int32
	get, put func() error
}

func (s *spy) pass(hook func() error) error {
	if s.calls.Add(1); hook != nil {
		return hook()
	}
	return nil
}

func (s *spy) Get(ctx context.Context, key store.Key) (store.Entry, error) {
	if err := s.pass(s.get); err != nil {
		return store.Entry{}, err
	}
	return s.Store.Get(ctx, key)
}

func (s *spy) Put(ctx context.Context, key store.Key, entry store.Entry) error {
	if err := s.pass(s.put); err != nil {
		return err
	}
	return s.Store.Put(ctx, key, entry)
}

func TestOnlyPureResultsLeaveTheMachine(t *testing.T) {
	w, _ := pair(t, "a", "A")
	remote := &spy{Store: w.opts.Remote}
	w.opts.Remote = remote
	local := attachRule()
	local.Purity = cache.Local
	expect(w, local, "a", fresh)
	if remote.calls.Load() > 0 {
		t.Error("a local rule called the remote")
	}
	w.opts.Rules = []cache.AnyRule{local}
	outer := pure("outer", func(t *cache.Task) (string, error) { return local.Call(t, "a") })
	expect(w, outer, "", fresh)
	expect(w, outer, "", "skipped from local table")
	if sent := w.below("/remote"); len(sent) > 0 {
		t.Errorf("sent %v", sent)
	}
}

func TestTableHitsCallNoStore(t *testing.T) {
	w, _ := pair(t, "a", "A")
	expect(w, catRule(), "a", fresh)
	remote := &spy{Store: w.opts.Remote}
	w.opts.Remote = remote
	if expect(w, catRule(), "a", fromTable); remote.calls.Load() > 0 {
		t.Error("a hit called the remote")
	}
}

func TestFailingRemote(t *testing.T) {
	fail := func(err error) func() error { return func() error { return err } }
	for name, test := range map[string]struct {
		get, put              func() error
		calls, hits, warnings int
	}{
		"dead":      {get: fail(context.DeadlineExceeded), calls: 1, warnings: 1},
		"full":      {put: fail(errors.New("no room")), calls: 5, hits: 1, warnings: 1},
		"read-only": {put: fail(store.ErrReadOnly), calls: 5, hits: 1},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := pair(t, "a", "A", "b", "B", "c", "C")
			one(first, catRule(), "c")
			remote := &spy{Store: second.opts.Remote, get: test.get, put: test.put}
			second.opts.Remote = remote
			results, stats := each(second, catRule(), "a", "b", "c")
			if results[2].Value != "C" || int(stats.Hits) != test.hits || stats.Writes != stats.Misses ||
				int(remote.calls.Load()) != test.calls || len(second.warnings) != test.warnings {
				t.Errorf("%v; %d calls; warnings %q", stats, remote.calls.Load(), second.warnings)
			}
		})
	}
}

func TestRemoteFetchesOverlap(t *testing.T) {
	first, second := pair(t)
	names := manyFiles(first, 8)
	manyFiles(second, 8)
	each(first, catRule(), names...)
	var arrivals sync.WaitGroup
	arrivals.Add(len(names))
	var calls atomic.Int32
	second.opts.Settle.Workers, second.opts.Jobs = 2, 1
	second.opts.Remote = &spy{Store: second.opts.Remote, get: func() error {
		if int(calls.Add(1)) <= len(names) {
			arrivals.Done()
			arrivals.Wait() // no fetch ends until all have begun
		}
		return nil
	}}
	if _, stats := each(second, catRule(), names...); stats.Remote != 8 {
		t.Error(stats)
	}
}

func TestRemoteCannotOrderAScanOutsideTheRoot(t *testing.T) {
	first, second := pair(t)
	first.write("/usr/include/a.h", "")
	work := idle
	rule := command(cache.Inputs{Selections: []settle.Selection{{Globs: []string{"/usr/include"}}}}, &work)
	expect(first, rule, "", fresh)
	expect(second, rule, "", fresh)
	second.remove(".settle")
	rule.Outside = true
	expect(second, rule, "", fromAfar)
}

func TestDamageToAnyFileIsAMiss(t *testing.T) {
	damages := map[string]func(w *world, name string){
		"removed":   func(w *world, name string) { w.remove(name) },
		"emptied":   func(w *world, name string) { w.write(name, "") },
		"truncated": func(w *world, name string) { w.write(name, w.read(name)[:len(w.read(name))/2]) },
		"foreign":   func(w *world, name string) { w.write(name, `{"record": {"kind": "result/1"}}`) },
		"flipped": func(w *world, name string) {
			data := []byte(w.read(name))
			data[len(data)*9/10] ^= 1
			w.write(name, string(data))
		},
		"a link": func(w *world, name string) { w.link(name, "/work/a") },
	}
	for _, folder := range []string{"/remote/entries", "/remote/blobs", ".settle/store/entries", ".settle/store/blobs", ".settle/tables"} {
		for name, damage := range damages {
			for victim := range 2 {
				w, _ := pair(t, "a", "content")
				rule := attachRule()
				one(w, rule, "a")
				files := w.below(folder)
				damage(w, files[victim%len(files)])
				if strings.HasPrefix(folder, "/remote") {
					w.remove(".settle")
				} else if w.opts.Remote = nil; folder != ".settle/tables" {
					w.remove(".settle/tables")
				}
				result := one(w, rule, "a")
				if result.Value != "content" || (result.Outcome == cache.Ran) == (folder == ".settle/tables") || len(w.warnings) > 1 {
					t.Errorf("%s in %s: %q, %s, warnings %q", name, folder, result.Value, story(result), w.warnings)
				}
				w.remove(".settle/tables")
				if healed := one(w, rule, "a"); healed.Outcome != cache.Hit {
					t.Errorf("%s in %s: still %s", name, folder, story(healed))
				}
			}
		}
	}
}

func TestBrokenStoreWarnsOnce(t *testing.T) {
	for name, sabotage := range map[string]func(*world){
		"store is a file":        func(w *world) { w.write(".settle/store", "") },
		"state folder is a file": func(w *world) { w.write(".settle", "") },
		"disk is full":           func(w *world) { w.fsys.SetHook(fsmodel.FullDisk(0)) },
	} {
		w := newWorld(t, "a", "A", "b", "B")
		sabotage(w)
		results, _ := each(w, attachRule(), "a", "b")
		if results[0].Value+results[1].Value != "AB" || results[1].NotStored == nil {
			t.Errorf("%s: %+v", name, results)
		}
		if len(w.warnings) != 1 || !strings.Contains(w.warnings[0], "delete /work/.settle") {
			t.Errorf("%s: warnings %q", name, w.warnings)
		}
	}
}

// Every call that touches the state fails in turn.
func TestNoFaultChangesAResult(t *testing.T) {
	for fault, reached := 1, true; reached; fault++ {
		w, _ := pair(t, "a", "A", "b", "B")
		rule := attachRule()
		each(w, rule, "a", "b")
		w.write("b", "C")
		calls := 0
		w.fsys.SetHook(func(op fsmodel.Op) error {
			if strings.Contains(op.Path, ".settle") || strings.Contains(op.Path, "/remote") {
				if calls++; calls == fault {
					return io.ErrUnexpectedEOF
				}
			}
			return nil
		})
		for range 2 {
			if results, _ := each(w, rule, "a", "b"); results[0].Value+results[1].Value != "AC" {
				t.Fatalf("fault %d: %+v", fault, results)
			}
		}
		if reached = calls >= fault; !reached && fault < 50 {
			t.Fatalf("only %d calls were made to fail", fault)
		}
	}
}

func TestAHangingRemoteFolderCostsOneTimeOut(t *testing.T) {
	for _, hangs := range []fsmodel.OpKind{fsmodel.OpOpen, fsmodel.OpRead, fsmodel.OpWrite} {
		synctest.Test(t, func(t *testing.T) {
			server := fsmodel.New(fsmodel.Linux250Hz)
			newCheckout := func() *world {
				w := newWorld(t, "a", "A", "b", "B", "c", "C")
				w.opts.Settle.Workers, w.opts.Remote = 2, store.NewDir("/cache", store.DirOptions{Disk: aferodisk.New(server)})
				return w
			}
			each(newCheckout(), attachRule(), "a", "b")
			if _, stats := each(newCheckout(), attachRule(), "a", "b"); stats.Remote != 2 {
				t.Fatalf("while it answers: %v", stats)
			}

			back := make(chan struct{})
			defer close(back)
			server.SetHook(func(op fsmodel.Op) error {
				if op.Kind == hangs && (hangs != fsmodel.OpRead || strings.Contains(op.Path, "/blobs/")) {
					<-back
				}
				return nil
			})
			w, began := newCheckout(), time.Now()
			w.opts.Jobs = 1
			results, _ := each(w, attachRule(), "a", "b", "c")
			if waited := time.Since(began); len(results) != 3 || waited != 3*time.Second || len(w.warnings) != 1 {
				t.Errorf("hanging in %s: %d results after %v, with the warnings %v", hangs, len(results), waited, w.warnings)
			}
		})
	}
}

func TestExpectedQuestionsNeedNoEntryAndAWrongGuessIsHarmless(t *testing.T) {
	for guess, wantEntries := range map[string]int{"a": 1, "other": 2, "../invalid": 2} {
		rule := catRule()
		rule.Expect = func(string) []cache.Question { return []cache.Question{{Kind: cache.AskContent, Name: guess}} }
		first := newWorld(t, "a", "A", "other", "O")
		first.opts.Remote = first.folderStore("/remote")
		expect(first, rule, "a", fresh)
		for _, folder := range []string{".settle/store/entries", "/remote/entries"} {
			if got := first.below(folder); len(got) != wantEntries {
				t.Errorf("guessing %s left %v", guess, got)
			}
		}
		first.remove(".settle/tables")
		expect(first, rule, "a", fromStore)

		second := checkout(t, first.fsys, "/second", "a", "A", "other", "O")
		second.opts.Remote = first.opts.Remote
		expect(second, rule, "a", "hit from remote")
		second.write("a", "B")
		if got := one(second, rule, "a"); got.Value != "B" {
			t.Errorf("guessing %s gave %q after an edit", guess, got.Value)
		}
	}
}
