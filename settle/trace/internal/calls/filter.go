//go:build linux && (amd64 || arm64)

package calls

import "golang.org/x/sys/unix"

// Mark is a value that no program passes by chance. As the operation of a
// seccomp call, it asks whether the filter is in force. As the unused sixth
// argument of sendmsg and close, it lets the listener be handed over before anyone listens.
const Mark = 0x5e771e7a

// Inside reports whether this process is being traced.
func Inside() bool {
	_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, Mark, 0, 0)
	return errno == unix.EALREADY
}

// Faults are the signals that a thread brings on itself, and so never during a call.
const Faults uint64 = 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1) |
	1<<(unix.SIGILL-1) | 1<<(unix.SIGTRAP-1) | 1<<(unix.SIGSYS-1) | 1<<(unix.SIGABRT-1)

type program = []unix.SockFilter

// Offsets in struct seccomp_data.
const numberAt, archAt, argsAt = 0, 4, 16

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func low(a Arg) unix.SockFilter  { return load(argsAt + 8*uint32(a-1)) }
func high(a Arg) unix.SockFilter { return load(argsAt + 8*uint32(a-1) + 4) }

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// jump skips yes or no instructions, as the loaded word passes the test or not.
func jump(test uint16, k uint32, yes, no int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: uint8(yes), Jf: uint8(no)}
}

// when runs body, which must answer, if the loaded word is k.
func when(k uint32, body ...unix.SockFilter) program {
	return append(program{jump(unix.BPF_JEQ, k, 0, len(body))}, body...)
}

// Filter returns the seccomp program. It also traps the uses of the watched descriptors, and if pausing, every [Touch].
func Filter(watched []int, pausing bool) []unix.SockFilter {
	allow, trap := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_USER_NOTIF)
	fail := func(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
	trapUnlessNull := func(a Arg) program {
		return program{low(a), jump(unix.BPF_JEQ, 0, 0, 3), high(a), jump(unix.BPF_JEQ, 0, 0, 1), allow, trap}
	}

	// One 32-bit call spoils the trace, so spare the frequent ones that name no file, and above all the
	// returns from a handler, which cannot be restarted. These numbers are the same on x86 and Arm.
	const read, write, closeFD, getpid, brk, munmap, sigreturn, rtSigreturn, rtSigprocmask, mmap2, futex = 3, 4, 6, 20, 45, 91, 119, 173, 175, 192, 240
	narrow := program{load(numberAt)}
	for _, number := range []uint32{read, write, closeFD, getpid, brk, munmap, sigreturn, rtSigreturn, rtSigprocmask, mmap2, futex} {
		narrow = append(narrow, when(number, allow)...)
	}
	narrow = append(narrow, trap)

	p := append(program{load(archAt), jump(unix.BPF_JEQ, nativeArch, len(narrow), 0)}, narrow...)
	p = append(p, load(numberAt), jump(unix.BPF_JGT, newest, 0, 1), trap)
	// A ring's accesses never pass the filter. Programs fall back as on a kernel without rings.
	p = append(p, when(unix.SYS_IO_URING_SETUP, fail(unix.ENOSYS))...)
	p = append(p, when(unix.SYS_SECCOMP, low(1), jump(unix.BPF_JEQ, Mark, 0, 1), fail(unix.EALREADY), allow)...)
	p = append(p, watching(watched)...)
	if pausing {
		p = append(p, touching()...)
	}

	for number := range newest + 1 {
		body := program{trap}
		switch call := Lookup(number); {
		case call.Op == Pass:
			continue
		case number == unix.SYS_NEWFSTATAT || number == unix.SYS_STATX:
			// With a descriptor and AT_EMPTY_PATH this is fstat, a fifth of all calls. The filter
			// cannot see whether the path is empty, but a flag about links suggests that it is not.
			body = program{
				low(call.File.Dir), jump(unix.BPF_JSET, 1<<31, 4, 0),
				low(call.Flags), jump(unix.BPF_JSET, unix.AT_SYMLINK_NOFOLLOW, 2, 0), jump(unix.BPF_JSET, unix.AT_EMPTY_PATH, 0, 1), allow, trap,
			}
		case call.Op == Sigaction:
			body = trapUnlessNull(2)
		case call.Op == SendTo:
			body = trapUnlessNull(5)
		case call.Op == SendMsg:
			body = program{low(6), jump(unix.BPF_JEQ, Mark, 0, 1), allow, trap}
		case call.Op == TryLock:
			body = program{low(call.Flags), jump(unix.BPF_JSET, unix.LOCK_NB, 1, 0), allow, trap}
		case call.Op == Keyed:
			body = program{low(1), jump(unix.BPF_JEQ, unix.IPC_PRIVATE, 0, 1), allow, trap}
		case call.Op == Ptrace:
			body = program{
				low(1), jump(unix.BPF_JEQ, unix.PTRACE_TRACEME, 3, 0), jump(unix.BPF_JEQ, unix.PTRACE_ATTACH, 2, 0),
				jump(unix.BPF_JEQ, unix.PTRACE_SEIZE, 1, 0), allow, trap,
			}
		}
		p = append(p, when(uint32(number), body...)...)
	}
	return append(p, allow)
}
