//go:build linux && (amd64 || arm64)

package trace

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/tracer"
)

var probed struct {
	sync.Once
	err error
}

func available() error {
	probed.Do(func() { probed.err = findObstacle() })
	return probed.err
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return unix.ByteSliceToString(name.Release[:])
}

func findObstacle() error {
	if calls.Inside() {
		return &UnavailableError{Obstacle: Nested}
	}
	if release := kernelRelease(); tooOld(release) {
		return &UnavailableError{OldKernel, errors.New("this is " + release)}
	}
	// The tracer finds a thread in /proc by its ID, so both must count processes alike.
	if self, err := os.Readlink("/proc/self"); err != nil || self != fmt.Sprint(os.Getpid()) {
		return &UnavailableError{Sandbox, errors.New("/proc does not show this process")}
	}
	if tracer.Privileged() {
		return &UnavailableError{NoTracer, errors.New("this program is setuid or has capabilities")}
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie" {
				return &UnavailableError{NoTracer, errors.New("this code is in a library")}
			}
		}
	}
	if mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err == nil && mode == 0 {
		return nil
	}
	result := make(chan unix.Errno)
	go tryListener(result)
	if errno := <-result; errno != 0 {
		return filterRefused(errno)
	}
	return nil
}

func tooOld(release string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor)
	return major < 5 || major == 5 && minor < 10
}

func filterRefused(errno unix.Errno) error {
	if errno == unix.EBUSY {
		return &UnavailableError{Obstacle: OtherListener}
	}
	return &UnavailableError{Sandbox, os.NewSyscallError("seccomp", errno)}
}

// tryListener installs a filter that traps nothing, on a thread that ends with the goroutine.
func tryListener(result chan<- unix.Errno) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() { // the main thread never ends, so keep it busy and use another
		defer runtime.UnlockOSThread()
		inner := make(chan unix.Errno)
		go tryListener(inner)
		result <- <-inner
		return
	}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	filter := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&filter)))
	if errno == 0 {
		unix.Close(int(fd))
	}
	result <- errno
}
