//go:build unix

// Package mmap maps files for writing. It never flushes a mapping, since a writer need not either.
package mmap

import "golang.org/x/sys/unix"

// Shared maps the first size bytes of an open file, given its descriptor or handle.
func Shared(fd uintptr, size int) (data []byte, unmap func() error, err error) {
	data, err = unix.Mmap(int(fd), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, err
	}
	return data, func() error { return unix.Munmap(data) }, nil
}
