package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsclock/fsclock/clockprobe/internal/mapping"
)

// A trial is one try of one hazard against one subject. Its methods are the
// steps in which hazards are written. After a failure they do nothing, so a
// hazard reads as a plain list.
type trial struct {
	ctx    context.Context
	series *series
	site   Site
	// spare is a free path on the same mount, outside the subject's folder.
	spare string
	cache Cache
	// written is when the input was last written before the hazard.
	written time.Time
	// doubt, if set, is the control that failed: why a right answer would prove nothing.
	doubt string
	// unwatched, if set, is why the subject's reads cannot be seen.
	unwatched string

	mapped  *mapping.Mapping
	handle  *os.File
	stalled *stalledWrite
	err     error
}

func (t *trial) do(step func() error) {
	if t.err = cmp.Or(t.err, t.ctx.Err()); t.err == nil {
		if err := step(); err != nil {
			t.err = err
		}
	}
}

func (t *trial) run() Result {
	return t.runWith(func() {})
}

// runWith calls afterRead once the subject has read its input.
func (t *trial) runWith(afterRead func()) (result Result) {
	t.doRun(func() (err error) {
		result, err = t.cache(t.ctx, afterRead)
		return err
	})
	return result
}

func (t *trial) runTimes(n int) {
	for range n {
		t.run()
	}
}

// doRun is do for a run of the subject. On XFS a reader waits for a writer, so a
// write in flight is let go when the run is clearly overdue.
func (t *trial) doRun(run func() error) {
	if stalled := t.stalled; stalled != nil {
		patience := 20*time.Millisecond + 4*t.series.slowest
		if t.series.subject.watch != nil {
			patience += time.Second // for the tracer
		}
		overdue := time.AfterFunc(patience, func() { _ = stalled.finish() })
		defer func() {
			t.require(overdue.Stop(), "the run did not end while the write was held; readers may wait for writers here")
		}()
	}
	t.do(run)
}

// require is a control: unless it holds, this try cannot be safe.
func (t *trial) require(holds bool, otherwise string) {
	if !holds && t.doubt == "" {
		t.doubt = otherwise
	}
}

// hide makes a change, which is staged only if it leaves the input's mtime as it was.
func (t *trial) hide(change func(), otherwise string) {
	before := t.mtime()
	change()
	t.require(t.mtime().Equal(before), otherwise)
}

func (t *trial) holdsInput() bool { return t.mapped != nil || t.handle != nil }

func (t *trial) isOld() bool { return t.series.subject.oldAfter != nil }

func (t *trial) bytes(content version) []byte { return t.series.Contents.at(content) }

// judge runs the subject once more, now that the edits have stopped.
func (t *trial) judge() (stale, reused bool) {
	result := t.run()
	t.do(func() error {
		content, err := os.ReadFile(t.site.path())
		if err != nil {
			return err
		}
		for candidate, want := range t.series.answers {
			if slices.Equal(content, t.bytes(candidate)) {
				stale = result.Output != want
				return nil
			}
		}
		return fmt.Errorf("%s changed its input, %s", t.series.subject.Name, t.site.Input)
	})
	return stale, result.Reused
}

func (t *trial) close() {
	var errs []error
	if t.stalled != nil {
		errs = append(errs, t.stalled.finish())
	}
	if t.mapped != nil {
		errs = append(errs, t.mapped.Close())
	}
	if t.handle != nil {
		errs = append(errs, t.handle.Close())
	}
	t.stalled, t.mapped, t.handle = nil, nil, nil
	t.err = cmp.Or(t.err, errors.Join(errs...))
}

func (t *trial) create(path string, content version) {
	t.do(func() error { return os.MkdirAll(filepath.Dir(path), 0o777) })
	t.do(func() error { return os.WriteFile(path, t.bytes(content), 0o666) })
}

// edit overwrites the input in place.
func (t *trial) edit(content version) {
	t.openHandle()
	t.writeHandle(content)
	t.do(func() error {
		handle := t.handle
		t.handle = nil
		return handle.Close()
	})
}

func (t *trial) openHandle() {
	t.do(func() (err error) {
		t.handle, err = os.OpenFile(t.site.path(), os.O_WRONLY, 0)
		return err
	})
}

func (t *trial) writeHandle(content version) {
	t.do(func() error {
		_, err := t.handle.WriteAt(t.bytes(content), 0)
		return err
	})
}

func (t *trial) mtime() (mtime time.Time) {
	t.do(func() error {
		info, err := os.Stat(t.site.path())
		if err == nil {
			mtime = info.ModTime()
		}
		return err
	})
	return mtime
}

func (t *trial) setMtime(path string, mtime time.Time) {
	t.do(func() error { return os.Chtimes(path, mtime, mtime) })
}

func (t *trial) rename(oldPath, newPath string) {
	t.do(func() error { return os.Rename(oldPath, newPath) })
}

func (t *trial) mapInput() {
	t.do(func() (err error) {
		t.mapped, err = mapping.Open(t.site.path())
		if errors.Is(err, errors.ErrUnsupported) {
			return unstageable("files cannot be mapped here")
		}
		return err
	})
}

func (t *trial) store(content version) {
	t.do(func() error { return t.mapped.Overwrite(t.bytes(content)) })
}

// beginWrite starts a write that has stamped the input but not yet changed it.
func (t *trial) beginWrite(content version) {
	t.openHandle()
	t.do(func() (err error) {
		t.stalled, err = stallWrite(t.handle, t.bytes(content))
		return err
	})
}

func (t *trial) finishWrite() {
	t.do(func() error { return t.stalled.finish() })
	t.stalled = nil
}
