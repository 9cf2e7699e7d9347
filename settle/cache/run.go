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

	bulk *bulk // nil unless a packed table was replayed; set before any task starts

	mu      sync.Mutex
	replies map[Question]*reply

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

	file     fileState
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

func newRun(ctx context.Context, c *Cache) *run {
	r := &run{cache: c, outer: ctx, replies: map[Question]*reply{}}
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

func (r *run) slot(q Question) (slot *reply, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	slot, known := r.replies[q]
	if !known {
		slot = new(reply)
		r.replies[q] = slot
	}
	return slot, !known
}

// ask returns this run's reply to a question.
func (r *run) ask(q Question) *reply {
	if q.Kind.readsFile() {
		state, err := r.fileState(q.Name)
		return &reply{answer: state.answer(q.Kind), err: err}
	}
	slot, _ := r.slot(q)
	slot.once.Do(func() { slot.err = r.compute(q, slot) })
	return slot
}

// fileState serves both kinds of question that read a file.
func (r *run) fileState(path string) (fileState, error) {
	if state, ok := r.bulk.state(path); ok {
		return state, nil
	}
	slot, _ := r.slot(Question{AskFile, path})
	slot.once.Do(func() { slot.file, slot.err = stateOf(r.cache.index.File(r.ctx, path)) })
	return slot.file, slot.err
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
			if _, isNew := r.slot(Question{AskFile, q.Name}); isNew {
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
	slot, _ := r.slot(Question{AskFile, path})
	slot.once.Do(func() { slot.file, slot.err = state, err })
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
