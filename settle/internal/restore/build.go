package restore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/ledger"
)

// Source opens what is stored for a file. Its bytes are not trusted.
type Source func(*effect.File) (io.ReadCloser, error)

// errNotFromHere is wrapped when a file cannot be made in a folder, or moved from it, as across mounts.
var errNotFromHere = errors.New("cannot stage the file")

var errDamaged = errors.New("its stored copy is damaged")

// leastToClone is a size below which reading a clone back from the disk costs more than a copy.
const leastToClone = 128 << 10

// build makes a step's file, whole and with its time, at a free path.
func (r *restorer) build(step *Step, at string) error {
	var err error
	switch {
	case step.Link != "":
		return r.link(step, at)
	case step.Kind == settle.Symlink && step.State == effect.LinkTo(step.Target):
		err = r.root.Symlink(step.Target, at)
	case step.Kind == settle.File:
		err = r.create(step, at)
	default:
		err = errors.New("the result describes it wrongly")
	}
	if err != nil || !step.Dated && r.stamper.ranks <= 1 { // a new file with no others to be ordered among has its time
		return err
	}
	return r.stamper.stamp(&step.File, at)
}

func (r *restorer) create(step *Step, at string) error {
	to, err := r.root.Create(at, step.Perm)
	if err != nil {
		return fmt.Errorf("%w: %w", errNotFromHere, err)
	}
	stat, err := to.Stat()
	if err == nil {
		err = r.fill(to, &step.File)
	}
	// A power cut can empty a file that was not synced. That costs an own output
	// only a run, but someone's source would be gone.
	if err == nil && step.Old != nil && r.job.TitleOver(step.Old) != ledger.Own {
		err = to.Sync()
	}
	if err := errors.Join(err, to.Close()); err != nil {
		return err
	}
	if step.got = stat.Mode & disk.ModeBits; step.got != step.Perm {
		step.got = r.setPerm(at, step.Perm)
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// fill checks the very bytes that the file gets: those that it copies, or else the clone's.
func (r *restorer) fill(to disk.File, file *effect.File) error {
	stored, err := r.job.Source(file)
	if err != nil {
		return err
	}
	defer stored.Close()
	from, sink := io.Reader(stored), io.Writer(to)
	if file.Size >= leastToClone && disk.Clone(to, stored) {
		from, sink = to, io.Discard
	} else if file.Sparse {
		sink = disk.Sparse(to)
	}
	buffer, hash := buffers.Get().(*[128 << 10]byte), sha256.New()
	defer buffers.Put(buffer)
	for left := file.Size; left > 0; {
		n, err := from.Read(buffer[:min(left, int64(len(buffer)))])
		if left -= int64(n); left > 0 && err == io.EOF {
			return errDamaged
		} else if err != nil && err != io.EOF {
			return err
		}
		hash.Write(buffer[:n])
		if _, err := sink.Write(buffer[:n]); err != nil {
			return err
		}
	}
	if sink == io.Discard { // a clone has any bytes that follow, too
		if stat, err := to.Stat(); err != nil || stat.Size != file.Size {
			return errDamaged
		}
	}
	if settle.Digest(hash.Sum(buffer[:0])) != file.Digest {
		return errDamaged
	}
	return nil
}

// setPerm returns the permissions that a path ends up with: some mounts keep none.
func (r *restorer) setPerm(path string, perm fs.FileMode) fs.FileMode {
	stat, err := r.root.Lstat(path)
	if err == nil && stat.Mode&disk.ModeBits != perm && stat.Mode.Type() != fs.ModeSymlink && r.root.Chmod(path, perm) == nil {
		stat, _ = r.root.Lstat(path)
	}
	return stat.Mode & disk.ModeBits
}

// link makes another name for an output. One that this restore did not write may have changed since the plan.
func (r *restorer) link(step *Step, at string) error {
	if err := r.checkParents(step.Link); err != nil {
		return err
	}
	if err := disk.Link(r.root, step.Link, at); err != nil {
		return fmt.Errorf("%w: %w", errNotFromHere, err)
	}
	if effect.Find(r.job.Present, step.Link) != nil {
		if now, err := r.writer.Look(r.ctx, step.Link); err != nil || now.Digest != step.Digest {
			return InTheWay(step.Link)
		}
	}
	stat, err := r.root.Lstat(at)
	step.got = stat.Mode & disk.ModeBits
	return err
}
