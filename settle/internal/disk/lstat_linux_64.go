//go:build linux && (amd64 || arm64)

package disk

import (
	"io/fs"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// lstatat goes round unix.Fstatat, which allocates the name and tells the
// scheduler. That saves about 15% of a warm check.
func lstatat(dir int, name string, stat *unix.Stat_t) error {
	var c cName
	if !c.set(name) {
		return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if errno := rawLstatat(dir, &c, stat); errno != 0 {
		return errno
	}
	return nil
}

func fstat(fd int, stat *unix.Stat_t) error {
	if _, _, errno := syscall.RawSyscall(unix.SYS_FSTAT, uintptr(fd), uintptr(unsafe.Pointer(stat)), 0); errno != 0 {
		return errno
	}
	return nil
}

func rawLstatat(dir int, name *cName, stat *unix.Stat_t) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_NEWFSTATAT, uintptr(dir), uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(stat)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	return errno
}

// lstatAll keeps the calls in one shallow loop. Every return after a system call
// is mispredicted, so a deep stack of callers cost a tenth of a warm check.
func (d posixDir) lstatAll(names []string, stats []Stat) {
	var c cName
	var raw unix.Stat_t
	for i, name := range names {
		if len(name) < len(c) {
			c[copy(c[:], name)&(len(c)-1)] = 0
			if rawLstatat(int(d), &c, &raw) == 0 {
				stats[i].fill(&raw)
				continue
			}
		}
		stats[i] = Stat{Mode: fs.ModeIrregular}
	}
}
