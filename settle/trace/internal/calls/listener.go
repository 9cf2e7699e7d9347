//go:build linux && (amd64 || arm64)

package calls

import (
	"bytes"
	"fmt"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Notification is a call that waits for its answer: struct seccomp_notif.
type Notification struct {
	ID     uint64
	Thread int32
	_      uint32
	Number int32
	Arch   uint32
	_      uint64
	Args   [6]uint64
}

// Call describes the call.
func (n *Notification) Call() *Call {
	if !n.Native() {
		return &foreign
	}
	return Lookup(int(n.Number))
}

// Native reports whether the call is of the tracer's own architecture.
func (n *Notification) Native() bool { return n.Arch == nativeArch }

// ForeignName describes a call that the table does not know.
func (n *Notification) ForeignName() string {
	const x32 = 0x40000000
	switch {
	case !n.Native():
		return fmt.Sprint("32-bit system call ", n.Number)
	case n.Number > 0 && n.Number&x32 != 0:
		return fmt.Sprint("x32 system call ", n.Number&^x32)
	}
	return fmt.Sprint("unknown system call ", n.Number)
}

// Arg returns an argument, or 0 for none.
func (n *Notification) Arg(a Arg) uint64 {
	if a == 0 {
		return 0
	}
	return n.Args[a-1]
}

// Dir returns the descriptor at which an operand's path starts, or AT_FDCWD.
func (n *Notification) Dir(o Operand) int {
	if o.Dir == 0 {
		return unix.AT_FDCWD
	}
	return int(int32(n.Arg(o.Dir)))
}

// Peek fills into from the calling thread's memory.
func (n *Notification) Peek(address uint64, into []byte) error {
	return n.copy(unix.SYS_PROCESS_VM_READV, address, into)
}

// Poke writes to the calling thread's memory.
func (n *Notification) Poke(address uint64, from []byte) error {
	return n.copy(unix.SYS_PROCESS_VM_WRITEV, address, from)
}

func (n *Notification) copy(direction uintptr, address uint64, buffer []byte) error {
	local := unix.Iovec{Base: unsafe.SliceData(buffer), Len: uint64(len(buffer))}
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(buffer)}
	copied, _, errno := unix.Syscall6(direction, uintptr(n.Thread), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	if errno != 0 {
		return errno
	}
	if int(copied) < len(buffer) {
		return unix.EFAULT
	}
	return nil
}

// Path reads an operand's path into buffer. It is empty if the descriptor itself is meant.
func (n *Notification) Path(o Operand, buffer *[unix.PathMax]byte) ([]byte, error) {
	address := n.Arg(o.Path)
	if address == 0 {
		return nil, nil
	}
	// Most paths are short, and the page after one may be unmapped.
	const usual, page = 256, 4096
	for have := 0; have < len(buffer); {
		from := address + uint64(have)
		part := buffer[have:min(len(buffer), usual+4*have, have+int(page-from%page))]
		if err := n.Peek(from, part); err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return buffer[:have+end], nil
		}
		have += len(part)
	}
	return nil, unix.ENAMETOOLONG
}

// Hidden reports whether an error from Peek or Path means that the call goes
// ahead unseen. After the others the call fails too, or its thread is dead.
func Hidden(err error) bool {
	return err != nil && err != unix.EFAULT && err != unix.ENAMETOOLONG && err != unix.ESRCH
}

// A Listener is the descriptor on which a filter's notifications arrive.
type Listener int

// WakeInPlace has a caller and its worker take turns on one core, which saves
// a third of a call's cost. Kernels before 6.6 refuse, and work without it.
func (l Listener) WakeInPlace() {
	_ = unix.IoctlSetInt(int(l), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// Receive waits for a call. Once no process has the filter it returns io.EOF,
// or on older kernels blocks for good.
func (l Listener) Receive(n *Notification) error {
	for {
		*n = Notification{}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(n)))
		switch errno {
		case 0:
			return nil
		case unix.EINTR:
		case unix.ENOENT: // a signal withdrew the call, or no one is left
			if l.poll(0)&unix.POLLHUP != 0 {
				return io.EOF
			}
		default:
			return errno
		}
	}
}

// Pending waits up to the given time for a call to receive.
func (l Listener) Pending(milliseconds int) bool { return l.poll(milliseconds)&unix.POLLIN != 0 }

func (l Listener) poll(milliseconds int) int16 {
	fds := [1]unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(fds[:], milliseconds); err != unix.EINTR {
			return fds[0].Revents
		}
	}
}

// Answer lets a call go ahead, or fails it with a non-zero errno. Any thread
// may answer, at any time, and other calls flow meanwhile.
func (l Listener) Answer(id uint64, errno unix.Errno) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: id, errno: -int32(errno)}
	if errno == 0 {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	for {
		// The only other failure is that the call has been withdrawn.
		if _, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response))); errno != unix.EINTR {
			return
		}
	}
}
