package fsmodel

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

// An Op is a filesystem call or clock read that is about to happen.
type Op struct {
	Kind OpKind
	Path string // the new name, for a rename or link; empty for the clock
	Size int    // of a write
}

func (op Op) String() string {
	if op.Path == "" {
		return string(op.Kind)
	}
	return string(op.Kind) + " " + op.Path
}

// OpKind names a call, as a timeline prints it. The everyday calls have constants.
// For a rarer one, compare with its name: "chmod", "symlink" or "clock", say.
type OpKind string

const (
	OpOpen   OpKind = "open"
	OpCreate OpKind = "create" // any open that may create
	OpClose  OpKind = "close"
	OpStat   OpKind = "stat"
	OpRead   OpKind = "read"
	OpWrite  OpKind = "write"
	OpSync   OpKind = "sync"
	OpList   OpKind = "list"
	OpMkdir  OpKind = "mkdir"
	OpRemove OpKind = "remove"
	OpRename OpKind = "rename"

	opClock    OpKind = "clock"
	opSleep    OpKind = "sleep"
	opSeek     OpKind = "seek"
	opTruncate OpKind = "truncate"
	opLink     OpKind = "link"
	opSymlink  OpKind = "symlink"
	opReadlink OpKind = "readlink"
	opChmod    OpKind = "chmod"
	opChown    OpKind = "chown"
	opChtimes  OpKind = "chtimes"
	opAccess   OpKind = "access"
	opMount    OpKind = "statfs"
	opWriters  OpKind = "test-writers"
	opMap      OpKind = "mmap"
	opWatch    OpKind = "watch" // any call that sets or ends watches
	opFired    OpKind = "read-watches"
)

// A Hook runs before each call. If it returns an error, the call fails with it
// and has no effect; a [*ShortWrite] lets part of a write through.
//
// A hook may also advance or step the clock, crash the machine, and change
// files through [FS.Outside]. It runs on the caller's goroutine.
type Hook func(Op) error

// SetHook replaces the hook. A nil hook removes it.
func (f *FS) SetHook(hook Hook) { f.process.hook.Store(&hook) }

// announce comes before each call. The note is for a [Step].
func (f *FS) announce(op Op, note string) error {
	if l := f.process.life; l != nil {
		if err := l.announce(op, note); err != nil {
			return err
		}
	}
	if hook := f.process.hook.Load(); hook != nil && *hook != nil {
		return (*hook)(op)
	}
	return nil
}

// ShortWrite is the error with which a [Hook] cuts a write short.
type ShortWrite struct {
	Written int   // bytes to let through
	Err     error // nil means io.ErrShortWrite
}

func (s *ShortWrite) Error() string { return s.Unwrap().Error() }

func (s *ShortWrite) Unwrap() error { return cmp.Or(s.Err, io.ErrShortWrite) }

// FullDisk returns a hook that lets free more bytes be written, and then fails
// writes and new directories with ENOSPC.
func FullDisk(free int) Hook {
	var mu sync.Mutex
	return func(op Op) error {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case op.Kind == OpMkdir && free <= 0:
			return syscall.ENOSPC
		case op.Size > max(free, 0):
			short := &ShortWrite{Written: free, Err: syscall.ENOSPC}
			free = 0
			return short
		}
		free -= op.Size
		return nil
	}
}

// errCrashed is the error from a file that was opened before [FS.Crash].
var errCrashed = errors.New("the machine has crashed since the file was opened")

// rebootTime is short, so that files written before a crash are still young after it.
const rebootTime = 10 * time.Second

// Crash cuts the power and boots again. Names, sizes and stamps survive. Data
// that was neither synced nor written back does not: such a file holds its old
// bytes, or zeros. The files named in survivors were written back just in time.
func (f *FS) Crash(survivors ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range survivors {
		if n, err := f.find(name, true); err == nil {
			f.writeBack(n)
		}
	}
	f.crash()
}

func (w *world) crash() {
	w.pending = w.pending[:0]
	for _, n := range w.nodes {
		if n.dirty {
			n.data = resized(n.durable, len(n.data))
		}
		n.mappings, n.writesBegun, n.pageWritable = 0, 0, false
	}
	w.closeHandles()
	for index := range w.mounts {
		w.remount(index)
	}
	w.boots++
	w.bootAt = w.elapsed
	w.advance(rebootTime)
}

// Forge sets both of a file's times and leaves no trace, as writing to the raw
// device can.
func (f *FS) Forge(name string, mtime, ctime time.Time) error {
	return pathError(opChtimes, name, f.atomically(func() error {
		n, err := f.find(name, true)
		if err == nil {
			n.mtime, n.ctime = f.profile(n).stored(mtime), f.profile(n).stored(ctime)
		}
		return err
	}))
}
