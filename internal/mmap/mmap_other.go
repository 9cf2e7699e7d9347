//go:build !unix && !windows

package mmap

import "errors"

func Shared(uintptr, int) (data []byte, unmap func() error, err error) {
	return nil, nil, errors.ErrUnsupported
}
