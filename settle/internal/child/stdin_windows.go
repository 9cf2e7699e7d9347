package child

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/fsclock/fsclock/settle/internal/tty"
)

// isNull counts every character device: Windows has no call that tells NUL from a serial port.
func isNull(os.FileInfo) bool { return true }

// peekInterval is for polling, since nothing waits on a pipe without reading it.
const peekInterval = 5 * time.Millisecond

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// peek copies the start of what waits in a pipe, and leaves it there.
func peek(pipe *os.File, buffer []byte) (copied, waiting int, err error) {
	var counts [2]uint32
	if ok, _, err := peekNamedPipe.Call(pipe.Fd(), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)),
		uintptr(unsafe.Pointer(&counts[0])), uintptr(unsafe.Pointer(&counts[1])), 0); ok == 0 {
		return 0, 0, err
	}
	return int(counts[0]), int(counts[1]), nil
}

// AwaitPipe waits for a pipe to be Drained or Waiting. After the limit it is Silent.
func AwaitPipe(file *os.File, limit time.Duration) StdinKind {
	for deadline := time.Now().Add(limit); ; time.Sleep(peekInterval) {
		switch _, waiting, err := peek(file, nil); {
		case err == windows.ERROR_BROKEN_PIPE:
			return Drained
		case err != nil: // as for a socket
			return Input
		case waiting > 0:
			return Waiting
		case !time.Now().Before(deadline):
			return Silent
		}
	}
}

// AreOnePlace reports whether two outputs lead to one file, pipe or console. The null device is no place.
func AreOnePlace(stdout, stderr *os.File) bool {
	one, oneErr := stdout.Stat()
	two, twoErr := stderr.Stat()
	switch {
	case oneErr != nil || twoErr != nil:
		return false
	case one.Mode()&os.ModeCharDevice != 0:
		return tty.Is(stdout) && tty.Is(stderr)
	case one.Mode().IsRegular():
		return os.SameFile(one, two)
	}
	// Pipes have no identity but their handles.
	compare := windows.NewLazySystemDLL("kernelbase.dll").NewProc("CompareObjectHandles")
	if compare.Find() != nil {
		return false
	}
	same, _, _ := compare.Call(stdout.Fd(), stderr.Fd())
	return same != 0
}
