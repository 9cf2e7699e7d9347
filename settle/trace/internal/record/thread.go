//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// cwdLifetime is far less than it takes for a thread's ID to come round again.
const cwdLifetime = 20 * time.Millisecond

type thread struct {
	id       int32
	changing []*node // by its latest call

	cwd     []byte
	cwdEra  int
	cwdRead time.Time
}

type threads struct {
	byID map[int32]*thread
	// Threads can share a working directory, so a change of any starts a new era for all. Nothing
	// is cached while such a call may still be under way, that is, until each mover calls again or ends.
	era    int
	movers map[*thread]bool

	linkName []byte
	linkText [unix.PathMax]byte
}

func (ts *threads) init() {
	ts.byID, ts.movers, ts.era = map[int32]*thread{}, map[*thread]bool{}, 1
}

// enter notes that a thread makes a call, and so that its last one has ended.
func (ts *threads) enter(id int32) *thread {
	t := ts.byID[id]
	if t == nil {
		t = &thread{id: id}
		ts.byID[id] = t
	}
	for _, n := range t.changing {
		n.changing--
		n.stale = true
	}
	t.changing = t.changing[:0]
	delete(ts.movers, t)
	return t
}

func (ts *threads) moving(t *thread) {
	ts.era++
	ts.movers[t] = true
}

func (ts *threads) still() bool {
	for t := range ts.movers {
		if unix.Kill(int(t.id), 0) != unix.ESRCH {
			return false
		}
		delete(ts.movers, t)
	}
	return true
}

// pathOf returns the path of the caller's descriptor or working directory, or nil.
func (r *Recorder) pathOf(a *Access, fd int) []byte {
	t := a.thread
	if fd == unix.AT_FDCWD && t.cwdEra == r.era && time.Since(t.cwdRead) < cwdLifetime {
		return t.cwd
	}
	name := strconv.AppendInt(append(r.linkName[:0], "/proc/"...), int64(t.id), 10)
	if fd != unix.AT_FDCWD {
		return r.magicLink(a, strconv.AppendInt(append(name, "/fd/"...), int64(fd), 10))
	}
	still := r.still()
	path := r.magicLink(a, append(name, "/cwd"...))
	if path != nil && still {
		t.cwd, t.cwdEra, t.cwdRead = append(t.cwd[:0], path...), r.era, time.Now()
	}
	return path
}

// magicLink reads a link in /proc that stands for an open file. It returns nil if that has no path.
func (r *Recorder) magicLink(a *Access, name []byte) []byte {
	r.linkName = append(name, 0)
	cwd := unix.AT_FDCWD
	length, _, errno := unix.Syscall6(unix.SYS_READLINKAT, uintptr(cwd), uintptr(unsafe.Pointer(&r.linkName[0])),
		uintptr(unsafe.Pointer(&r.linkText[0])), uintptr(len(r.linkText)), 0, 0)
	if errno != 0 {
		if errno != unix.ENOENT && errno != unix.ESRCH {
			r.gap(wire.GapUnreadable, "the open files of "+procfs.Program(int(a.Thread)))
		}
		return nil
	}
	path := r.linkText[:length]
	if path[0] != '/' {
		a.unnamed = true
		return nil
	}
	if bytes.HasSuffix(path, []byte(" (deleted)")) {
		var open, named unix.Stat_t
		if unix.Stat(string(name), &open) != nil || unix.Lstat(string(path), &named) != nil || open.Ino != named.Ino {
			if open.Mode&unix.S_IFMT == unix.S_IFDIR {
				return path[:len(path)-len(" (deleted)")] // .. still leads out of it
			}
			a.unnamed = true
			return nil
		}
	}
	return path
}
