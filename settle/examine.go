package settle

import (
	"bytes"
	"context"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

// examiner learns the facts about names, for one goroutine of one run.
type examiner struct {
	ctx context.Context
	ix  *Index
	run *run
	era era
	// beforeRead, if set, is told the size of each file that is about to be read.
	beforeRead func(size int64)
	// content, if set, receives the bytes of the file that is read.
	content *bytes.Buffer

	cursor  cursor
	mount   *mount // of the last file
	counts  Stats  // not yet added to the Index's, for which cores would contend
	hasher  digest.Writer
	listing listing
}

func (ix *Index) newExaminer(ctx context.Context, r *run) examiner {
	ix.load()
	return examiner{ctx: ctx, ix: ix, run: r, era: eraOf(r.clock), hasher: ix.opts.Hash.writer()}
}

func (x *examiner) flushCounts() {
	x.ix.count(x.counts)
	x.counts = Stats{}
}

// place is a name in an open folder.
type place struct {
	dir     disk.Dir
	dirPath string
	name    string
}

func (p *place) path() string { return childPath(p.dirPath, p.name) }

// examine brings a fact up to date, and reports whether it had to change. On
// entry f is what the index holds; its kind, if not zero, is from a sound listing.
// If nothing is there, the new fact is zero.
func (x *examiner) examine(at *place, f *fact) (changed bool, err error) {
	if f.verdict == Settled || f.kind != File {
		raw, err := at.dir.Lstat(at.name)
		if err != nil {
			return x.failed(at, f, err)
		}
		if f.verdict == Settled && x.reuses(at, &f.stamp, &raw) {
			return false, nil
		}
		if !raw.Mode.IsRegular() {
			return x.examineRaw(at, f, &raw)
		}
	}
	return x.examineFile(at, f)
}

// reuses reports whether a settled stamp spares reading the file, and counts it if so.
func (x *examiner) reuses(at *place, settled *Stamp, now *disk.Stat) bool {
	if x.mount == nil || x.mount.device != now.Device {
		var err error
		if x.mount, err = x.run.mountAt(at.dir, at.name, now.Device); err != nil {
			return false
		}
	}
	if !x.mount.believes(settled, now) || x.ix.opts.Verify || x.content != nil {
		return false
	}
	if x.mount.policy.CachedAttributes {
		if fresh, err := x.statAfresh(at); err != nil || fresh != settled.Stat {
			return false
		}
	}
	x.counts.Reused++
	return true
}

// statAfresh stats a regular file. Where attributes are cached it opens the file
// to do so, which makes a network filesystem ask its server.
func (x *examiner) statAfresh(at *place) (Stat, error) {
	stat, m, err := x.run.lstat(at.dir, at.name)
	if err != nil || !m.policy.CachedAttributes || !stat.Mode.IsRegular() {
		return stat, err
	}
	file, err := at.dir.Open(at.name)
	if err != nil {
		return Stat{}, err
	}
	defer file.Close()
	raw, err := file.Stat()
	return m.stat(&raw), err
}

func (x *examiner) examineRaw(at *place, f *fact, raw *disk.Stat) (bool, error) {
	m, err := x.run.mountAt(at.dir, at.name, raw.Device)
	if err != nil {
		return x.failed(at, f, err)
	}
	return x.examineOther(at, f, m.stat(raw))
}

func (x *examiner) failed(at *place, f *fact, err error) (bool, error) {
	if disk.IsAbsent(err) {
		*f = fact{}
		return true, nil
	}
	return false, pathError("read", at.path(), err)
}

// examineOther learns of anything but a regular file. A symlink is read every
// time, since that costs no more than checking its stamp.
func (x *examiner) examineOther(at *place, f *fact, stat Stat) (bool, error) {
	learned := fact{stamp: Stamp{Stat: stat}, kind: kindOf(stat.Mode), verdict: NotRegular}
	if learned.kind == Symlink {
		target, err := at.dir.Readlink(at.name)
		if err != nil {
			return x.failed(at, f, err)
		}
		learned.digest = x.ix.opts.Hash.Sum([]byte(target))
	}
	*f = learned
	return true, nil
}

func (x *examiner) examineFile(at *place, f *fact) (bool, error) {
	file, openErr := at.dir.Open(at.name)
	if openErr != nil {
		// It may have become a symlink or a socket since it was listed.
		if raw, err := at.dir.Lstat(at.name); err == nil && !raw.Mode.IsRegular() {
			return x.examineRaw(at, f, &raw)
		}
		return x.failed(at, f, openErr)
	}
	defer file.Close()
	stamp, verdict, err := x.run.stamp(file)
	if err != nil {
		return false, pathError("stat", at.path(), err)
	}
	if !stamp.Mode.IsRegular() {
		return x.examineOther(at, f, stamp.Stat)
	}
	sum, err := x.read(file, stamp.Size)
	if err != nil {
		return false, pathError("read", at.path(), err)
	}
	if x.run.closing {
		after, err := x.statAfresh(at)
		if err != nil {
			return x.failed(at, f, err)
		}
		if after != stamp.Stat {
			stamp.Stat, verdict = after, AfterSystemStart
		}
	}
	x.counts.Read++
	if verdict != Settled {
		x.counts.Unsettled++
	}
	if x.ix.opts.Verify && f.verdict == Settled && f.digest != sum && x.stillBelieves(file, &f.stamp) {
		x.ix.noteLie(at.path())
	}
	*f = fact{stamp, sum, File, verdict}
	return true, nil
}

// stillBelieves reports whether a stamp would be believed of this handle now.
func (x *examiner) stillBelieves(open handle, settled *Stamp) bool {
	raw, err := open.Stat()
	if err != nil {
		return false
	}
	m, err := x.run.mountOf(raw.Device, open.Mount)
	return err == nil && m.believes(settled, &raw)
}

func (x *examiner) read(file disk.File, size int64) (Digest, error) {
	if err := x.ctx.Err(); err != nil {
		return Digest{}, err
	}
	if x.beforeRead != nil {
		x.beforeRead(size)
	}
	if x.content == nil {
		return x.hash(file, size)
	}
	if size > maxReadFile {
		return Digest{}, errTooLargeToHold
	}
	x.content.Grow(int(size) + bytes.MinRead)
	n, err := x.content.ReadFrom(file)
	x.counts.Bytes += n
	return x.ix.opts.Hash.Sum(x.content.Bytes()), err
}

func (x *examiner) hash(file disk.File, size int64) (Digest, error) {
	progress := ignoreProgress
	if size >= largeFile {
		progress = x.ix.countBytes
	} else {
		x.counts.Bytes += size
	}
	return digest.Algorithm(x.ix.opts.Hash).File(x.ctx, file, size, x.ix.opts.Workers, progress)
}

func ignoreProgress(int) {}
