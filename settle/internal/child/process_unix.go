//go:build unix

package child

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace"
)

const lastSignalCode = signalBase + 31

func forwarded() []os.Signal {
	return []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}
}

const resized = unix.SIGWINCH

// isMessage is true of the signals whose meaning is the command's own. They would kill its helpers.
func isMessage(caught os.Signal) bool { return caught == unix.SIGUSR1 || caught == unix.SIGUSR2 }

// fromKeyboard reports whether the terminal has sent the signal to the whole
// process group, which commands share with us so that job control works.
func fromKeyboard(caught os.Signal) bool {
	if caught != unix.SIGINT && caught != unix.SIGQUIT {
		return false
	}
	own, _ := unix.Getpgid(0)
	for descriptor := range 3 {
		if group, err := unix.IoctlGetInt(descriptor, unix.TIOCGPGRP); err == nil && group == own {
			return true
		}
	}
	return false
}

func searchedFirst() []string { return nil }

func exitOf(status trace.Status) Exit {
	if status.Signal != 0 {
		return Exit{Code: codeOf(status.Signal), Killed: true}
	}
	// A shell reports the killing of its own child by these codes.
	code := status.Code
	return Exit{Code: code, Killed: code > signalBase && code <= lastSignalCode}
}

func prepare(*exec.Cmd) error { return nil }

// MaxParallel is how many commands the limit on open files leaves room for.
func MaxParallel() int {
	const reserved, perCommand = 24, 20
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 1
	}
	return max(1, (int(min(limit.Cur, 1<<20))-reserved)/perCommand)
}
