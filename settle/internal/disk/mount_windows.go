package disk

import (
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The forms in which GetFinalPathNameByHandle can name a volume.
const (
	volumeNameDOS = 0
	volumeNameNT  = 2
)

func (h handle) Mount() (Mount, error) {
	var serial, features uint32
	var name [windows.MAX_PATH + 1]uint16
	if windows.GetVolumeInformationByHandle(windows.Handle(h), nil, 0, &serial, nil, &features, &name[0], uint32(len(name))) != nil {
		return Mount{}, nil // some servers do not say, and a pipe has no volume
	}
	ntdll := windows.NewLazySystemDLL("ntdll.dll")
	if ntdll.NewProc("wine_get_version").Find() == nil {
		features |= windows.FILE_SUPPORTS_USN_JOURNAL // Wine has no journal, but passes on its host's change time
	}
	mount := Mount{Type: typeName(windows.UTF16ToString(name[:]), features)}
	mount.Volume = Fingerprint(mount.Type, strconv.FormatUint(uint64(serial), 16))

	const fileFsDeviceInformation, removableMedia, remoteDevice = 4, 0x1, 0x10
	var device struct{ _, characteristics uint32 }
	var result windows.IO_STATUS_BLOCK
	status, _, _ := ntdll.NewProc("NtQueryVolumeInformationFile").Call(uintptr(h),
		uintptr(unsafe.Pointer(&result)), uintptr(unsafe.Pointer(&device)), unsafe.Sizeof(device), fileFsDeviceInformation)
	mount.Remote = uint32(status) != 0 || device.characteristics&remoteDevice != 0

	// A disk that is plugged in again gets a new device name. A card in a reader does not.
	if bootID, _ := boot(); bootID != 0 && device.characteristics&removableMedia == 0 {
		deviceName, _, _ := strings.Cut(strings.TrimPrefix(h.finalPath(volumeNameNT), `\Device\`), `\`)
		mount.Instance = Fingerprint(strconv.FormatUint(bootID, 16), deviceName)
	}
	return mount, nil
}

func typeName(name string, features uint32) string {
	switch name = strings.ToLower(name); name {
	case "fat", "fat32":
		return "vfat"
	case "exfat", "udf", "cdfs", "9p", "nfs":
		return name
	case "ntfs", "refs":
		// User-space filesystems often call themselves NTFS, but keep no change journal.
		if features&windows.FILE_SUPPORTS_USN_JOURNAL == 0 {
			return "fuse"
		}
		return name
	}
	return ""
}

// finalPath returns where the handle leads once links are resolved, or "".
func (h handle) finalPath(form uint32) string {
	for buffer := make([]uint16, windows.MAX_PATH); ; {
		n, err := windows.GetFinalPathNameByHandle(windows.Handle(h), &buffer[0], uint32(len(buffer)), form)
		if err != nil {
			return ""
		}
		if int(n) < len(buffer) {
			return windows.UTF16ToString(buffer[:n])
		}
		buffer = make([]uint16, n+1)
	}
}
