//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/interpreter"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// A program is a file that was executed, and the last name in the path that led to it.
type program struct{ path, name string }

// exec notes a program and its interpreters, which the kernel opens unseen.
func (r *Recorder) exec(a *Access, n *node, called []byte) {
	const maxDepth = 7 // the kernel gives up sooner
	for range maxDepth {
		now, _ := n.lstat()
		if n.kind != unix.S_IFREG || now.mode&0o111 == 0 {
			r.look(n, wire.Checked)
			return
		}
		r.look(n, wire.Executed)
		if len(called) == 0 {
			called = []byte(n.path())
		}
		r.programs.add(program{n.path(), string(called[bytes.LastIndexByte(called, '/')+1:])})
		if !n.inspected {
			r.inspect(a, n)
		}
		if n.interpreter == "" {
			return
		}
		called = []byte(n.interpreter)
		if n = r.walkFrom(a, unix.AT_FDCWD, called, following); n == nil {
			return
		}
	}
}

func (r *Recorder) inspect(a *Access, n *node) {
	var stat unix.Stat_t
	_ = unix.Lstat(n.path(), &stat)
	_, noCapabilities := unix.Lgetxattr(n.path(), "security.capability", nil)
	setUser := stat.Mode&unix.S_ISUID != 0
	setGroup := stat.Mode&(unix.S_ISGID|unix.S_IXGRP) == unix.S_ISGID|unix.S_IXGRP
	privileged := setUser || setGroup || noCapabilities == nil
	if privileged && r.privilegeDropped {
		user, group := effectiveID(a, "Uid"), effectiveID(a, "Gid")
		if setUser && stat.Uid != user || setGroup && stat.Gid != group || noCapabilities == nil && user != 0 {
			r.gap(wire.GapPrivileged, n.path())
		}
	}
	// A file that the run writes may be open still, and the next caller may be another user.
	n.inspected = n.order == 0 && !privileged

	file, err := openFile(n)
	if err != nil {
		r.gap(wire.GapUnreadable, n.path())
		return
	}
	defer file.Close()
	n.interpreter = interpreter.Of(file)
}

func effectiveID(a *Access, key string) uint32 {
	if ids := procfs.Field(int(a.Thread), "status", key); len(ids) > 1 {
		if id, err := strconv.ParseUint(ids[1], 10, 32); err == nil {
			return uint32(id)
		}
	}
	return ^uint32(0)
}
