package question

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Source is where answers come from.
type Source struct {
	Index     *settle.Index
	Disk      disk.FS
	LookupEnv func(name string) (string, bool)
	Workers   int
	// Surroundings is nil unless commands are traced.
	Surroundings Surroundings
}

// Asker answers the questions of one run. It remembers each answer, so that a
// question is put to the filesystem once however many tasks share it.
type Asker struct {
	Source
	// Held gives the answers about paths and listings that a bulk replay found unchanged,
	// and which it keeps more cheaply than we could. Set it before any task starts.
	Held func(Question) (Observation, bool)

	ctx     context.Context
	mu      sync.Mutex
	replies map[Question]*Reply
	states  map[lookAt]*stateReply
	served  map[Question]*servedReply

	rootOnce sync.Once
	rootDir  disk.Dir
	rootErr  error
}

// Reply is an answer together with what it stands for.
type Reply struct {
	Answer Answer
	Err    error // there is no answer; absence is not an error

	Text     string // a link's target or a variable's value
	Kind     settle.Kind
	Names    []string
	Snapshot *settle.Snapshot
	entries  []settle.DirEntry

	once, detailOnce, byBaseOnce sync.Once
	detail                       []byte
	byBase                       map[string][]string
}

type lookAt struct {
	look Look
	path string
}

// stateReply serves every kind of question with one Look.
type stateReply struct {
	once  sync.Once
	state State
	err   error
}

// NewAsker begins a run, which Close ends.
func NewAsker(ctx context.Context, from Source) *Asker {
	nothing := func(Question) (Observation, bool) { return Observation{}, false }
	return &Asker{Source: from, Held: nothing, ctx: ctx, replies: map[Question]*Reply{}, states: map[lookAt]*stateReply{}, served: map[Question]*servedReply{}}
}

func (a *Asker) Close() {
	a.rootOnce.Do(func() { a.rootErr = context.Canceled })
	if a.rootDir != nil {
		a.rootDir.Close()
	}
}

func (a *Asker) root() (disk.Dir, error) {
	a.rootOnce.Do(func() { a.rootDir, a.rootErr = a.Disk.OpenDir(filepath.ToSlash(a.Index.Root())) })
	return a.rootDir, cmp.Or(a.ctx.Err(), a.rootErr)
}

// slot returns the place for a reply, and whether this call made it.
func slot[K comparable, V any](mu *sync.Mutex, replies map[K]*V, key K) (place *V, isNew bool) {
	mu.Lock()
	defer mu.Unlock()
	place, known := replies[key]
	if !known {
		place = new(V)
		replies[key] = place
	}
	return place, !known
}

// Ask returns this run's reply to a question.
func (a *Asker) Ask(q Question) *Reply {
	if look := q.Kind.Look(); look != NoLook {
		r, _ := slot(&a.mu, a.states, lookAt{look, q.Name})
		r.once.Do(func() { r.state, r.err = a.LookAt(look, q.Name) })
		return &Reply{Answer: q.Kind.Answer(r.state), Err: r.err, Kind: r.state.Kind, Text: r.state.Target}
	}
	reply, _ := slot(&a.mu, a.replies, q)
	reply.once.Do(func() { reply.Err = a.compute(q, reply) })
	return reply
}

// Remember makes a state this run's, unless it has one already.
func (a *Asker) Remember(look Look, path string, state State, err error) {
	r, _ := slot(&a.mu, a.states, lookAt{look, path})
	r.once.Do(func() { r.state, r.err = state, err })
}

// RemembersAny reports whether Remembers could be true of any path.
func (a *Asker) RemembersAny() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.states) > 0
}

// Remembers reports whether Ask needs no look at a path.
func (a *Asker) Remembers(look Look, path string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.states[lookAt{look, path}] != nil
}

// Forget frees what is known of a file that its task has read afresh.
func (a *Asker) Forget(path string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.states, lookAt{ReadTarget, path})
}

// Prefetch answers in batches those questions about paths that are still open.
func (a *Asker) Prefetch(questions []Question) {
	const worthABatch = 4
	if len(questions) < worthABatch {
		return
	}
	var open [Looks][]string
	for _, q := range questions {
		if q.Kind.Look() == NoLook {
			continue
		}
		if _, held := a.Held(q); !held {
			if _, isNew := slot(&a.mu, a.states, lookAt{q.Kind.Look(), q.Name}); isNew {
				open[q.Kind.Look()] = append(open[q.Kind.Look()], q.Name)
			}
		}
	}
	for look := NoLook + 1; look < Looks; look++ {
		paths := open[look]
		slices.Sort(paths)
		a.LookAtAll(look, paths, func(i int, now State, err error) { a.Remember(look, paths[i], now, err) })
	}
}

// Observation pairs a reply with its question.
func (r *Reply) Observation(q Question) Observation {
	r.detailOnce.Do(func() {
		if q.Kind == Selection && r.Snapshot != nil {
			r.detail, _ = r.Snapshot.Manifest().MarshalBinary() // without it, a reason names the selection
		} else if len(r.Names) > 0 {
			r.detail = []byte(strings.Join(r.Names, "\x00"))
		}
	})
	return Observation{q, r.Answer, r.detail}
}

// Confirms reports whether a recorded answer still holds.
func (r *Reply) Confirms(was Answer) bool { return r.Err == nil && r.Answer == was }

// Replay asks a result's questions again, and returns those answered otherwise.
func (a *Asker) Replay(seen []Observation) (differences []Difference) {
	a.Prefetch(Of(seen))
	for _, was := range seen {
		if now, held := a.Held(was.Question); held {
			if now.Answer != was.Answer {
				differences = append(differences, Difference{was, &Reply{Answer: now.Answer, detail: now.Detail}})
			}
		} else if !a.serverConfirms(was.Question, was.Answer) {
			if now := a.Ask(was.Question); !now.Confirms(was.Answer) {
				differences = append(differences, Difference{was, now})
			}
		}
	}
	return differences
}

// AskAll answers a stored set of questions, unless one of them has no answer. The sets
// of one task differ little, so it takes what it can from the answers to an earlier one.
func (a *Asker) AskAll(questions []Question, earlier []Observation) (seen []Observation, ok bool) {
	seen = make([]Observation, len(questions))
	var open []Question
	var places []int
	for i, q := range questions {
		for len(earlier) > 0 && earlier[0].Question != q && Compare(earlier[0].Question, q) < 0 {
			earlier = earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].Question == q {
			seen[i], earlier = earlier[0], earlier[1:]
		} else if now, held := a.Held(q); held {
			seen[i] = now
		} else {
			open, places = append(open, q), append(places, i)
		}
	}
	a.Prefetch(open)
	for i, q := range open {
		reply := a.Ask(q)
		if reply.Err != nil {
			return nil, false
		}
		seen[places[i]] = reply.Observation(q)
	}
	return seen, true
}
