package settle

import (
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

const (
	// A range longer than this is split, so that all workers share a huge folder.
	longRange = 1024
	// Before reading a file this large, a worker hands on the rest of its range.
	largeFile = 1 << 20
)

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

// batch holds the stats of a few settled entries, taken together.
type batch struct {
	names [disk.BatchSize]string
	stats [disk.BatchSize]disk.Stat
	taken int // how many of them have been used
	count int
}

// next returns the stat of the next settled entry in the task.
func (b *batch) next(t *task) *disk.Stat {
	if b.taken == b.count {
		b.taken, b.count = 0, 0
		for i := t.start; i < t.end && b.count < len(b.names); i++ {
			if t.job.old.entry(i).verdict() == Settled && !t.job.folder.skipped.has(i) {
				b.names[b.count] = t.job.old.name(i)
				b.count++
			}
		}
		disk.LstatAll(t.job.dir, b.names[:b.count], b.stats[:b.count])
	}
	b.taken++
	return &b.stats[b.taken-1]
}

func (k *worker) examineRange(t task) {
	j := t.job
	k.task, k.batch.taken, k.batch.count = t, 0, 0
	for k.task.end-k.task.start > longRange && k.ix.opts.Workers > 1 {
		k.share((k.task.start + k.task.end) / 2)
	}
	at := place{dir: j.dir, dirPath: j.folder.path}
	var stamp Stamp
	for ; k.task.start < k.task.end; k.task.start++ {
		i := k.task.start
		stored := j.old.entry(i)
		if j.folder.skipped.has(i) {
			continue
		}
		if stored.verdict() == Settled {
			now := k.batch.next(&k.task)
			at.name = k.batch.names[k.batch.taken-1]
			stamp.decode(stored.stamp())
			if now.Mode.IsRegular() && !j.rewind.voids(&stamp.Stat) && k.x.reuses(&at, &stamp, now) {
				continue
			}
		}
		if stored.kind() == Dir {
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

	// What was learned is published even if the walk was cancelled or failed.
	if j.ranges.Add(-1) == 0 {
		if j.dir != nil {
			j.dir.Close()
		}
		k.x.publish(&j.draft)
		j.folder.record = j.draft.record
		j.folder.summarize(&k.x.hasher, k.sel.NamesOnly)
		k.spareJob = j
	}
}

func (k *worker) shareBeforeRead(size int64) {
	next := k.task.start + 1
	switch left := k.task.end - next; {
	case k.ix.opts.Workers == 1:
	case size >= largeFile && left > 0:
		k.share(next)
	case !k.queue.hungry():
	case len(k.stack) > 0:
		k.shareFolders()
	case left > 0 && (left > 16 || size >= largeFile/16): // less is not worth waking a worker
		k.share(next + left/2)
	}
}

// share hands the range in hand, from entry i on, to another worker.
func (k *worker) share(i int) {
	rest := k.task
	rest.start, k.task.end = i, i
	rest.job.ranges.Add(1)
	k.queue.push(rest)
}

// update stores what was learned of entry i.
func (j *job) update(i int, f fact, now era) {
	j.mu.Lock()
	defer j.mu.Unlock()
	d := &j.draft
	kind, verdict := d.entry(i).kind(), d.entry(i).verdict()
	if verdict == f.verdict && d.entry(i).seen(false) == f && !j.rewind.happened { // else the record must move to this era, or be voided again
		return
	}
	if !d.private {
		d.record, d.private = d.clone(now), true
	}
	if kind != f.kind { // it changed after the listing, which is therefore out of date
		d.own().unsettle()
	}
	d.entry(i).set(f)
	d.worthSaving = d.worthSaving || f.verdict == Settled || verdict == Settled
}
