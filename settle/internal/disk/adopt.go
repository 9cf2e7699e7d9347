//go:build linux || darwin || windows

package disk

import (
	"io/fs"
	"syscall"
)

// adopt borrows a file by its descriptor or handle, or portably if it has none.
func adopt(file fs.File, borrow func(fd uintptr) Handle) (borrowed Handle, err error) {
	conn, ok := file.(syscall.Conn)
	if !ok {
		return Portable().Adopt(file)
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	err = raw.Control(func(fd uintptr) { borrowed = borrow(fd) })
	return borrowed, err
}
