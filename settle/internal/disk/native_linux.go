package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Native returns this operating system's back end.
func Native() FS { return linuxFS{} }

type linuxFS struct{ posixFS }

const searchFlags = unix.O_PATH

// cName holds a NUL-terminated name on the stack, which saves an allocation a call.
type cName [256]byte

// set reports whether name fits and is valid.
func (c *cName) set(name string) bool {
	return len(name) < len(c) && bytes.IndexByte(c[:copy(c[:], name)], 0) < 0
}

func openat(dir int, name string, flags int, perm uint32) (int, error) {
	var c cName
	if !c.set(name) {
		return unix.Openat(dir, name, flags, perm)
	}
	fd, _, errno := syscall.Syscall6(unix.SYS_OPENAT, uintptr(dir), uintptr(unsafe.Pointer(&c)), uintptr(flags|unix.O_LARGEFILE), uintptr(perm), 0, 0)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

var listBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (d posixDir) List(visit func(name string, typ fs.FileMode)) error {
	fd, err := d.open(".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	buf := listBuffers.Get().(*[32 << 10]byte)
	defer listBuffers.Put(buf)
	for {
		n, err := retry(func() (int, error) { return unix.Getdents(fd, buf[:]) })
		if err != nil || n == 0 {
			return err
		}
		if err := d.visitDirents(buf[:n], visit); err != nil {
			return err
		}
	}
}

func (d posixDir) visitDirents(dirents []byte, visit func(name string, typ fs.FileMode)) error {
	const lengthAt, typeAt, nameAt = 16, 18, 19 // struct linux_dirent64
	for len(dirents) > 0 {
		dirent := dirents[:binary.NativeEndian.Uint16(dirents[lengthAt:])]
		dirents = dirents[len(dirent):]
		name := unsafe.String(&dirent[nameAt], bytes.IndexByte(dirent[nameAt:], 0))
		if name == "." || name == ".." {
			continue
		}
		typ := fileTypes[dirent[typeAt]&15]
		if dirent[typeAt] == unix.DT_UNKNOWN {
			stat, err := d.Lstat(name)
			if IsAbsent(err) {
				continue
			}
			if err != nil {
				return err
			}
			typ = stat.Mode.Type()
		}
		visit(name, typ)
	}
	return nil
}

func (d posixDir) CreateUnnamed() (File, error) {
	fd, err := d.open(".", unix.O_RDWR|unix.O_TMPFILE)
	if errors.Is(err, unix.EISDIR) { // a kernel that predates O_TMPFILE
		err = errors.ErrUnsupported
	}
	return asFile(fd, err)
}

func (f posixFile) Sync() error {
	return retryErr(func() error { return unix.Fsync(int(f)) })
}

// Writers takes a read lease, which the kernel refuses while the file is open or
// mapped for writing, and gives it back at once. A writer that comes in between
// raises SIGIO, which Go ignores.
func (f posixFile) Writers() Writers {
	switch f.setLease(unix.F_RDLCK) {
	case 0:
		f.setLease(unix.F_UNLCK)
		return WritersNone
	case unix.EAGAIN:
		return WritersPresent
	}
	return WritersUnknown
}

func (f posixFile) setLease(lease uintptr) unix.Errno {
	_, _, errno := syscall.RawSyscall(unix.SYS_FCNTL, uintptr(f), unix.F_SETLEASE, lease)
	return errno
}

// StatDirect says false where statx is refused, since DAX then cannot be told.
func (f posixFile) StatDirect() (stat Stat, direct bool, err error) {
	var raw unix.Statx_t
	var emptyPath byte
	if _, _, errno := syscall.RawSyscall6(unix.SYS_STATX, uintptr(f), uintptr(unsafe.Pointer(&emptyPath)),
		unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS, uintptr(unsafe.Pointer(&raw)), 0); errno != 0 {
		stat, err = f.Stat()
		return stat, false, err
	}
	return Stat{
		Size:   int64(raw.Size),
		Mtime:  Time{raw.Mtime.Sec, int32(raw.Mtime.Nsec)},
		Ctime:  Time{raw.Ctime.Sec, int32(raw.Ctime.Nsec)},
		Mode:   modeOf(uint32(raw.Mode)),
		Owner:  raw.Uid,
		Device: unix.Mkdev(raw.Dev_major, raw.Dev_minor),
		Inode:  raw.Ino,
	}, raw.Attributes&unix.STATX_ATTR_DAX != 0, nil
}

// sequence is zero: Linux shows programs no change counter.
func sequence(int, string, *Stat) uint64 { return 0 }

func (f posixFile) Touch(mtime time.Time) error {
	spec, err := unix.TimeToTimespec(mtime)
	if err != nil {
		return err
	}
	// With no path, utimensat acts on the descriptor. x/sys has no such form.
	times := [2]unix.Timespec{spec, spec}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(f), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (linuxFS) Clock() Clock {
	// The coarse clock is read first, so that it is never ahead of Now.
	clock := Clock{Floor: time.Unix(0, clockNanos(unix.CLOCK_REALTIME_COARSE))}
	for range 10 {
		before := time.Now()
		clock.Now = time.Now().Round(0)
		if uptime := clockNanos(unix.CLOCK_BOOTTIME); time.Since(before) < 100*time.Microsecond {
			clock.Boot, clock.Origin = bootID(), clock.Now.Add(-time.Duration(uptime))
			break
		}
	}
	return clock
}

func clockNanos(id int32) int64 {
	var spec unix.Timespec
	// Both clocks are older than any kernel that Go supports.
	syscall.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&spec)), 0)
	return spec.Nano()
}

var bootID = sync.OnceValue(func() uint64 {
	if id := readProcLine("/proc/sys/kernel/random/boot_id"); id != "" {
		return Fingerprint(id)
	}
	return 0
})

// DirtyFor allows a page its expiry, then two rounds of the flusher: one to
// notice it and one to finish.
func (linuxFS) DirtyFor() time.Duration {
	const centisecond, never = 10 * time.Millisecond, 100 * 365 * 24 * time.Hour
	expire, expireErr := strconv.ParseUint(readProcLine("/proc/sys/vm/dirty_expire_centisecs"), 10, 32)
	round, roundErr := strconv.ParseUint(readProcLine("/proc/sys/vm/dirty_writeback_centisecs"), 10, 32)
	if expireErr != nil || roundErr != nil || round == 0 {
		return never
	}
	return time.Duration(expire+2*round) * centisecond
}

// readProcLine returns a short kernel setting, or "". It avoids package os,
// whose first open starts the network poller.
func readProcLine(path string) string {
	file, err := posixDir(unix.AT_FDCWD).Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var line [64]byte
	n, _ := file.Read(line[:])
	return string(bytes.TrimSpace(line[:n]))
}
