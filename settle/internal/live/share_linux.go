package live

import "golang.org/x/sys/unix"

// limitFile states the limit, and is where processes agree on how to divide it.
var limitFile = "/proc/sys/fs/inotify/max_user_watches"

// claims are a Set's parts of the half that all of a user's Sets share. A part is a
// lock on one byte of limitFile, which the kernel frees however the process ends.
type claims struct {
	file int
	held [parts]bool
}

func openClaims() *claims {
	file, _ := unix.Open(limitFile, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return &claims{file: file}
}

func (c *claims) close() { unix.Close(c.file) }

// takeOne reports whether a part was free. Where locks fail, it knows only of its own.
func (c *claims) takeOne() bool {
	first := int64(unix.Geteuid()) * parts
	for part := range int64(parts) {
		if c.held[part] || c.isTaken(first+part) {
			continue
		}
		// The file can only be read, and such locks exclude no one. So lock, and then look for a rival.
		if c.lock(unix.F_RDLCK, first+part); !c.isTaken(first + part) {
			c.held[part] = true
			return true
		}
		c.lock(unix.F_UNLCK, first+part)
	}
	return false
}

func (c *claims) lock(kind int16, at int64) {
	unix.FcntlFlock(uintptr(c.file), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: at, Len: 1})
}

func (c *claims) isTaken(at int64) bool {
	probe := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	return unix.FcntlFlock(uintptr(c.file), unix.F_OFD_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}
