package outputs

import (
	"os"

	"golang.org/x/sys/windows"
)

type lockMode uint32

const (
	shared    lockMode = 0
	exclusive lockMode = windows.LOCKFILE_EXCLUSIVE_LOCK
)

// lockedByte lies far past the end, since Windows forbids writes to a locked range.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1} }

// tryLock fails only if someone else holds the lock: a mount may have no locks at all.
func tryLock(file *os.File, mode lockMode) bool {
	flags := uint32(mode) | windows.LOCKFILE_FAIL_IMMEDIATELY
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte()) != windows.ERROR_LOCK_VIOLATION
}

func unlock(file *os.File) { windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte()) }

// wasRemoved is never true: Windows refuses to remove a file that os.OpenFile holds.
func wasRemoved(*os.File) bool { return false }

func closeAndRemoveIfIdle(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}
