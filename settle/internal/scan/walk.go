package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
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
	ctx     context.Context
	scanner *Scanner
	rule    Rule
	restats bool // see Scanner.Rescan
	sel     *snapshot.Selection
	watcher Watcher // nil unless the scan is watched

	queue   queue
	entries atomic.Int64

	mu    sync.Mutex
	errs  []error
	links []reach // for Selection.FollowLinks
}

// reach is a path, and the filter for what is below it if it leads to a folder.
type reach struct {
	path   string
	filter *snapshot.Filter
}

// tree walks from the one folder in top.
func (w *walk) tree(top []snapshot.Folder) error {
	var helpers sync.WaitGroup
	w.queue.begin(portion{folders: top, above: w.watcher}, w.scanner.Workers, func() { helpers.Go(w.work) })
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

// worker takes a walk's portions.
type worker struct {
	*walk
	x          examiner
	root       disk.Dir  // its own, since cores contend for a shared one
	stack      []portion // folders still to walk, the deepest last
	portion    portion   // the rest of the range in hand
	visited    int64     // names not yet added to walk.entries
	spareVisit *visit
	subfolders []snapshot.Folder
	prefetch   prefetch
}

func (w *walk) newExaminer() examiner {
	x := w.scanner.newExaminer(w.ctx, w.rule)
	x.restats = w.restats
	return x
}

func (w *walk) work() {
	k := &worker{walk: w, x: w.newExaminer()}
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
func (k *worker) next() (portion, bool) {
	if t, ok := k.queue.poll(); ok || len(k.stack) == 0 {
		return t, ok
	}
	t := k.stack[len(k.stack)-1]
	k.stack = k.stack[:len(k.stack)-1]
	return t, true
}

func (k *worker) do(t portion) {
	if t.visit == nil {
		if len(t.folders) > 1 {
			k.stack = append(k.stack, portion{folders: t.folders[1:], depth: t.depth, above: t.above})
		}
		t = k.open(&t.folders[0], t.depth, t.above)
	}
	if k.queue.hungry() {
		k.shareFolders()
	}
	if t.visit != nil {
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
	k.queue.push(portion{folders: oldest.folders[keep:], depth: oldest.depth, above: oldest.above})
	if oldest.folders = oldest.folders[:keep]; keep == 0 {
		k.stack = k.stack[1:]
	}
}

func (k *worker) flushCounts() {
	k.x.flushCounts()
	k.entries.Add(k.visited)
	k.visited = 0
}

// keeps reports whether the memory of a folder spares walking it, and counts its files if so.
func (k *worker) keeps(f *snapshot.Folder, memory Memory) bool {
	files, kept := memory.Keep(f, k.root)
	k.x.counts.Reused += files
	k.x.counts.Watched += files
	return kept
}

// list returns a folder's names, and its handle unless that was not needed.
func (k *worker) list(f *snapshot.Folder, depth int) (dir disk.Dir, listed draft, err error) {
	if k.sel.NamesOnly && f.Filter.Ignore == nil && k.watcher == nil {
		if listed, ok := k.x.recall(k.root, f.Path); ok && !(k.sel.FollowLinks && listed.HasSymlink()) {
			return nil, listed, nil
		}
	}
	if dir, err = k.root.OpenDir(f.Path, depth == 0); err != nil {
		return nil, draft{}, err
	}
	listed, err = k.x.list(dir, f.Path)
	return dir, listed, err
}

// open lists a folder, stacks its subfolders, and returns the range of all its entries.
func (k *worker) open(f *snapshot.Folder, depth int, above Above) portion {
	if k.ctx.Err() != nil || k.entries.Load() > maxEntries {
		return portion{}
	}
	if depth > MaxDepth {
		k.fail(disk.PathError("scan", f.Path[:min(len(f.Path), 80)]+"...", fmt.Errorf("more than %d folders deep", MaxDepth)))
		return portion{}
	}
	if k.root == nil {
		var err error
		if k.root, err = k.scanner.OpenDir("."); err != nil {
			k.fail(disk.PathError("list", f.Path, fmt.Errorf("the root is gone: %v", err))) // %v, or it would pass for one missing path
			return portion{}
		}
	}
	var memory Memory
	if above != nil {
		if memory = above.Below(f); k.keeps(f, memory) {
			return portion{}
		}
	}
	dir, listed, err := k.list(f, depth)
	if err == nil {
		err = k.choose(f, dir, listed.Record, depth)
	}
	if err != nil {
		if dir != nil {
			dir.Close()
		}
		if !disk.IsAbsent(err) { // else it has vanished since its parent was listed
			k.fail(disk.PathError("list", f.Path, err))
		}
		return portion{}
	}
	k.visited += int64(listed.Len())
	var vouched index.Bitset
	if memory != nil {
		vouched = memory.Enter(f, dir, listed.Record)
	}
	if len(f.Subfolders) > 0 {
		k.stack = append(k.stack, portion{folders: f.Subfolders, depth: depth + 1, above: memory})
	}

	v := k.spareVisit
	if k.spareVisit = nil; v == nil {
		v = new(visit)
	}
	v.folder, v.dir, v.old, v.rewind, v.draft = f, dir, listed.Record, listed.rewind, listed
	v.memory, v.vouched = memory, vouched
	v.ranges.Store(1)
	if k.sel.NamesOnly {
		return portion{visit: v}
	}
	return portion{visit: v, end: listed.Len()}
}

func (w *walk) forRules(dir disk.Dir, path string) disk.Dir {
	if w.watcher == nil {
		return dir
	}
	return w.watcher.ForRules(dir, path)
}

// choose applies the folder's filter to its entries.
func (k *worker) choose(f *snapshot.Folder, dir disk.Dir, listed index.Record, depth int) error {
	if f.Filter.Ignore != nil && depth > 0 {
		rules, err := f.Filter.Ignore.Enter(k.forRules(dir, f.Path), f.Name(), listed.Has)
		if err != nil {
			return err
		}
		f.Filter = f.Filter.WithIgnore(rules)
	}
	k.subfolders = k.subfolders[:0]
	for i := range listed.Len() {
		name, kind := listed.Name(i), listed.Entry(i).Kind()
		if kind == index.Dir {
			if inner := f.Filter.Enter(name); inner != nil {
				k.subfolders = append(k.subfolders, snapshot.Folder{
					Path:       disk.Join(f.Path, name),
					Filter:     inner,
					Incidental: f.Filter.Exclude.Names(name),
				})
			}
			continue
		}
		selected := f.Filter.Selects(name)
		if kind == index.Symlink && k.sel.FollowLinks {
			selected = k.follow(f, dir, name, selected)
		}
		if !selected {
			f.Skipped.Add(i, listed.Len())
		}
	}
	f.Subfolders = append([]snapshot.Folder(nil), k.subfolders...)
	return nil
}

// follow notes a symlink to be followed, if it is selected or may lead to a folder in which something is.
func (k *worker) follow(f *snapshot.Folder, dir disk.Dir, name string, selected bool) bool {
	inner := f.Filter.Enter(name)
	if selected && inner == nil {
		inner = &snapshot.Filter{All: true}
	} else if !selected && inner != nil {
		if target, err := dir.OpenDir(name, true); err == nil {
			target.Close()
			selected = true
		}
	}
	if selected {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.links = append(k.links, reach{disk.Join(f.Path, name), inner})
	}
	return selected
}
