package cache

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

// run is one top-level call. It remembers each answer, so that a question is put
// to the filesystem once however many tasks share it.
type run struct {
	cache  *Cache
	outer  context.Context // uploads outlive a loop that was left early
	ctx    context.Context
	cancel context.CancelFunc

	bulk bulk // its marks are set before any task starts

	mu      sync.Mutex
	replies map[Question]*reply
	files   map[string]*fileReply // these serve both kinds of question that read a file

	rootOnce sync.Once
	rootDir  disk.Dir
	rootErr  error

	uploads errgroup.Group
}

// reply is an answer together with what it stands for.
type reply struct {
	once   sync.Once
	answer answer
	err    error // there is no answer; absence is not an error

	kind     settle.Kind
	text     string // a link's target or a variable's value
	names    []string
	entries  []settle.DirEntry
	snapshot *settle.Snapshot

	detailOnce sync.Once
	detail     []byte

	byBaseOnce sync.Once
	byBase     map[string][]string
}

// fileReply is a reply cut down, since there may be one for every file.
type fileReply struct {
	once  sync.Once
	state fileState
	err   error
}

func newRun(ctx context.Context, c *Cache) *run {
	r := &run{cache: c, outer: ctx, replies: map[Question]*reply{}, files: map[string]*fileReply{}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.uploads.SetLimit(c.opts.remoteWorkers())
	return r
}

func (r *run) finish() {
	r.cancel()
	r.uploads.Wait()
	r.rootOnce.Do(func() { r.rootErr = context.Canceled })
	if r.rootDir != nil {
		r.rootDir.Close()
	}
}

func (r *run) root() (disk.Dir, error) {
	r.rootOnce.Do(func() { r.rootDir, r.rootErr = r.cache.fsys.OpenDir(r.cache.root) })
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	return r.rootDir, r.rootErr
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

// ask returns this run's reply to a question.
func (r *run) ask(q Question) *reply {
	if q.Kind.readsFile() {
		state, err := r.fileState(q.Name)
		return &reply{answer: state.answer(q.Kind), err: err}
	}
	reply, _ := slot(&r.mu, r.replies, q)
	reply.once.Do(func() { reply.err = r.compute(q, reply) })
	return reply
}

func (r *run) fileState(path string) (fileState, error) {
	if state, ok := r.bulk.state(path); ok {
		return state, nil
	}
	reply, _ := slot(&r.mu, r.files, path)
	reply.once.Do(func() { reply.state, reply.err = stateOf(r.cache.index.File(r.ctx, path)) })
	return reply.state, reply.err
}

// hasAsked reports whether fileState needs no look at the file.
func (r *run) hasAsked(path string) bool {
	if _, ok := r.bulk.state(path); ok {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files[path] != nil
}

// prefetch answers in one batch those questions that read a file and are still open.
func (r *run) prefetch(questions []Question) {
	const worthABatch = 4
	if len(questions) < worthABatch {
		return
	}
	var paths []string
	for _, q := range questions {
		if !q.Kind.readsFile() {
			continue
		}
		if _, inBulk := r.bulk.state(q.Name); !inBulk {
			if _, isNew := slot(&r.mu, r.files, q.Name); isNew {
				paths = append(paths, q.Name)
			}
		}
	}
	slices.Sort(paths)
	// If the batch fails, each question is asked alone and gets its own error.
	_ = r.cache.index.Files(r.ctx, paths, func(i int, entry settle.Entry, err error) {
		state, err := stateOf(entry, err)
		r.remember(paths[i], state, err)
	})
}

func (r *run) remember(path string, state fileState, err error) {
	reply, _ := slot(&r.mu, r.files, path)
	reply.once.Do(func() { reply.state, reply.err = state, err })
}

// forget frees the answer about a subject whose task has looked at it afresh.
func (r *run) forget(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.files, path)
}

// observation pairs a reply with its question, for the table.
func (p *reply) observation(q Question) observation {
	p.detailOnce.Do(func() {
		if q.Kind == AskSelection && p.snapshot != nil {
			p.detail, _ = p.snapshot.Manifest().MarshalBinary() // without it, a reason names the selection
		} else if len(p.names) > 0 {
			p.detail = joinNames(p.names)
		}
	})
	return observation{q, p.answer, p.detail}
}

// replay asks a recorded result's questions again, and returns those answered otherwise.
func (r *run) replay(seen []observation) []difference {
	r.prefetch(questionsOf(seen))
	var changes []difference
	for _, was := range seen {
		if now := r.ask(was.Question); now.err != nil || now.answer != was.answer {
			changes = append(changes, difference{was, now})
		}
	}
	return changes
}

// askAll answers a stored set of questions, unless one of them has no answer.
func (r *run) askAll(questions []Question) (seen []observation, ok bool) {
	r.prefetch(questions)
	for _, q := range questions {
		reply := r.ask(q)
		if reply.err != nil {
			return nil, false
		}
		seen = append(seen, reply.observation(q))
	}
	return seen, true
}
