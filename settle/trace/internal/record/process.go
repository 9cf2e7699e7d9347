//go:build linux && (amd64 || arm64)

package record

import (
	"cmp"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/others"
	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

func (r *Recorder) isOfRun(pid int) bool {
	return r.byID[int32(pid)] != nil || procfs.Descends(pid, os.Getpid())
}

// signal takes a call that reaches a process by its number. A group is known by its leader.
func (r *Recorder) signal(a *Access) {
	target := int(int32(a.Args[0]))
	pid := max(target, -target)
	if pid == 0 || pid == os.Getpid() || r.isOfRun(pid) || unix.Kill(target, 0) == unix.ESRCH {
		return
	}
	if group, _ := unix.Getpgid(pid); target < 0 && group < 0 { // its leader has ended, as a pipeline's first command does
		return
	}
	r.gap(wire.GapProcess, cmp.Or(procfs.Program(pid), "process "+strconv.Itoa(pid)))
}

// tryLock takes a flock that does not wait, and whose failure the command may pass off as success.
func (r *Recorder) tryLock(a *Access) {
	if fd := a.Descriptor(1); others.HoldLock(int(a.Thread), fd, int(a.flags)) {
		r.gap(wire.GapLock, string(r.pathOf(a, fd)))
	}
}
