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
	// maxEntries is how many names a scan will visit.
	maxEntries = 50_000_000

	// maxErrors bounds the report of a scan that fails everywhere.
	maxErrors = 100
)

// walk brings one tree of folders up to date. Each folder is opened by its path
// from the root, so the descriptors held do not grow with the depth.
type walk struct {
	ctx context.Context
	ix  *Index
	run *run
	sel *Selection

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

// tree walks from the one folder in top.
func (w *walk) tree(top []folder) error {
	var helpers sync.WaitGroup
	w.queue.begin(task{folders: top}, w.ix.opts.Workers, func() { helpers.Go(w.work) })
	w.work()
	helpers.Wait()

	if err := w.ctx.Err(); err != nil {
		return err
	}
	if w.entries.Load() > maxEntries {
		return fmt.Errorf("the tree holds more than %d names", maxEntries)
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
	root       disk.Dir // its own, since cores contend for a shared one
	stack      []task   // folders still to walk, the deepest last
	task       task     // the rest of the range in hand
	visited    int64    // names not yet added to walk.entries
	spareJob   *job
	subfolders []folder
	batch      batch
}

func (w *walk) work() {
	k := &worker{walk: w, x: w.ix.newExaminer(w.ctx, w.run)}
	k.x.beforeRead = k.shareBeforeRead
	for t, ok := w.queue.wait(); ok; t, ok = w.queue.wait() {
		for more := true; more; t, more = k.next() {
			k.do(t)
		}
		k.flushCounts()
	}
	if k.root != nil {
		k.root.Close()
	}
}

// next prefers what is queued, since a queued range holds its folder open.
func (k *worker) next() (task, bool) {
	if t, ok := k.queue.poll(); ok || len(k.stack) == 0 {
		return t, ok
	}
	t := k.stack[len(k.stack)-1]
	k.stack = k.stack[:len(k.stack)-1]
	return t, true
}

func (k *worker) do(t task) {
	if t.job == nil {
		if len(t.folders) > 1 {
			k.stack = append(k.stack, task{folders: t.folders[1:], depth: t.depth})
		}
		t = k.open(&t.folders[0], t.depth)
	}
	if k.queue.hungry() {
		k.shareFolders()
	}
	if t.job != nil {
		k.examineRange(t)
	}
	if k.visited > longRange {
		k.flushCounts()
	}
}

// shareFolders hands on the later half of the shallowest folders, which likely hold the most.
func (k *worker) shareFolders() {
	if len(k.stack) == 0 {
		return
	}
	oldest := &k.stack[0]
	keep := len(oldest.folders) / 2
	k.queue.push(task{folders: oldest.folders[keep:], depth: oldest.depth})
	if oldest.folders = oldest.folders[:keep]; keep == 0 {
		k.stack = k.stack[1:]
	}
}

func (k *worker) flushCounts() {
	k.x.flushCounts()
	k.entries.Add(k.visited)
	k.visited = 0
}

// list returns a folder's names, and its handle unless that was not needed.
func (k *worker) list(f *folder, depth int) (dir disk.Dir, listed draft, err error) {
	if k.root == nil {
		if k.root, err = k.ix.openDir("."); err != nil {
			return nil, draft{}, fmt.Errorf("the root is gone: %v", err) // not to be taken for one folder vanishing
		}
	}
	if k.sel.NamesOnly && f.filter.ignore == nil {
		if listed, ok := k.x.recall(k.root, f.path); ok && !(k.sel.FollowLinks && listed.hasSymlink()) {
			return nil, listed, nil
		}
	}
	if dir, err = k.root.OpenDir(f.path, depth == 0); err != nil {
		return nil, draft{}, err
	}
	listed, err = k.x.list(dir, f.path)
	return dir, listed, err
}

// open lists a folder, stacks its subfolders, and returns the range of all its entries.
func (k *worker) open(f *folder, depth int) task {
	if k.ctx.Err() != nil || k.entries.Load() > maxEntries {
		return task{}
	}
	if depth > MaxDepth {
		k.fail(pathError("scan", f.path[:min(len(f.path), 80)]+"...", fmt.Errorf("more than %d folders deep", MaxDepth)))
		return task{}
	}
	dir, listed, err := k.list(f, depth)
	if err == nil {
		err = k.choose(f, dir, listed.record, depth)
	}
	if err != nil && dir != nil {
		dir.Close()
	}
	if err != nil {
		if !disk.IsAbsent(err) { // it vanished since its parent was listed
			k.fail(pathError("list", f.path, err))
		}
		return task{}
	}
	k.visited += int64(listed.count())
	if len(f.subfolders) > 0 {
		k.stack = append(k.stack, task{folders: f.subfolders, depth: depth + 1})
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
	if selected && inner == nil {
		inner = &filter{all: true}
	} else if !selected && inner != nil {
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
