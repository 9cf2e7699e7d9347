//go:build linux && (amd64 || arm64)

package record

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/calls"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// pretend returns a call that this process might make, whose second argument points to data.
func pretend(t *testing.T, number int32, first int, data string) *Access {
	memory := new([unix.PathMax]byte)
	copy(memory[:], data)
	var pinner runtime.Pinner
	pinner.Pin(memory)
	t.Cleanup(pinner.Unpin)
	a := &Access{Notification: calls.Notification{
		Thread: int32(os.Getpid()), Number: number, Arch: unix.AUDIT_ARCH_X86_64,
		Args: [6]uint64{uint64(first), uint64(uintptr(unsafe.Pointer(memory)))},
	}}
	if runtime.GOARCH == "arm64" {
		a.Arch = unix.AUDIT_ARCH_AARCH64
	}
	if err := a.Peek(a.Args[1], make([]byte, 1)); err != nil {
		t.Skip(err)
	}
	return a
}

func TestKnownPathsCostNoAllocation(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Symlink("absent", "link"); err != nil {
		t.Skip(err)
	}
	dir, _ := os.Open(".")
	defer dir.Close()
	r := New(100, false)
	for _, a := range []*Access{
		pretend(t, unix.SYS_OPENAT, unix.AT_FDCWD, "/bin/sh"),
		pretend(t, unix.SYS_NEWFSTATAT, unix.AT_FDCWD, "link"),
		pretend(t, unix.SYS_FACCESSAT, int(dir.Fd()), "../x/y"),
	} {
		known := len(r.nodes)
		if allocations := testing.AllocsPerRun(100, func() { r.Record(a) }); allocations != 0 || len(r.nodes) == known {
			t.Errorf("%s: %v allocations, %d paths", a.call.Name, allocations, len(r.nodes)-known)
		}
	}
}

// A new process with an old ID makes no call that says where it is.
func TestWorkingDirectoryExpires(t *testing.T) {
	r, a := New(100, false), pretend(t, unix.SYS_FACCESSAT, unix.AT_FDCWD, "x")
	r.Record(a)
	t.Chdir("/")
	a.thread.cwdRead = a.thread.cwdRead.Add(-time.Second)
	if r.Record(a); r.root.children["x"] == nil {
		t.Error("the old working directory was used")
	}
}

func TestNameServiceIsNoGap(t *testing.T) {
	const port53, port80, host = "\x02\x00\x00\x35", "\x02\x00\x00\x50", "\xc0\x00\x02\x01"
	r := New(100, false)
	for _, port := range []string{port53, port80} {
		a := pretend(t, unix.SYS_CONNECT, 0, port+host) // only described, never made
		a.Args[2] = unix.SizeofSockaddrInet4
		r.Record(a)
	}
	if want := []gap{{wire.GapNetwork, "192.0.2.1:80"}}; !slices.Equal(r.gaps.items, want) {
		t.Errorf("gaps %v, want %v", r.gaps.items, want)
	}
}

func TestNoExecIsAGap(t *testing.T) {
	r := New(100, false)
	r.Record(pretend(t, unix.SYS_OPENAT, unix.AT_FDCWD, "/bin/sh"))
	if r.Finish(new(wire.Writer)); len(r.gaps.items) != 1 || r.gaps.items[0].kind != wire.GapNoExec {
		t.Errorf("gaps %v", r.gaps.items)
	}
}
