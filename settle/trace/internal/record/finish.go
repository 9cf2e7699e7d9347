//go:build linux && (amd64 || arm64)

package record

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// Finish looks at every path again, writes the report, and stops recording.
func (r *Recorder) Finish(w *wire.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.flushFeed()
	r.lookAgain()
	w.Int(int64(len(r.nodes)))
	r.finish(w, r.root, true)
	w.End()
	r.root, r.nodes, r.byID = nil, nil, nil // the tracer may serve survivors for a long time

	for _, p := range r.programs.items {
		w.Next()
		w.Text(p.path)
		w.Text(p.name)
	}
	w.End()
	if len(r.programs.items) == 0 {
		r.gap(wire.GapNoExec, "execve")
	}
	for _, g := range r.gaps.items {
		w.Next()
		w.Int(int64(g.kind))
		w.Text(g.subject)
	}
	w.End()
}

// lookAgain takes the last stats on every core, since the command has left them all idle.
func (r *Recorder) lookAgain() {
	const share = 256
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.NumCPU(), 1+len(r.nodes)/share) {
		workers.Go(func() {
			for from := int(next.Add(share)) - share; from < len(r.nodes); from = int(next.Add(share)) - share {
				for _, n := range r.nodes[from:min(from+share, len(r.nodes))] {
					now, err := n.lstat()
					n.same = err == nil && now == n.before
				}
			}
		})
	}
	workers.Wait()
}

// finish reports a node and all below it. It is reachable if its parents are all still folders.
func (r *Recorder) finish(w *wire.Writer, n *node, reachable bool) {
	after := n.before
	if !n.special {
		var err error
		if !reachable {
			after = state{}
		} else if !n.same {
			after, err = n.lstat()
		}
		if err != nil {
			r.gap(wire.GapUnreadable, n.path())
		}
		r.findStrays(n, &after)
		r.judge(n, &after)
	}
	children := slices.AppendSeq(make([]*node, 0, len(n.children)), maps.Values(n.children))
	slices.SortFunc(children, func(a, b *node) int { return strings.Compare(a.cpath, b.cpath) })
	attempted := func(child *node) bool { return child.order != 0 }
	if n.use&wire.Searched != 0 && slices.ContainsFunc(children, attempted) && !writable(n) {
		n.use |= wire.Checked // its mode is why the attempt failed
	}
	if !n.special && (n.use != 0 || n.changed) {
		writeNode(w, n, &after)
	}
	for _, child := range children {
		r.finish(w, child, after.kind() == unix.S_IFDIR)
	}
}

func writable(folder *node) bool {
	err := unix.Access(folder.path(), unix.W_OK)
	return err != unix.EACCES && err != unix.EROFS && err != unix.EPERM
}

// judge compares what the calls set out to do with what is there.
func (r *Recorder) judge(n *node, after *state) {
	existed, exists := n.before.mode != 0, after.mode != 0
	switch {
	case n.order == 0:
		n.changed = n.changed || !r.same(&n.before, after)
	case n.before.kind() == unix.S_IFDIR && n.before.identity == after.identity && !n.made():
		n.use = n.use&^(wire.Removed|wire.Renamed|wire.Overwritten) | n.later // it was not empty
		n.later = 0
	case existed && r.untouched(n, after):
		if n.use&wire.BuiltOn != 0 {
			n.use |= wire.Read
		}
		n.use, n.later = n.use&wire.Inputs&^wire.BuiltOn|wire.Checked|n.later&^wire.Absent, 0
	case !existed && !exists && n.use&wire.Removed == 0 && !writable(n.parent):
		n.use, n.later = wire.Absent, 0
	case exists == n.gone && after.kind() != unix.S_IFDIR:
		n.changed = true
	}
	if n.use&wire.AttrSet != 0 && (n.made() || n.before.identity != after.identity) && !hasAttributes(n) {
		n.use &^= wire.AttrSet // cp -p and sed -i set what a new file has anyway
	}
	if n.use&(wire.Writes|wire.BuiltOn) == 0 {
		n.order = 0
	}
	if n.later&^wire.Searched != 0 {
		n.use |= wire.Revisited
	}
	if n.use&wire.BuiltOn != 0 {
		n.use |= n.later & (wire.Read | wire.Executed) // the old content is still in it
	}
	if n.parent.before.kind() != unix.S_IFDIR {
		n.use &^= wire.Inputs // what the run saw of the parent says it all
	}
}

// hasAttributes passes over the label that SELinux gives every file.
func hasAttributes(n *node) bool {
	size, _ := unix.Llistxattr(n.path(), nil)
	label, _ := unix.Lgetxattr(n.path(), "security.selinux", nil)
	return size > 0 && (label <= 0 || size > len("security.selinux\x00"))
}

// untouched reports whether every attempt to change an existing path came to nothing.
func (r *Recorder) untouched(n *node, after *state) bool {
	if n.before != *after {
		return false
	}
	if n.use&wire.BuiltOn == 0 || n.sum == "" {
		return true
	}
	sum, _ := hash(n) // on some filesystems, a write through a mapping moves no time
	return sum == n.sum
}

func writeNode(w *wire.Writer, n *node, after *state) {
	w.Next()
	w.Text(n.path())
	w.Int(int64(n.use))
	w.Bool(n.changed)
	w.Int(int64(n.order))
	w.Text(n.sum)
	writeState(w, &n.before)
	if w.Bool(n.before != *after); n.before != *after {
		writeState(w, after)
	}
	if n.listing != nil {
		for _, e := range n.listing.entries {
			w.Next()
			w.Text(e.name)
			w.Int(int64(e.kind))
		}
	}
	w.End()
}

func writeState(w *wire.Writer, s *state) {
	if w.Int(int64(s.mode)); s.mode == 0 {
		return
	}
	for _, v := range [...]int64{s.size, s.mtime, s.ctime, int64(s.device), int64(s.inode), int64(s.links), int64(s.user), int64(s.group)} {
		w.Int(v)
	}
	w.Text(s.target)
}
