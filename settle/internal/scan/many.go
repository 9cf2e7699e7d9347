package scan

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/parallel"
)

// Visitor is told of the i'th path, tidied. The finding is valid only during the visit.
type Visitor func(i int, path string, f *index.Finding, err error)

// Strides yields the start and end of each range of numbers that falls to one worker.
type Strides = iter.Seq2[int, int]

// FindAll is Find for many paths, at about one stat each if they are grouped by
// folder. It calls visit from several goroutines, and fails only if it is cancelled.
func (s *Scanner) FindAll(ctx context.Context, paths []string, follow bool, visit Visitor) error {
	return s.newExaminer(ctx, s.NewRule()).findAll(paths, follow, visit)
}

func (x examiner) findAll(paths []string, follow bool, visit Visitor) error {
	return x.share(len(paths), func(finder *Finder, strides Strides) {
		for from, to := range strides {
			finder.FindAll(paths[from:to], follow, func(i int, path string, f *index.Finding, err error) { visit(from+i, path, f, err) })
		}
	})
}

// Share deals out the numbers below n in one pass, to workers that each have a Finder. It fails only if it is cancelled.
func (s *Scanner) Share(ctx context.Context, n int, work func(*Finder, Strides)) error {
	return s.newExaminer(ctx, s.NewRule()).share(n, work)
}

// share gives each worker a copy of an examiner that is still unused.
func (x examiner) share(n int, work func(*Finder, Strides)) error {
	// Short strides share out a few large files; long ones keep a folder open for longer.
	stride, workers := min(max(n/(8*x.scanner.Workers), 1), 256), min(x.scanner.Workers, n)
	var next atomic.Int64
	parallel.Do(workers, workers, func(int) {
		finder := &Finder{examiner: x, ahead: new(lookahead)}
		defer finder.close()
		work(finder, func(yield func(from, to int) bool) {
			for x.ctx.Err() == nil {
				from := int(next.Add(int64(stride))) - stride
				if from >= n || !yield(from, min(from+stride, n)) {
					return
				}
				finder.flushCounts()
			}
		})
	})
	return x.ctx.Err()
}

// lookahead holds a few settled files of one folder, whose stats are taken together.
type lookahead struct {
	paths, names [disk.BatchSize]string
	known        [disk.BatchSize]index.Finding
	stats        [disk.BatchSize]disk.Stat
	doubtful     []int // those whose stamps were not believed
}

// FindAll is Scanner.FindAll on this goroutine.
func (x *Finder) FindAll(paths []string, follow bool, visit Visitor) {
	x.stopsAtLinks = !follow
	b := x.ahead
	for from := 0; from < len(paths); {
		count := x.statAhead(paths[from:])
		b.doubtful = b.doubtful[:0]
		for i := range count {
			if x.at.name = b.names[i]; b.stats[i].Mode.IsRegular() && x.reuses(&x.at, &b.known[i].Stamp, &b.stats[i]) {
				visit(from+i, b.paths[i], &b.known[i], nil)
			} else {
				b.doubtful = append(b.doubtful, i)
			}
		}
		if count == 0 {
			b.doubtful = append(b.doubtful, 0)
		}
		// These come last, since following a symlink leaves the folder.
		for _, i := range b.doubtful {
			var err error
			b.known[i], err = x.find(b.paths[i])
			visit(from+i, b.paths[i], &b.known[i], err)
		}
		from += max(count, 1)
	}
}

// statAhead takes the stats of as many of the first paths as are settled and in one folder.
func (x *Finder) statAhead(paths []string) (count int) {
	b := x.ahead
	for ; count < min(len(paths), disk.BatchSize); count++ {
		b.paths[count] = fspath.Relative(x.scanner.Root, paths[count])
		dirPath, name := fspath.Split(b.paths[count])
		if count == 0 {
			x.enter(dirPath)
		} else if dirPath != x.at.dirPath {
			break
		}
		if b.names[count], b.known[count] = name, x.known(name); b.known[count].Verdict != index.Settled {
			break
		}
	}
	if count == 0 || x.at.dir == nil && x.open() != nil {
		return 0
	}
	disk.LstatAll(x.at.dir, b.names[:count], b.stats[:count])
	return count
}
