//go:build linux && (amd64 || arm64)

// Package record turns a command's calls into what it saw and what it changed.
//
// A notification comes before its call and carries no result. So the recorder
// walks each path as the kernel is about to, in a tree that holds each file's
// state at first use. A file that the run has not tried to change is not looked
// at again until the end.
package record

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

const maxGaps = 1000

// A Recorder holds one trace. Its methods may be called from several workers.
type Recorder struct {
	mu       sync.Mutex
	stopped  bool // finished, or past a limit
	root     *node
	nodes    []*node // all but the root
	maxPaths int
	writes   int
	// privilegeDropped says that tracing set no_new_privs.
	privilegeDropped bool

	threads
	sockets
	// relinked holds the files whose change time the run moved by adding or
	// removing a hard link. It is false for those that it also wrote.
	relinked    map[identity]bool
	filesystems map[uint64]int64 // the type of each device's
	journal     *os.File
	feed        feed
	programs    orderedSet[program]
	gaps        orderedSet[gap]

	texts [2][]byte // the path being walked, and room for its successor
}

type gap struct {
	kind    int
	subject string
}

type orderedSet[T comparable] struct {
	items []T
	has   map[T]bool
}

func (s *orderedSet[T]) add(item T) {
	if s.has == nil {
		s.has = map[T]bool{}
	}
	if !s.has[item] {
		s.has[item] = true
		s.items = append(s.items, item)
	}
}

// An Access is a notification with room to work on it. A worker reuses one.
type Access struct {
	calls.Notification
	paths  [2][unix.PathMax]byte
	call   *calls.Call
	thread *thread
	flags  uint64
	// unnamed says that the last walk ended at a file without a path, such as a pipe.
	unnamed bool
}

// New returns an empty recorder.
func New(maxPaths int, privilegeDropped bool) *Recorder {
	r := &Recorder{maxPaths: maxPaths, privilegeDropped: privilegeDropped, relinked: map[identity]bool{}, filesystems: map[uint64]int64{}}
	r.root = &node{cpath: "/\x00"}
	r.root.parent = r.root
	r.root.before, _ = r.root.lstat()
	r.threads.init()
	return r
}

// KeepJournal has each path appended to a file before its first change.
func (r *Recorder) KeepJournal(path string) {
	var err error
	if r.journal, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
		r.Gap(wire.GapUnreadable, path)
	}
}

// Gap notes something that the trace cannot account for.
func (r *Recorder) Gap(kind int, subject string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gap(kind, subject)
}

func (r *Recorder) gap(kind int, subject string) {
	if len(r.gaps.items) >= maxGaps {
		kind, subject = wire.GapTooLarge, fmt.Sprint("more than ", maxGaps, " gaps")
	}
	r.gaps.add(gap{kind, subject})
}

// Record takes one call, while its thread waits.
func (r *Recorder) Record(a *Access) {
	// Reading the caller's memory needs no lock, so workers overlap here.
	a.call = a.Call()
	a.flags = a.Arg(a.call.Flags)
	path, err := a.Path(a.call.File, &a.paths[0])
	var to []byte
	if err == nil {
		to, err = a.Path(a.call.To, &a.paths[1])
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || !r.readable(a, err) {
		return
	}
	a.thread = r.enter(a.Thread)
	switch a.call.Op {
	case calls.Bind, calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg:
		r.socketCall(a)
	case calls.Signal:
		r.signal(a)
	case calls.TryLock:
		r.tryLock(a)
	case calls.Mount:
		r.gap(wire.GapMount, a.call.Name)
	case calls.Keyed, calls.Opaque:
		r.gap(wire.GapCall, a.call.Name)
	case calls.Foreign:
		r.gap(wire.GapCall, a.ForeignName())
	case calls.Open, calls.OpenHow, calls.Creat:
		r.open(a, path)
	case calls.Rename:
		r.rename(a, path, to)
	case calls.Link:
		r.link(a, path, to)
	default:
		r.simpleCall(a, path)
	}
}

// readable reports whether reading the caller's memory went well, and notes a gap if that matters.
func (r *Recorder) readable(a *Access, err error) bool {
	if calls.Hidden(err) {
		r.gap(wire.GapUnreadable, "the memory of "+procfs.Program(int(a.Thread)))
	}
	return err == nil
}
