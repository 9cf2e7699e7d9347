//go:build linux && (amd64 || arm64)

package calls

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// A Touch is a call that looks at a file through a descriptor, or lets go of it.
type Touch struct {
	number uint32
	Kind   int
	File   Arg
	To     Arg // the descriptor to which it copies, if any
}

// touches are trapped only in a run that pauses, and then for every descriptor:
// the filter cannot tell which file a number stands for.
var touches = [...]Touch{
	{unix.SYS_READ, wire.CallRead, 1, 0}, {unix.SYS_READV, wire.CallRead, 1, 0}, {unix.SYS_PREAD64, wire.CallRead, 1, 0},
	{unix.SYS_PREADV, wire.CallRead, 1, 0}, {unix.SYS_PREADV2, wire.CallRead, 1, 0},
	{unix.SYS_SENDFILE, wire.CallRead, 2, 1}, {unix.SYS_SPLICE, wire.CallRead, 1, 3}, {unix.SYS_COPY_FILE_RANGE, wire.CallRead, 1, 3},
	{unix.SYS_IOCTL, wire.CallRead, 3, 1}, // FICLONE only
	{unix.SYS_MMAP, wire.CallMap, 5, 0}, {unix.SYS_FSTAT, wire.CallFstat, 1, 0}, {unix.SYS_CLOSE, wire.CallClose, 1, 0},
}

// touching traps the touches, and the stats that stand for fstat. It leaves the call's number loaded for any other.
func touching() program {
	allow, trap := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_USER_NOTIF)
	p := append(when(unix.SYS_NEWFSTATAT, trap), when(unix.SYS_STATX, trap)...)
	for _, touch := range touches {
		body := program{trap}
		switch touch.number {
		case unix.SYS_IOCTL:
			body = program{low(2), jump(unix.BPF_JEQ, unix.FICLONE, 1, 0), allow, trap}
		case unix.SYS_MMAP:
			body = program{low(4), jump(unix.BPF_JSET, unix.MAP_ANONYMOUS, 0, 1), allow, trap}
		case unix.SYS_CLOSE:
			body = program{low(6), jump(unix.BPF_JEQ, Mark, 0, 1), allow, trap}
		}
		p = append(p, when(touch.number, body...)...)
	}
	return p
}

// Touch describes the call if it is one, and is nil otherwise.
func (n *Notification) Touch() *Touch {
	if n.Number == unix.SYS_IOCTL && uint32(n.Arg(2)) != unix.FICLONE {
		return nil
	}
	for i := range touches {
		if int32(touches[i].number) == n.Number {
			return &touches[i]
		}
	}
	return nil
}

// Descriptor returns an argument that is one.
func (n *Notification) Descriptor(a Arg) int { return int(int32(n.Arg(a))) }

// Flags returns the call's flags, wherever it keeps them.
func (n *Notification) Flags(call *Call) uint64 {
	var how [8]byte
	if call.Op == OpenHow && n.Peek(n.Args[2], how[:]) == nil {
		return binary.LittleEndian.Uint64(how[:])
	}
	return n.Arg(call.Flags)
}

// NewMode returns the permissions that an open would give a new file.
func (n *Notification) NewMode(call *Call) uint32 {
	mode := n.Arg(max(call.Flags, call.File.Path) + 1)
	if how := make([]byte, 16); call.Op == OpenHow && n.Peek(n.Args[2], how) == nil {
		mode = binary.LittleEndian.Uint64(how[8:])
	}
	umask, _ := strconv.ParseUint(strings.Join(procfs.Field(int(n.Thread), "status", "Umask"), ""), 8, 32)
	return uint32(mode&^umask) & 0o777
}

// Find opens with O_PATH what the calling thread means by an operand's path, which is not empty.
func (n *Notification) Find(o Operand, path []byte, follow bool) (fd int, err error) {
	start := unix.AT_FDCWD
	if path[0] != '/' {
		link := procfs.Path(int(n.Thread), "cwd")
		if dir := n.Dir(o); dir != unix.AT_FDCWD {
			link = procfs.Descriptor(int(n.Thread), dir)
		}
		if start, err = unix.Open(link, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return 0, err
		}
		defer unix.Close(start)
	}
	// A link such as /dev/stdin would lead to the tracer's own descriptors, and to a file that is open already.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(start, string(path), &how)
}

// Subject tells what kind of look at a file a call is, and that file's path as /proc has it.
// The path is empty for any other call. It stats nothing, as that would change how the file is next stamped.
func (n *Notification) Subject() (kind int, path string) {
	held := func(pid, fd int) string {
		path, _ := os.Readlink(procfs.Descriptor(pid, fd))
		return path
	}
	if touch := n.Touch(); touch != nil && n.Native() {
		return touch.Kind, held(int(n.Thread), n.Descriptor(touch.File))
	}
	call := n.Call()
	var noFollow uint64
	switch call.Op {
	case Open, OpenHow, Creat:
		kind, noFollow = wire.CallOpen, unix.O_NOFOLLOW
	case Stat:
		kind, noFollow = wire.CallStat, unix.AT_SYMLINK_NOFOLLOW
	default:
		return 0, ""
	}
	var buffer [unix.PathMax]byte
	name, err := n.Path(call.File, &buffer)
	switch {
	case err != nil || len(name) == 0 && call.Op != Stat:
		return 0, ""
	case len(name) == 0:
		return wire.CallFstat, held(int(n.Thread), n.Dir(call.File))
	}
	fd, err := n.Find(call.File, name, !call.NoFollow && n.Flags(call)&noFollow == 0)
	if err != nil {
		return 0, ""
	}
	defer unix.Close(fd)
	return kind, held(os.Getpid(), fd)
}
