package restore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
)

// rankStep parts the times of neighbouring ranks. NTFS keeps nothing finer, and no
// file is restored that fast, so the times do not outrun the restore.
const rankStep = 100 * time.Nanosecond

// stamper gives outputs the times that a run which began now would leave. The times
// of the stored run would be wrong: make would take a changed output for an old one.
type stamper struct {
	writer *Writer
	root   disk.Dir
	ranks  int // how many files have one
	// lent has, by a Date's second, what has become of the inputs that had that time, if one has changed.
	lent map[int64]loan

	starting sync.Once
	start    time.Time // by the clock of the outputs' mount
	startErr error
}

// loan is the latest time that some inputs have now, unless one is gone.
type loan struct {
	latest        settle.Time
	changed, gone bool
}

// newStamper must come before any removal, since an output may have the time of a file that it replaces.
func newStamper(writer *Writer, root disk.Dir, record *effect.Record) *stamper {
	s := &stamper{writer: writer, root: root, lent: map[int64]loan{}}
	for i := range record.After {
		s.ranks += int(min(record.After[i].Rank, 1))
	}
	for _, lender := range record.Lenders {
		stat, err := root.Lstat(lender.Path)
		now, known := s.lent[lender.Date.Sec]
		if !known || effect.CompareTimes(stat.Mtime, now.latest) > 0 {
			now.latest = stat.Mtime
		}
		now.changed, now.gone = now.changed || stat.Mtime != lender.Date, now.gone || err != nil
		s.lent[lender.Date.Sec] = now
	}
	return s
}

// stamp sets the time of a file, which for now lies at some path.
func (s *stamper) stamp(file *effect.File, at string) error {
	if !file.Dated && file.Rank == 0 {
		return nil
	}
	var mtime time.Time
	switch loan := s.lent[file.Date.Sec]; {
	case !file.Dated:
		s.starting.Do(func() { s.start, s.startErr = s.readClock(at) })
		if s.startErr != nil || s.ranks == 1 {
			return s.startErr
		}
		mtime = s.start.Add(time.Duration(min(int(file.Rank), s.ranks)-1) * rankStep)
	case loan.gone:
		return disk.TouchNow(s.writer.Disk, s.root, at)
	case loan.changed:
		mtime = loan.latest.Time()
	default:
		mtime = file.Date.Time()
	}
	switch {
	case file.Dated && file.Seen != effect.Sighting{} && file.Seen.Mtime == disk.TimeOf(mtime):
		return nil // it may be an input too, by another name
	case file.Kind == settle.Symlink:
		return disk.TouchLink(s.root, at, mtime)
	}
	return s.root.Touch(at, mtime)
}

func (s *stamper) readClock(at string) (time.Time, error) {
	if err := disk.TouchNow(s.writer.Disk, s.root, at); err != nil {
		return time.Time{}, err
	}
	stat, err := s.root.Lstat(at)
	if s.ranks > 1 {
		last := s.writer.Disk.Clock().Now.Add(time.Duration(s.ranks) * rankStep)
		s.writer.stamped.Store(&last)
	}
	return stat.Mtime.Time(), err
}

// awaitStamps lets a coarse clock pass the last rank's time. Otherwise a file that
// is made from an output at once could seem older than it.
func (w *Writer) awaitStamps() {
	last := w.stamped.Load()
	for waited := time.Duration(0); last != nil && waited < effect.Tick; waited += time.Millisecond {
		if floor := w.Disk.Clock().Floor; floor.IsZero() || floor.After(*last) {
			return
		}
		w.Disk.Sleep(context.Background(), time.Millisecond)
	}
}

// restamp sets the time of an output that is right already, unless someone has changed it since the plan.
func (r *restorer) restamp(step Step) error {
	if err := r.checkParents(step.Path); err != nil {
		return err
	}
	stat, err := r.root.Lstat(step.Path)
	if err == nil && (stat.Mode.IsDir() != (step.Kind == settle.Dir) || !stat.Mode.IsDir() && stat.Mtime != step.Old.Seen.Mtime) {
		err = InTheWay(step.Path)
	}
	if step.Seen = (effect.Sighting{Mtime: stat.Mtime}); err == nil {
		err = r.stamper.stamp(&step.File, step.Path)
	}
	if err != nil {
		return fmt.Errorf("cannot set the time of %s: %w", step.Path, err)
	}
	return nil
}
