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

// worker takes a walk's tasks.
type worker struct {
	*walk
	x          examiner
	task       task // the rest of the range in hand
	spareJob   *job
	subfolders []folder
	batch      batch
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
