package released

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
	"github.com/fsclock/fsclock/settle/store/storetest"
)

// open opens a cache that the test closes, and on which a warning is a failure unless it is expected.
func open(t *testing.T, root string, opts cache.Options) *cache.Cache {
	opts.Name = "released"
	if opts.Settle.Warn == nil {
		opts.Settle.Warn = func(err error) { t.Errorf("warning: %v", err) }
	}
	c := must(cache.Open(t.Context(), root, opts))(t)
	t.Cleanup(func() { c.Close() })
	return c
}

// once runs a rule on top.txt, as a whole run of a program would.
func once[T any](t *testing.T, root string, rule *cache.Rule[T], opts cache.Options) cache.Result[T] {
	t.Helper()
	opts.Rules = []cache.AnyRule{rule}
	c := open(t, root, opts)
	result := must(rule.Run(t.Context(), c, "top.txt"))(t)
	check(t, c.Close())
	return result
}

func reader(purity cache.Purity) *cache.Rule[[]byte] {
	return &cache.Rule[[]byte]{Name: "reader", Purity: purity, Do: func(t *cache.Task) ([]byte, error) { return fs.ReadFile(t.FS(), t.Subject()) }}
}

func TestAChangeInvalidatesTheResultsThatAskedAboutIt(t *testing.T) {
	needFixturePlatform(t)
	root := surveyTree(t)
	c := openSurvey(t, root, nil)
	rerun := func() map[string]bool {
		ran := map[string]bool{}
		for subject := range surveys {
			if must(survey.Run(t.Context(), c, subject))(t).Outcome == cache.Ran {
				ran[subject] = true
			}
		}
		return ran
	}
	equal(t, "at first", len(rerun()), len(surveys))
	for _, step := range []struct{ file, want string }{
		{"unrelated", "map[]"},
		{"src/a.txt", "map[content:true declared:true]"},
		{"none", "map[declared:true exists:true kinds:true]"},
		{"src/c.txt", "map[declared:true files:true glob:true listing:true]"},
		{"src/deep/b.txt", "map[reported:true]"},
		{"docs/guide.md", "map[nested:true]"},
	} {
		write(t, root, files{step.file: "changed"})
		equal(t, step.file, fmt.Sprint(rerun()), step.want)
	}
	t.Setenv("SURVEY_UNSET", "")
	equal(t, "an empty variable", fmt.Sprint(rerun()), "map[variable:true]")
}

func TestPurity(t *testing.T) {
	for purity, want := range map[cache.Purity][2]cache.Outcome{
		cache.Unverified: {cache.Ran, cache.Ran},
		cache.Local:      {cache.Skipped, cache.Ran},
		cache.Pure:       {cache.Hit, cache.Hit},
	} {
		root, rule := tree(t, sources), reader(purity)
		opts := cache.Options{Remote: store.NewDir(t.TempDir(), store.DirOptions{})}
		once(t, root, rule, opts)
		equal(t, "here, and in another checkout", [2]cache.Outcome{once(t, root, rule, opts).Outcome, once(t, tree(t, sources), rule, opts).Outcome}, want)
	}
	opts := cache.Options{Name: "strict", Rules: []cache.AnyRule{reader(cache.Unverified)}, RequireCacheable: true}
	if _, err := cache.Open(t.Context(), t.TempDir(), opts); err == nil {
		t.Error("RequireCacheable accepted an unverified rule")
	}
}

func TestWhatMakesATaskRun(t *testing.T) {
	root, rule := tree(t, sources), reader(cache.Pure)
	once(t, root, rule, cache.Options{})
	for name, opts := range map[string]cache.Options{
		"Force": {Force: true}, "Verify": {Verify: true}, "Version": {Version: "2"},
		"Key": {Key: []cache.KeyPart{cache.Setting("level", "2")}}, "NoState": {Settle: settle.Options{NoState: true}},
	} {
		equal(t, name, once(t, root, rule, opts).Outcome, cache.Ran)
	}
	equal(t, "the first options", once(t, root, rule, cache.Options{}).Outcome, cache.Hit)
	equal(t, "Differs", once(t, root, rule, cache.Options{Verify: true}).Differs(), false)
	rule.Do = func(t *cache.Task) ([]byte, error) {
		data, err := fs.ReadFile(t.FS(), t.Subject())
		return bytes.ToUpper(data), err
	}
	equal(t, "Differs with other code", once(t, root, rule, cache.Options{Verify: true}).Differs(), true)
	rule.Key, rule.Outside = []cache.KeyPart{cache.Argument("flag", "on")}, true
	equal(t, "the rule's Key", once(t, root, rule, cache.Options{}).Outcome, cache.Ran)
	rule.Accept = func(context.Context, cache.Result[[]byte]) error { return errors.New("refused") }
	equal(t, "Accept", once(t, root, rule, cache.Options{}).Outcome, cache.Ran)
}

func TestWhatIsNotStored(t *testing.T) {
	root := tree(t, sources)
	editDuring := func(task *cache.Task, writes bool) error {
		inputs := cache.Inputs{Files: []string{"top.txt"}, Writes: func(string) bool { return writes }}
		return task.Observe(inputs, func() ([]string, error) {
			return nil, os.WriteFile(filepath.Join(root, "top.txt"), fmt.Append(nil, writes), 0o666)
		})
	}
	for name, do := range map[string]func(*cache.Task) error{
		"Now":           func(t *cache.Task) error { t.Now(); return nil },
		"Rand":          func(t *cache.Task) error { t.Rand().Int(); return nil },
		"Network":       func(t *cache.Task) error { return t.Network(context.Context.Err) },
		"Decline":       func(t *cache.Task) error { t.Decline("not today"); return nil },
		"changed input": func(t *cache.Task) error { return editDuring(t, false) },
		"stored write":  func(t *cache.Task) error { return editDuring(t, true) },
		"stored lookup": func(t *cache.Task) error { t.LookupEnv("HOME"); return t.Context().Err() },
	} {
		//settlevet:ignore these rules are impure on purpose
		rule := &cache.Rule[string]{Name: name, Purity: cache.Pure, Do: func(t *cache.Task) (string, error) { return "", do(t) }}
		why := once(t, root, rule, cache.Options{}).NotStored
		equal(t, name+" says why it is not stored", why != nil && why.String() != "", !strings.HasPrefix(name, "stored"))
	}
}

func TestExpectedQuestionsHalveTheEntries(t *testing.T) {
	inputs := cache.Inputs{Files: []string{"top.txt"}}
	for want, expect := range map[int]func(string) []cache.Question{2: nil, 1: func(string) []cache.Question { return inputs.Questions() }} {
		root := tree(t, sources)
		once(t, root, &cache.Rule[string]{Name: "observer", Purity: cache.Pure, Expect: expect, Do: func(t *cache.Task) (string, error) {
			return "", t.Observe(inputs, func() ([]string, error) { return nil, nil })
		}}, cache.Options{})
		equal(t, "entries", len(must(filepath.Glob(filepath.Join(localStore(root), "entries", "*", "*")))(t)), want)
	}
}

func TestPinsGCAndStats(t *testing.T) {
	ctx, root, rule := t.Context(), tree(t, sources), reader(cache.Pure)
	c := open(t, root, cache.Options{Rules: []cache.AnyRule{rule}})
	check(t, c.Pin(ctx, must(rule.Run(ctx, c, "top.txt"))(t).Key()))
	must(rule.Run(ctx, c, "src/a.txt"))(t)
	must(rule.Run(ctx, c, "src/a.txt"))(t)
	write(t, root, files{"src/a.txt": "ONE\n"})
	must(rule.Run(ctx, c, "src/a.txt"))(t)
	stats := c.Stats()
	equal(t, "hits, misses, invalidations, writes", []int64{stats.Hits, stats.Misses, stats.Invalidated, stats.Writes}, []int64{1, 3, 1, 3})
	check(t, c.Close())
	report := must(open(t, root, cache.Options{MaxSize: 1, MaxAge: time.Hour}).GC(ctx))(t)
	equal(t, "kept, pinned, removed", []int{report.Results, report.Pinned, report.Removed}, []int{1, 1, 2})
}

// ownStore is a user's store, which must need no more methods than these.
type ownStore struct{ inner store.Store }

func (s ownStore) Get(ctx context.Context, key store.Key) (store.Entry, error) {
	entry, err := s.inner.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		err = store.ErrNotFound
	}
	return entry, err
}

func (s ownStore) Put(ctx context.Context, key store.Key, entry store.Entry) error {
	return s.inner.Put(ctx, key, entry)
}

func (s ownStore) OpenBlob(ctx context.Context, blob store.Blob) (io.ReadCloser, error) {
	content, err := s.inner.OpenBlob(ctx, blob)
	if err != nil {
		return nil, err
	}
	return blob.Verify(content), nil
}

func (s ownStore) PutBlob(ctx context.Context, blob store.Blob, open func() (io.ReadCloser, error)) error {
	return s.inner.PutBlob(ctx, blob, open)
}

func TestAStoreOfYourOwn(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return ownStore{store.NewDir(t.TempDir(), store.DirOptions{})} }, storetest.Options{})
}

func TestRemotes(t *testing.T) {
	var bodies sync.Map
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, found := bodies.Load(r.URL.Path); {
		case r.Header.Get("Authorization") != "Bearer token" || !strings.HasPrefix(r.URL.Path, "/myproject/"):
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPut:
			data, _ := io.ReadAll(r.Body)
			bodies.Store(r.URL.Path, data)
		case found:
			w.Write(body.([]byte))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	check(t, must(server.Client().Get(server.URL))(t).Body.Close())
	overHTTP := func(readOnly bool) *httpstore.Store {
		return must(httpstore.New(server.URL+"/myproject", httpstore.Options{
			Token: "token", ReadOnly: readOnly, Timeout: time.Minute, TLS: server.Client().Transport.(*http.Transport).TLSClientConfig,
		}))(t)
	}
	_, err := overHTTP(false).Get(t.Context(), store.Key{1})
	equal(t, "an absent entry is a miss", store.IsMiss(err), true)

	folder := t.TempDir()
	for name, remote := range map[string]func(readOnly bool) store.Store{
		"server": func(readOnly bool) store.Store { return overHTTP(readOnly) },
		"folder": func(readOnly bool) store.Store { return store.NewDir(folder, store.DirOptions{ReadOnly: readOnly}) },
		"null":   func(bool) store.Store { return store.Null{} },
	} {
		var hits []bool
		for _, readOnly := range []bool{true, false, true} {
			hits = append(hits, once(t, tree(t, sources), reader(cache.Pure), cache.Options{Remote: remote(readOnly)}).Outcome == cache.Hit)
		}
		equal(t, name, hits, []bool{false, false, name != "null"})
	}
}

// foldingSink is a user's sink.
type foldingSink struct{ cachefact.Fold }

func (s *foldingSink) Write(fact cachefact.Fact) error { s.Apply(fact); return nil }
func (s *foldingSink) Flush() error                    { return nil }

func TestSinks(t *testing.T) {
	var lines, logged bytes.Buffer
	var own foldingSink
	for _, sink := range []cachefact.Sink{cachefact.JSONLines(&lines), cachefact.Slog(slog.New(slog.NewJSONHandler(&logged, nil))), &own} {
		once(t, tree(t, sources), reader(cache.Pure), cache.Options{Facts: sink})
	}
	var farEnd cachefact.Fold
	for line := range bytes.Lines(logged.Bytes()) {
		var record struct {
			Msg, Kind, Fact string
			Seq             uint64
		}
		check(t, json.Unmarshal(line, &record))
		fact := must(cachefact.Decode([]byte(record.Fact)))(t)
		equal(t, "a log record", fmt.Sprint(record.Msg, record.Seq, record.Kind), fmt.Sprint("cache fact", fact.Seq, string(fact.Kind())))
		farEnd.Apply(fact)
	}
	for _, state := range []*cachefact.State{must(cachefact.Read(&lines))(t), farEnd.State(), own.State()} {
		result := state.Results[0]
		equal(t, "the state", fmt.Sprintln(state.Start.EngineName, result.TypeName, result.Field, result.Origin, state.Stop.Clean, state.Health.Problems()),
			"released reader top.txt computed true []\n")
	}
}
