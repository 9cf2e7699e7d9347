//go:build unix

package outputs

import (
	"os"

	"golang.org/x/sys/unix"
)

type lockMode int

const (
	shared    lockMode = unix.LOCK_SH
	exclusive lockMode = unix.LOCK_EX
)

// tryLock fails only if someone else holds the lock: a mount may have no locks at all.
func tryLock(file *os.File, mode lockMode) bool {
	return unix.Flock(int(file.Fd()), int(mode)|unix.LOCK_NB) != unix.EWOULDBLOCK
}

func unlock(file *os.File) { unix.Flock(int(file.Fd()), unix.LOCK_UN) }

func wasRemoved(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(file.Name())
	return err != nil || !os.SameFile(opened, named)
}

func closeAndRemoveIfIdle(file *os.File) {
	if tryLock(file, exclusive) && !wasRemoved(file) {
		os.Remove(file.Name())
	}
	file.Close()
}
