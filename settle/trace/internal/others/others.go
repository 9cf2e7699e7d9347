//go:build linux && (amd64 || arm64)

// Package others asks what processes beside a traced run may be holding: a file, a lock or a port.
package others

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/procfs"
)

// MayWrite takes a read lease, which the kernel refuses while anyone has the file open for writing.
func MayWrite(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false // nor can the command read it
	}
	defer unix.Close(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return err != nil
}

// HoldLock tries the flock that a waiting thread is about to try, and lets go at once.
func HoldLock(thread, descriptor, how int) bool {
	fd, err := unix.Open(procfs.Descriptor(thread, descriptor), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err != unix.ENOENT
	}
	defer unix.Close(fd)
	return unix.Flock(fd, how) == unix.EWOULDBLOCK
}

// Serving returns the inodes of the sockets that serve a port, in a thread's network.
func Serving(thread int, port uint16) (inodes []string) {
	const localAt, stateAt, inodeAt, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, protocol := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile(procfs.Path(thread, "net/"+protocol))
		for line := range strings.Lines(string(table)) {
			row := strings.Fields(line)
			if len(row) > inodeAt && strings.HasSuffix(row[localAt], suffix) && (protocol[0] == 'u' || row[stateAt] == listening) {
				inodes = append(inodes, row[inodeAt])
			}
		}
	}
	return inodes
}
