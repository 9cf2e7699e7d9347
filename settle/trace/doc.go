// Package trace runs a command and reports which files it looked at and which
// it changed, with all that it started.
//
// It needs Linux 5.10 or later on amd64 or arm64, and no privilege. Elsewhere
// [Available] and [Start] return an [UnavailableError].
//
// # Reading a report
//
// A [Report] has each path once, with links resolved. A path's [Use] has two
// halves. The bits in [Inputs] say what the run learned of the state before it.
// What it learned of its own work is only [Revisited]:
//
//	cat a >b; cat b     a: read     b: overwritten|created|revisited
//
// A report accounts for the whole run only if [Report.Whole] says so: it has no
// [Gap], and no path was [Path.Changed] behind the run's back.
//
// # How it works
//
// [Start] runs the calling program again as a tracer. This package's init takes
// that process over, so main needs no call, though the inits that come earlier
// do run. The tracer starts the command under a seccomp filter. Each call that
// names a file waits while the tracer walks the path, and then goes ahead
// unchanged. A file whose change time lies in the filesystem's current tick is
// kept waiting until the tick is over, so that any later change shows.
//
// The tracer stays until the last process of the run has gone, even if the
// caller has not. If the tracer is killed, [Process.Wait] kills the command and
// returns [ErrTracerLost].
//
// With a [Pause], the tracer records nothing. It holds each call on the chosen
// files while the caller acts, so that a race can be staged at will.
//
// # What a command can notice
//
//   - Its parent is the tracer, and adopts its orphans.
//   - io_uring_setup fails with ENOSYS, and a second seccomp listener with EBUSY.
//   - Without CAP_SYS_ADMIN, no_new_privs is set. See [GapPrivileged].
//   - A process with a signal handler that does not restart calls is held with
//     ptrace, so that no file call fails with EINTR. A debugger within the run is
//     given way to. One from outside cannot attach to that process. It shows a
//     TracerPid, and a signal that it ignores may cut short a wait or a long write.
//     Each signal costs it tens of microseconds, and in a flood some come late.
//
// # What is not seen
//
//   - The clock, randomness, and facts about the machine such as its name.
//   - Reads, writes and fstat on a descriptor. Opening a file counts for them,
//     and of an inherited one the report says only whether it was used.
//   - Locks other than a flock that does not wait.
//   - Connections from outside to a socket that the run bound.
//   - An interpreter that binfmt_misc supplies.
//   - Another process's write to a file that the run also wrote, and a folder that
//     it swaps and swaps back.
//   - A stat of a path below a descriptor, if AT_EMPTY_PATH makes it look like fstat.
//
// The tracer is no sandbox: a command that sets out to deceive it can.
package trace
