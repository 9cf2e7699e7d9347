package cache

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

// Task is a rule's only window on the world, for one subject. It records what it
// is asked. It is safe for concurrent use until the rule returns.
type Task struct {
	endsWithWork, isNew bool // see backstage.Task

	run     *run
	rule    *boundRule
	subject string
	caller  *Task

	mu      sync.Mutex
	seen    map[question.Question]question.Observation
	nested  []store.Key
	parts   []stored.Part
	failed  bool
	detail  string
	local   bool                                       // the result may not leave this machine
	part    func(whole stored.Result) []*stored.Result // see backstage.Task.StoreAs
	spoiled *Reason                                    // the first reason not to store the result
}

// Context is cancelled when the run is.
func (t *Task) Context() context.Context { return t.run.ctx }

// Subject is what the rule was applied to.
func (t *Task) Subject() string { return t.subject }

// FS is the tree. It is also an fs.ReadFileFS, ReadDirFS, StatFS, ReadLinkFS and
// GlobFS. Times are zero and permissions are fixed, so that no result can depend on
// them; asking a FileInfo for its size depends on the file's content.
func (t *Task) FS() fs.FS { return t.tree() }

// tree is strict about names, as io/fs requires, unless the subject itself would then be refused.
func (t *Task) tree() question.FS {
	return question.FS{Asker: t.run.asker, Record: t.recordReply, AnySpelling: t.subject != "" && !question.ValidPath(t.subject)}
}

// Exists reports whether anything is at a path, through symlinks. Unlike fs.Stat,
// it does not depend on what that is.
func (t *Task) Exists(name string) bool { return t.tree().Exists(name) }

// Files lists, in order, everything but folders that the globs select. They may
// use **, and a match on a folder takes all below it. It depends on names alone.
func (t *Task) Files(globs ...string) ([]string, error) {
	reply := t.ask(question.Over(question.Files, settle.Selection{Globs: globs, NamesOnly: true}))
	return slices.Clone(reply.Names), reply.Err
}

// LookupEnv is like os.LookupEnv. The value is never stored.
func (t *Task) LookupEnv(name string) (string, bool) {
	reply := t.ask(question.About(question.Variable, name))
	return reply.Text, reply.Answer != question.Absent
}

// Getenv is like os.Getenv. The value is never stored.
func (t *Task) Getenv(name string) string {
	value, _ := t.LookupEnv(name)
	return value
}

// Now reads the clock, so this result is not stored.
func (t *Task) Now() time.Time {
	t.spoil(&Reason{Cause: Impure, Name: "the clock"})
	return t.run.cache.now()
}

// Rand returns a freshly seeded generator, so this result is not stored.
func (t *Task) Rand() *rand.Rand {
	t.spoil(&Reason{Cause: Impure, Name: "randomness"})
	return rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
}

// Network runs work that uses the network, so this result is not stored.
func (t *Task) Network(work func(context.Context) error) error {
	t.spoil(&Reason{Cause: Impure, Name: "the network"})
	return work(t.Context())
}

// Decline keeps this result from being stored.
func (t *Task) Decline(why string) { t.spoil(&Reason{Cause: Declined, Name: why}) }

// Fail gives the task a failing outcome, as of a test. That is a result, and is kept.
func (t *Task) Fail(detail string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failed, t.detail = true, detail
}

// Attach adds a part to the result, for a later Rule.Accept to restore. It streams
// content to its end whatever happens to the store, and fails only if content does.
func (t *Task) Attach(name string, content io.Reader) (Part, error) {
	source := guard.NewStream(content)
	if c := t.run.cache; t.storable() {
		if err := c.local.AddStream(t.Context(), c.dir, source); err != nil {
			t.spoil(&Reason{Cause: StoreFailed, Err: err})
		}
	}
	if _, err := io.Copy(io.Discard, source); err != nil {
		t.spoil(unreadable(name, err))
		return Part{}, err
	}
	part := Part{Name: name, Blob: source.Blob()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.parts = append(t.parts, stored.Part{Name: wire.Text(name), Blob: part.Blob})
	return part, nil
}

// ask records a question with the run's reply, which is what the rule is handed.
func (t *Task) ask(q question.Question) *question.Reply { return t.tree().Ask(q) }

func (t *Task) recordReply(q question.Question, reply *question.Reply) {
	if reply.Err != nil {
		t.spoil(unreadable(q.Topic(), reply.Err))
	} else if t.storable() {
		t.record(reply.Observation(q))
	}
}

func (t *Task) record(seen ...question.Observation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range seen {
		if earlier, asked := t.seen[o.Question]; !asked {
			t.seen[o.Question] = o
		} else if earlier.Answer != o.Answer && t.spoiled == nil {
			t.spoiled = changed(o.Topic())
		}
	}
}

// inherit makes a nested result's questions and purity the caller's.
func (t *Task) inherit(nested *stored.Result) {
	t.record(nested.Seen...)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.local = t.local || !nested.Pure
	t.nested = append(t.nested, nested.Key)
}

func (t *Task) spoil(reason *Reason) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spoiled = cmp.Or(t.spoiled, reason)
}

// notStored says why this result will not be stored, if that is known yet.
func (t *Task) notStored() *Reason {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spoiled
}

func (t *Task) storable() bool { return t.notStored() == nil }

// conclude returns what the task did, in an order that its goroutines cannot affect.
func (t *Task) conclude() (done *stored.Result, spoiled *Reason) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.run.cache.now()
	return &stored.Result{
		Rule:    wire.Text(t.rule.name),
		RuleKey: t.rule.key,
		Subject: wire.Text(t.subject),
		Created: now.UnixNano(),
		Used:    now.Unix(),
		Pure:    t.rule.purity == Pure && !t.local,
		Failed:  t.failed,
		Detail:  wire.Text(t.detail),
		Parts:   slices.SortedStableFunc(slices.Values(t.parts), func(a, b stored.Part) int { return cmp.Compare(a.Name, b.Name) }),
		Nested:  slices.Compact(slices.SortedFunc(slices.Values(t.nested), stored.CompareKeys)),
		Seen:    slices.SortedFunc(maps.Values(t.seen), question.CompareObservations),
	}, t.spoiled
}
