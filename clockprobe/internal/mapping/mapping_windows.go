package mapping

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapFirstByte(file *os.File) (first *byte, unmap func() error, err error) {
	section, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return nil, nil, err
	}
	// The view keeps the section alive.
	defer windows.CloseHandle(section)
	address, err := windows.MapViewOfFile(section, windows.FILE_MAP_WRITE, 0, 0, 1)
	if err != nil {
		return nil, nil, err
	}
	// The address lies outside Go's heap, so it is safe to hold as a pointer.
	first = *(**byte)(unsafe.Pointer(&address))
	return first, func() error { return windows.UnmapViewOfFile(address) }, nil
}
