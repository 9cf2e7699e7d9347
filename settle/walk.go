package settle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

const (
	// MaxDepth is how many levels of folders a scan will enter.
	MaxDepth = 2048
	// MaxEntries is how many names a scan will visit.
	MaxEntries = 50_000_000

	// A range longer than this is split, so that all workers share a huge folder.
	longRange = 1024
	// Before reading a file this large, a worker hands on the rest of its range.
	largeFile = 1 << 20
	// maxErrors bounds the report of a scan that fails everywhere.
	maxErrors = 100
)

// walk brings one tree of folders up to date. Each folder is opened by its path
// from the root, so the descriptors held do not grow with the depth.
type walk struct {
	ctx  context.Context
	ix   *Index
	run  *run
	sel  *Selection
	root disk.Dir

	queue   queue
	entries atomic.Int64

	mu    sync.Mutex
	errs  []error
	links []reach // for Selection.FollowLinks
}

// reach is a path, and the filter for what is below it if it leads to a folder.
type reach struct {
	path   string
	filter *filter
}

func (w *walk) tree(top *folder) error {
	w.queue.wake.L = &w.queue.mu
	w.queue.spare, w.queue.busy = w.ix.opts.Workers-1, 1
	w.queue.folders = append(w.queue.folders[:0], task{folder: top})
	var helpers sync.WaitGroup
	w.queue.start = func() { helpers.Go(w.work) }
	w.work()
	helpers.Wait()

	if err := w.ctx.Err(); err != nil {
		return err
	}
	if w.entries.Load() > MaxEntries {
		return fmt.Errorf("the tree holds more than %d names", MaxEntries)
	}
	slices.SortFunc(w.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(w.errs...)
}

func (w *walk) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.errs) < maxErrors {
		w.errs = append(w.errs, err)
	}
}

// job is an open folder whose entries are being examined, perhaps by several workers.
type job struct {
	folder *folder
	dir    disk.Dir
	old    record // as it was listed; read-only unless it is the draft too
	rewind rewind
	ranges atomic.Int32 // still unfinished

	mu    sync.Mutex
	draft draft
}

// worker takes a walk's tasks.
type worker struct {
	*walk
	x          examiner
	task       task // the rest of the range in hand
	spareJob   *job
	subfolders []folder
}

func (w *walk) work() {
	k := &worker{walk: w, x: w.ix.newExaminer(w.ctx, w.run)}
	k.x.beforeRead = k.shareBeforeRead
	for t, ok := w.queue.next(); ok; t, ok = w.queue.next() {
		if t.folder != nil {
			if t = k.open(t); t.job == nil {
				continue
			}
		}
		k.examineRange(t)
	}
}

// open lists a folder, queues its subfolders, and returns the range of all its entries.
func (k *worker) open(t task) task {
	if k.ctx.Err() != nil || k.entries.Load() > MaxEntries {
		return task{}
	}
	f := t.folder
	if t.depth > MaxDepth {
		k.fail(pathError("scan", f.path[:min(len(f.path), 80)]+"...", fmt.Errorf("more than %d folders deep", MaxDepth)))
		return task{}
	}
	dir, err := k.root.OpenDir(f.path, t.depth == 0)
	var listed draft
	if err == nil {
		if listed, err = k.x.list(dir, f.path); err == nil {
			err = k.choose(f, dir, listed.record, t.depth)
		}
		if err != nil {
			dir.Close()
		}
	}
	if err != nil {
		if !disk.IsAbsent(err) { // it vanished since its parent was listed
			k.fail(pathError("list", f.path, err))
		}
		return task{}
	}
	k.entries.Add(int64(listed.count()))
	if len(f.subfolders) > 0 {
		k.queue.pushFolders(f.subfolders, t.depth+1)
	}

	j := k.spareJob
	if k.spareJob = nil; j == nil {
		j = new(job)
	}
	j.folder, j.dir, j.old, j.rewind, j.draft = f, dir, listed.record, listed.rewind, listed
	j.ranges.Store(1)
	if k.sel.NamesOnly {
		return task{job: j}
	}
	return task{job: j, end: listed.count()}
}

// choose applies the folder's filter to its entries.
func (k *worker) choose(f *folder, dir disk.Dir, listed record, depth int) error {
	if f.filter.ignore != nil && depth > 0 {
		rules, err := f.filter.ignore.Enter(dir, f.name(), listed.has)
		if err != nil {
			return err
		}
		f.filter = f.filter.withIgnore(rules)
	}
	k.subfolders = k.subfolders[:0]
	for i := range listed.count() {
		name, kind := listed.name(i), listed.entry(i).kind()
		if kind == Dir {
			if inner := f.filter.enter(name); inner != nil {
				k.subfolders = append(k.subfolders, folder{
					path:       childPath(f.path, name),
					filter:     inner,
					incidental: f.filter.exclude.Names(name),
				})
			}
			continue
		}
		selected := f.filter.selects(name)
		if kind == Symlink && k.sel.FollowLinks {
			selected = k.follow(f, dir, name, selected)
		}
		if !selected {
			f.skipped.add(i, listed.count())
		}
	}
	f.subfolders = append([]folder(nil), k.subfolders...)
	return nil
}

// follow notes a symlink to be followed, if it is selected or may lead to a folder in which something is.
func (k *worker) follow(f *folder, dir disk.Dir, name string, selected bool) bool {
	inner := f.filter.enter(name)
	if !selected && inner != nil {
		if target, err := dir.OpenDir(name, true); err == nil {
			target.Close()
			selected = true
		}
	}
	if selected {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.links = append(k.links, reach{childPath(f.path, name), inner})
	}
	return selected
}

func (k *worker) examineRange(t task) {
	j := t.job
	k.task = t
	for k.task.end-k.task.start > longRange && k.ix.opts.Workers > 1 {
		k.share((k.task.start + k.task.end) / 2)
	}
	at := place{dir: j.dir, dirPath: j.folder.path}
	for k.task.start < k.task.end {
		i := k.task.start
		k.task.start++
		stored := j.old.entry(i)
		if stored.kind() == Dir || j.folder.skipped.has(i) {
			continue
		}
		at.name = j.old.name(i)
		f := stored.get(&j.rewind)
		if changed, err := k.x.examine(&at, &f); changed {
			j.update(i, f, k.x.era)
		} else if err != nil && k.ctx.Err() != nil {
			break
		} else if err != nil {
			k.fail(err)
		}
	}
	k.x.flushCounts()

	// What was learned is published even if the walk was cancelled or failed.
	if j.ranges.Add(-1) == 0 {
		j.dir.Close()
		k.x.publish(&j.draft)
		j.folder.record = j.draft.record
		k.spareJob = j
	}
}

func (k *worker) shareBeforeRead(size int64) {
	switch left := k.task.end - k.task.start; {
	case left == 0 || k.ix.opts.Workers == 1:
	case size >= largeFile:
		k.share(k.task.start)
	case k.queue.hungry() || size >= largeFile/16 && k.task.job.ranges.Load() == 1:
		k.share(k.task.start + left/2)
	}
}

// share hands the range in hand, from entry i on, to another worker.
func (k *worker) share(i int) {
	rest := k.task
	rest.start, k.task.end = i, i
	rest.job.ranges.Add(1)
	k.queue.pushRange(rest)
}

// update stores what was learned of entry i.
func (j *job) update(i int, f fact, now era) {
	j.mu.Lock()
	defer j.mu.Unlock()
	d := &j.draft
	was := d.entry(i).seen(false)
	if was == f {
		return
	}
	if !d.private {
		d.record, d.private = d.clone(now), true
	}
	if was.kind != f.kind { // it changed after the listing, which is therefore out of date
		d.own().unsettle()
	}
	d.entry(i).set(f)
	d.worthSaving = d.worthSaving || f.verdict == Settled || was.verdict == Settled
}
