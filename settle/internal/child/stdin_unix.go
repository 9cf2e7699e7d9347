//go:build unix

package child

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func isNull(info os.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

// AwaitPipe waits for a pipe to be Drained or Waiting. After the limit it is Silent.
func AwaitPipe(file *os.File, limit time.Duration) StdinKind {
	descriptor := int(file.Fd())
	polled := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}
	for deadline := time.Now().Add(limit); ; {
		if _, err := unix.Poll(polled, int(max(0, time.Until(deadline).Milliseconds()))); err != unix.EINTR {
			break
		}
	}
	if polled[0].Revents == 0 {
		return Silent
	}
	// Node.js and ksh make a socket for a pipe.
	count, _, err := unix.Recvfrom(descriptor, make([]byte, 1), unix.MSG_PEEK)
	switch {
	case err != unix.ENOTSOCK:
	case runtime.GOOS == "linux":
		count, err = int(polled[0].Revents&^unix.POLLHUP), nil
	default: // the BSDs call the end of a pipe readable, so ask how many bytes wait
		const fionread = 0x4004667f
		count, err = unix.IoctlGetInt(descriptor, fionread)
	}
	if err == nil && count == 0 {
		return Drained
	}
	return Waiting
}

// AreOnePlace reports whether two outputs lead to one file, pipe or terminal. The null device is no place.
func AreOnePlace(stdout, stderr *os.File) bool {
	one, oneErr := stdout.Stat()
	two, twoErr := stderr.Stat()
	return oneErr == nil && twoErr == nil && os.SameFile(one, two) && (one.Mode()&os.ModeCharDevice == 0 || !isNull(one))
}
