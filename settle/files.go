package settle

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

const (
	// maxReadFile is the largest file that Index.ReadFile will hold in memory.
	maxReadFile = 2<<30 - 1<<20
	// maxLinkHops is Linux's limit.
	maxLinkHops = 40
)

var (
	errTooLargeToHold = errors.New("larger than the 2 GiB that may be read into memory")
	errNotRegular     = errors.New("not a regular file")
	// ErrLinkLoop is wrapped when symlinks lead in a circle.
	ErrLinkLoop = errors.New("too many levels of symlinks")
)

// File describes what is at path, following symlinks. Only a regular file has a
// digest. If nothing is there, the error wraps fs.ErrNotExist.
func (ix *Index) File(ctx context.Context, path string) (Entry, error) {
	finder := finder{examiner: ix.newExaminer(ctx, ix.recentRun())}
	defer finder.close()
	path = ix.relative(tidyPath(path))
	f, err := finder.find(path)
	return f.entry(path), err
}

// ReadFile returns a regular file's content, and an Entry whose digest is of those very bytes.
func (ix *Index) ReadFile(ctx context.Context, path string) ([]byte, Entry, error) {
	finder := finder{examiner: ix.newExaminer(ctx, ix.recentRun())}
	defer finder.close()
	finder.content = new(bytes.Buffer)
	path = ix.relative(tidyPath(path))
	f, err := finder.find(path)
	if err == nil && f.kind != File {
		err = pathError("read", path, errNotRegular)
	}
	if err != nil {
		return nil, f.entry(path), err
	}
	return finder.content.Bytes(), f.entry(path), nil
}

// Files is File for many paths, at about one stat each when they are grouped by
// folder. It calls visit once for each, from several goroutines, and fails only
// if it is cancelled.
func (ix *Index) Files(ctx context.Context, paths []string, visit func(i int, entry Entry, err error)) error {
	return ix.findAll(ctx, ix.sharedNewRun(), paths, func(i int, path string, f *fact, err error) { visit(i, f.entry(path), err) })
}

func (ix *Index) findAll(ctx context.Context, r *run, paths []string, visit func(i int, path string, f *fact, err error)) error {
	// Small batches share out a few large files; large ones keep a folder open for longer.
	batch := min(max(len(paths)/(8*ix.opts.Workers), 1), 512)
	var next atomic.Int64
	work := func() {
		finder := finder{examiner: ix.newExaminer(ctx, r)}
		defer finder.close()
		var f fact
		for ctx.Err() == nil {
			start := int(next.Add(int64(batch))) - batch
			if start >= len(paths) {
				return
			}
			for i := start; i < min(start+batch, len(paths)); i++ {
				var err error
				path := ix.relative(tidyPath(paths[i]))
				f, err = finder.find(path)
				visit(i, path, &f, err)
			}
			finder.flushCounts()
		}
	}
	var helpers sync.WaitGroup
	for range min(ix.opts.Workers, len(paths)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return ctx.Err()
}

// List returns a folder's entries, sorted by name, following symlinks to reach it.
func (ix *Index) List(ctx context.Context, path string) ([]DirEntry, error) {
	defer runtime.KeepAlive(ix)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path = ix.relative(tidyPath(path))
	dir, err := ix.openDir(path)
	if err != nil {
		return nil, pathError("list", path, err)
	}
	defer dir.Close()
	x := ix.newExaminer(ctx, ix.recentRun())
	d, err := x.list(dir, path)
	if err != nil {
		return nil, pathError("list", path, err)
	}
	x.publish(&d)
	entries := make([]DirEntry, d.count())
	for i := range entries {
		entries[i] = DirEntry{strings.Clone(d.name(i)), d.entry(i).kind()}
	}
	return entries, nil
}

func (ix *Index) openDir(path string) (disk.Dir, error) {
	return ix.opts.Disk.OpenDir(disk.Join(ix.root, path))
}

// finder examines files by path, with no listing. It keeps the last folder open.
type finder struct {
	examiner
	root         disk.Dir // opened with the second folder, when it starts to pay
	at           place
	record       record
	rewind       rewind
	next         int // the entry after the last one found
	maybePending bool
}

func (x *finder) close() {
	for _, dir := range []disk.Dir{x.at.dir, x.root} {
		if dir != nil {
			dir.Close()
		}
	}
	x.flushCounts()
	runtime.KeepAlive(x.ix)
}

// find returns the fact about what path leads to.
func (x *finder) find(path string) (fact, error) {
	target := path
	for range maxLinkHops {
		f, err := x.findHere(target)
		if err == nil && f.kind == Symlink {
			var link string
			if link, err = x.at.dir.Readlink(x.at.name); err == nil {
				target = x.ix.relative(tidyPath(disk.Join(x.at.dirPath, filepath.ToSlash(link))))
				continue
			}
		}
		if disk.IsAbsent(err) || err == nil && f.kind == 0 {
			err = fs.ErrNotExist
		}
		if err != nil {
			return fact{}, pathError("read", path, err)
		}
		return f, nil
	}
	return fact{}, pathError("read", path, ErrLinkLoop)
}

// findHere is find without following a final symlink.
func (x *finder) findHere(path string) (fact, error) {
	dirPath, name := splitPath(path)
	if x.at.dir == nil || dirPath != x.at.dirPath {
		if err := x.enter(dirPath); err != nil {
			return fact{}, err
		}
	}
	x.at.name = name

	known := x.recorded(name)
	if x.maybePending {
		if f, ok := x.ix.table.pendingFact(dirPath, name, x.era); ok {
			known = f
		}
	}
	f := known
	if f.verdict != Settled {
		f.kind = 0 // no listing says that it is safe to open
	}
	changed, err := x.examine(&x.at, &f)
	if changed && f != known && f.kind == File && (f.verdict == Settled || known.verdict == Settled) {
		x.ix.table.addPending(dirPath, name, f, x.era)
		x.maybePending = true
	}
	return f, err
}

func (x *finder) enter(path string) (err error) {
	if x.at.dir != nil {
		x.at.dir.Close()
		x.at.dir = nil
		if x.root == nil {
			if x.root, err = x.ix.openDir("."); err != nil {
				return err
			}
		}
	}
	var dir disk.Dir
	if x.root != nil {
		dir, err = x.root.OpenDir(path, true)
	} else {
		dir, err = x.ix.openDir(path)
	}
	if err != nil {
		return err
	}
	x.at = place{dir: dir, dirPath: path}
	x.record, x.maybePending = x.ix.table.unmerged(path, &x.cursor)
	x.next = 0
	x.rewind = x.record.rewoundBy(x.era)
	return nil
}

func (x *finder) recorded(name string) fact {
	i, found := x.next, x.next < x.record.count() && x.record.name(x.next) == name
	if !found {
		if i, found = x.record.find(name); !found {
			return fact{}
		}
	}
	x.next = i + 1
	return x.record.entry(i).get(&x.rewind)
}
