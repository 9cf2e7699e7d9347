//go:build unix

package mapping

import (
	"os"

	"golang.org/x/sys/unix"
)

func mapFirstByte(file *os.File) (first *byte, unmap func() error, err error) {
	data, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, err
	}
	return &data[0], func() error { return unix.Munmap(data) }, nil
}
