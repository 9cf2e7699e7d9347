package scan

import (
	"bytes"
	"context"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// examiner learns the findings about names, for one goroutine of one pass.
type examiner struct {
	ctx     context.Context
	scanner *Scanner
	rule    Rule
	era     index.Era
	restats bool // see Scanner.Rescan
	// beforeRead, if set, is told the size of each file that is about to be read.
	beforeRead func(size int64)
	// content, if set, receives the bytes of the file that is read.
	content *bytes.Buffer

	hint    index.Hint
	mount   Mount  // of the last file
	device  uint64 // of that mount
	counts  Counts // not yet added to the Scanner's, for which cores would contend
	hasher  digest.Writer
	listing index.Listing
}

func (s *Scanner) newExaminer(ctx context.Context, rule Rule) examiner {
	s.Index.Load()
	return examiner{ctx: ctx, scanner: s, rule: rule, era: rule.Began(), hasher: digest.Writer{Algorithm: s.Hash}}
}

func (x *examiner) flushCounts() {
	x.scanner.Count(x.counts)
	x.counts = Counts{}
}

// place is a name in an open folder.
type place struct {
	dir     disk.Dir
	dirPath string
	name    string
}

func (p *place) path() string { return disk.Join(p.dirPath, p.name) }

// examine brings a finding up to date, and reports whether it had to change. On
// entry f is what the index holds; its kind, if not zero, is from a sound listing.
// If nothing is there, the new finding is zero.
func (x *examiner) examine(at *place, f *index.Finding) (changed bool, err error) {
	if f.Verdict == index.Settled || f.Kind != index.File {
		raw, err := at.dir.Lstat(at.name)
		if err != nil {
			return x.failed(at, f, err)
		}
		if f.Verdict == index.Settled && x.reuses(at, &f.Stamp, &raw) {
			return false, nil
		}
		if !raw.Mode.IsRegular() {
			return x.examineRaw(at, f, &raw)
		}
	}
	return x.examineFile(at, f)
}

// reuses reports whether a settled stamp spares reading the file, and counts it if so.
func (x *examiner) reuses(at *place, settled *index.Stamp, now *disk.Stat) bool {
	if x.mount == nil || x.device != now.Device {
		var err error
		x.device = now.Device
		if x.mount, err = mountAt(x.rule, at.dir, at.name, now.Device); err != nil {
			return false
		}
	}
	if !x.mount.Believes(*settled, *now) || x.scanner.Verify || x.content != nil {
		return false
	}
	if x.mount.CachedAttributes() {
		if fresh, err := x.statAfresh(at); err != nil || fresh != settled.Stat {
			return false
		}
	}
	x.counts.Reused++
	return true
}

// statAfresh stats a file as its mount's server has it, if there is one.
func (x *examiner) statAfresh(at *place) (index.Stat, error) {
	raw, m, err := lstat(x.rule, at.dir, at.name)
	if err != nil {
		return index.Stat{}, err
	}
	raw, err = Refresh(at.dir, at.name, raw, m)
	return m.Stat(raw), err
}

// Refresh replaces a regular file's stat that may have been cached. It opens the
// file to do so, which makes a network filesystem ask its server.
func Refresh(dir disk.Dir, name string, raw disk.Stat, m Mount) (disk.Stat, error) {
	if !m.CachedAttributes() || !raw.Mode.IsRegular() {
		return raw, nil
	}
	file, err := dir.Open(name)
	if err != nil {
		return disk.Stat{}, err
	}
	defer file.Close()
	return file.Stat()
}

func (x *examiner) examineRaw(at *place, f *index.Finding, raw *disk.Stat) (bool, error) {
	m, err := mountAt(x.rule, at.dir, at.name, raw.Device)
	if err != nil {
		return x.failed(at, f, err)
	}
	return x.examineOther(at, f, m.Stat(*raw))
}

func (x *examiner) failed(at *place, f *index.Finding, err error) (bool, error) {
	if disk.IsAbsent(err) {
		*f = index.Finding{}
		return true, nil
	}
	return false, disk.PathError("read", at.path(), err)
}

// examineOther learns of anything but a regular file. A symlink is read every
// time, since that costs no more than checking its stamp.
func (x *examiner) examineOther(at *place, f *index.Finding, stat index.Stat) (bool, error) {
	learned := index.Finding{Stamp: index.Stamp{Stat: stat}, Kind: index.KindOf(stat.Mode), Verdict: x.rule.NotRegular()}
	if learned.Kind == index.Symlink {
		target, err := at.dir.Readlink(at.name)
		if err != nil {
			return x.failed(at, f, err)
		}
		learned.Digest = x.scanner.Hash.Sum([]byte(target))
	}
	*f = learned
	return true, nil
}

func (x *examiner) examineFile(at *place, f *index.Finding) (bool, error) {
	file, openErr := at.dir.Open(at.name)
	if openErr != nil {
		// It may have become a symlink or a socket since it was listed.
		if raw, err := at.dir.Lstat(at.name); err == nil && !raw.Mode.IsRegular() {
			return x.examineRaw(at, f, &raw)
		}
		return x.failed(at, f, openErr)
	}
	defer file.Close()
	stamp, verdict, err := x.rule.Stamp(file)
	if err != nil {
		return false, disk.PathError("stat", at.path(), err)
	}
	if !stamp.Mode.IsRegular() {
		return x.examineOther(at, f, stamp.Stat)
	}
	sum, err := x.read(file, stamp.Size)
	if err != nil {
		return false, disk.PathError("read", at.path(), err)
	}
	if x.restats {
		after, err := x.statAfresh(at)
		if err != nil {
			return x.failed(at, f, err)
		}
		if after != stamp.Stat { // it changed while it was read, so the verdict was about another stamp
			stamp.Stat, verdict = after, index.Unjudged
		}
	}
	x.counts.Read++
	if verdict != index.Settled {
		x.counts.Unsettled++
	}
	if x.scanner.Verify && f.Verdict == index.Settled && f.Digest != sum && x.stillBelieves(file, &f.Stamp) {
		x.scanner.noteLie(at.path())
	}
	*f = index.Finding{Stamp: stamp, Digest: sum, Kind: index.File, Verdict: verdict}
	return true, nil
}

// stillBelieves reports whether a stamp would be believed of this handle now.
func (x *examiner) stillBelieves(open disk.Handle, settled *index.Stamp) bool {
	raw, err := open.Stat()
	if err != nil {
		return false
	}
	m, err := x.rule.Mount(raw.Device, open.Mount)
	return err == nil && m.Believes(*settled, raw)
}

func (x *examiner) read(file disk.File, size int64) (index.Digest, error) {
	if err := x.ctx.Err(); err != nil {
		return index.Digest{}, err
	}
	if x.beforeRead != nil {
		x.beforeRead(size)
	}
	if x.content == nil {
		return x.hash(file, size)
	}
	if size > maxReadFile {
		return index.Digest{}, errTooLargeToHold
	}
	x.content.Grow(int(size) + bytes.MinRead)
	n, err := x.content.ReadFrom(file)
	x.counts.Bytes += n
	return x.scanner.Hash.Sum(x.content.Bytes()), err
}

func (x *examiner) hash(file disk.File, size int64) (index.Digest, error) {
	progress := func(int) {}
	if size >= largeFile { // counted piece by piece, so that progress shows
		progress = x.scanner.countBytes
	} else {
		x.counts.Bytes += size
	}
	return x.scanner.Hash.File(x.ctx, file, size, x.scanner.Workers, progress)
}
