//go:build linux && (amd64 || arm64)

package record

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// simpleCall takes a call that does one thing to one file.
func (r *Recorder) simpleCall(a *Access, path []byte) {
	op := a.call.Op
	var how walking
	switch op {
	case calls.Make, calls.Remove:
		how = writing | entryOnly
	case calls.Truncate, calls.SetMode, calls.SetAttr, calls.SetTimes:
		how = writing
	case calls.List:
		how = opening
	case calls.Stat:
		if len(path) == 0 && a.Dir(a.call.File) != unix.AT_FDCWD {
			return // an fstat that the filter could not be sure of
		}
	case calls.Chdir:
		defer r.moving(a.thread)
	}
	if !a.call.NoFollow && a.flags&unix.AT_SYMLINK_NOFOLLOW == 0 {
		how |= following
	}
	n := r.resolve(a, a.call.File, path, how)
	if n == nil {
		if op == calls.Exec && a.unnamed {
			r.gap(wire.GapUnreadable, "a program that has no path")
		}
		return
	}
	switch {
	case op == calls.Make:
		r.create(a, n)
	case n.kind == 0:
		r.look(n, wire.Absent)
	case op == calls.Stat:
		r.look(n, wire.Statted)
	case op == calls.Readlink && n.kind == unix.S_IFLNK:
		r.look(n, wire.Followed)
	case op == calls.Exec:
		r.exec(a, n, path)
	case op == calls.List:
		r.list(n)
	case op == calls.Remove:
		r.look(n, wire.Checked)
		r.list(n) // only an empty folder can be removed
		r.change(a, n, wire.Removed)
	case op == calls.Truncate:
		r.change(a, n, wire.BuiltOn)
	case op == calls.SetMode:
		r.change(a, n, wire.BuiltOn|wire.ModeSet)
	case op == calls.SetAttr:
		r.change(a, n, wire.BuiltOn|wire.AttrSet)
	case op == calls.SetTimes:
		r.change(a, n, wire.BuiltOn|wire.TimesSet)
	default:
		r.look(n, wire.Checked)
	}
}

func (r *Recorder) open(a *Access, path []byte) {
	switch a.call.Op {
	case calls.Creat:
		a.flags = unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	case calls.OpenHow:
		var how [unix.SizeofOpenHow]byte
		if !r.readable(a, a.Peek(a.Args[2], how[:])) {
			return
		}
		if binary.LittleEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
			r.gap(wire.GapMount, "openat2 with RESOLVE_IN_ROOT")
			return
		}
		a.flags = binary.LittleEndian.Uint64(how[:])
	}
	flags := a.flags
	if flags&unix.O_PATH != 0 {
		flags &= unix.O_PATH | unix.O_NOFOLLOW
	}
	creates, truncates := flags&unix.O_CREAT != 0, flags&unix.O_TRUNC != 0
	exclusive := creates && flags&unix.O_EXCL != 0
	writable := flags&unix.O_ACCMODE != unix.O_RDONLY || truncates

	var how walking
	if flags&unix.O_NOFOLLOW == 0 && !exclusive {
		how |= following
	}
	if writable || creates {
		how |= writing
	}
	if flags&(unix.O_PATH|unix.O_DIRECTORY) == 0 {
		how |= opening
	}
	n := r.resolve(a, a.call.File, path, how)
	switch {
	case n == nil:
	case flags&unix.O_PATH != 0 && n.kind != unix.S_IFDIR:
		r.look(n, wire.Statted) // fstat, which is not trapped, is about all that can follow
	case how&opening == 0 || n.kind == unix.S_IFDIR || n.kind == unix.S_IFLNK:
		r.look(n, wire.Checked)
	case exclusive || n.kind == 0 && creates && !truncates:
		if r.create(a, n); n.made() && flags&(unix.O_APPEND|unix.O_ACCMODE) == unix.O_APPEND|unix.O_WRONLY {
			n.use |= wire.Appended
		}
	case n.kind == 0 && !creates:
		r.look(n, wire.Absent)
	case n.kind != 0 && n.kind != unix.S_IFREG:
		r.look(n, wire.Checked)
		if !n.made() {
			r.gap(wire.GapSpecial, n.path())
		}
	case truncates:
		if !creates || n.kind != 0 && a.NewMode(a.call) != n.before.mode&0o777 { // a new file would have other permissions
			r.look(n, wire.Checked)
		}
		r.change(a, n, wire.Overwritten)
	case flags&unix.O_APPEND != 0 && flags&unix.O_ACCMODE == unix.O_WRONLY:
		r.change(a, n, wire.BuiltOn|wire.Appended)
	case writable:
		if flags&unix.O_ACCMODE == unix.O_RDWR {
			r.look(n, wire.Read)
		}
		r.change(a, n, wire.BuiltOn)
	default:
		r.look(n, wire.Read)
	}
}

// create takes a call that fails if anything is there.
func (r *Recorder) create(a *Access, n *node) {
	r.look(n, wire.Checked)
	if n.kind == 0 {
		r.change(a, n, wire.Created)
	}
}

func (r *Recorder) link(a *Access, path, to []byte) {
	var how walking
	if a.flags&unix.AT_SYMLINK_FOLLOW != 0 {
		how = following
	}
	from := r.resolve(a, a.call.File, path, how)
	if from == nil && !a.unnamed { // a file from O_TMPFILE gets its first name this way
		return
	}
	if from != nil {
		switch from.kind {
		case unix.S_IFREG:
			r.look(from, wire.Read)
		case unix.S_IFLNK:
			r.look(from, wire.Followed)
		default:
			r.look(from, wire.Checked)
		}
		now, _ := from.lstat()
		if now.mode == 0 {
			return
		}
		if from.kind == unix.S_IFDIR { // the call fails, and the new name decides how
			if n := r.resolve(a, a.call.To, to, writing|entryOnly); n != nil {
				r.look(n, wire.Checked)
			}
			return
		}
		r.relink(now)
	}
	if n := r.resolve(a, a.call.To, to, writing|entryOnly); n != nil {
		r.create(a, n)
	}
}

func (r *Recorder) rename(a *Access, path, toPath []byte) {
	from := r.resolve(a, a.call.File, path, writing|entryOnly)
	if from == nil {
		return
	}
	r.look(from, wire.Checked)
	to := r.resolve(a, a.call.To, toPath, writing|entryOnly)
	if to == nil || from.kind == 0 {
		return
	}
	exchange := a.flags&unix.RENAME_EXCHANGE != 0
	folders := from.kind == unix.S_IFDIR || to.kind == unix.S_IFDIR
	if folders || a.flags != 0 || to.within(from) {
		r.look(to, wire.Checked)
	}
	switch { // the cases in which the call fails, or does nothing
	case to.within(from), from.within(to):
		return
	case exchange && to.kind == 0, a.flags&unix.RENAME_NOREPLACE != 0 && to.kind != 0:
		return
	case !exchange && folders && to.kind != 0 && (to.kind != from.kind || !r.empty(to)):
		return
	}
	if folders {
		r.moving(a.thread) // the path of a working directory may change
	}
	var moves []move
	r.planMove(from, to, &moves)
	if exchange {
		r.planMove(to, from, &moves)
	}
	for _, m := range moves {
		r.change(a, m.from, wire.BuiltOn|wire.Removed|wire.Renamed)
	}
	for _, m := range moves {
		r.change(a, m.to, wire.Overwritten|wire.Renamed|m.from.use&wire.AttrSet)
	}
}

type move struct{ from, to *node }

// planMove pairs all that lies at and below from with its new path.
func (r *Recorder) planMove(from, to *node, moves *[]move) {
	*moves = append(*moves, move{from, to})
	if from.kind != unix.S_IFDIR {
		return
	}
	r.list(from)
	entries, err := readFolder(from)
	if err != nil {
		r.gap(wire.GapUnreadable, from.path())
	}
	for _, e := range entries {
		name := []byte(e.name)
		source, _ := r.child(from, name, true)
		target, _ := r.child(to, name, true)
		if source != nil && target != nil {
			r.planMove(source, target, moves)
		} else if !r.stopped {
			r.gap(wire.GapUnreadable, from.path())
		}
	}
}
