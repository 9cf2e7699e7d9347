package disk

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Rename waits up to two seconds for a program, such as a virus scanner, that
// holds either file without sharing delete access.
func (d *windowsDir) Rename(oldName, newName string) error {
	const patience, longestPause = 16 * time.Millisecond, time.Second
	for pause := time.Millisecond; ; pause *= 2 {
		err := d.renameOnce(oldName, newName)
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || pause > longestPause {
			return PathError("rename", newName, err)
		}
		target, statErr := d.Lstat(newName)
		if statErr == nil && target.Mode.IsDir() {
			return PathError("rename", newName, err)
		}
		if statErr == nil && pause >= patience && d.displace(oldName, newName) {
			return nil
		}
		time.Sleep(pause)
	}
}

// displace serves filesystems without POSIX renames, where an open file cannot
// be replaced but can be moved aside. For an instant the name is absent.
func (d *windowsDir) displace(oldName, newName string) bool {
	aside := newName + ".old-" + strconv.FormatUint(rand.Uint64(), 36)
	if d.renameOnce(newName, aside) != nil {
		return false
	}
	if d.renameOnce(oldName, newName) != nil {
		d.renameOnce(aside, newName)
		return false
	}
	d.Remove(aside) // it goes when its last reader closes it
	return true
}

// renameInfo is FILE_RENAME_INFORMATION. The name runs on past the end.
type renameInfo struct {
	flags    uint32
	root     handle
	nameSize uint32
	name     [1]uint16
}

func (d *windowsDir) renameOnce(oldName, newName string) error {
	root, ntName := d.locate(newName)
	wide, err := wideName(ntName)
	if err != nil {
		return err
	}
	h, err := d.openName("rename", oldName, request{access: windows.DELETE, options: windows.FILE_OPEN_REPARSE_POINT})
	if err != nil {
		return err
	}
	defer h.close()

	buffer := make([]byte, int(unsafe.Sizeof(renameInfo{}))+2*len(wide))
	info := (*renameInfo)(unsafe.Pointer(&buffer[0]))
	info.root, info.nameSize = root, uint32(2*len(wide))
	copy(unsafe.Slice(&info.name[0], len(wide)), wide)
	rename := func(class, flags uint32) error {
		info.flags = flags
		return windows.NtSetInformationFile(windows.Handle(h), new(windows.IO_STATUS_BLOCK), &buffer[0], uint32(len(buffer)), class)
	}

	const fileRenameInformationEx = 65
	const posix = windows.FILE_RENAME_REPLACE_IF_EXISTS | windows.FILE_RENAME_POSIX_SEMANTICS | windows.FILE_RENAME_IGNORE_READONLY_ATTRIBUTE
	if rename(fileRenameInformationEx, posix) == nil {
		return nil
	}
	return errnoOf(rename(windows.FileRenameInformation, windows.FILE_RENAME_REPLACE_IF_EXISTS))
}
