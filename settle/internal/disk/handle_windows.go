package disk

import (
	"encoding/binary"
	"io/fs"
	"math"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// handle is an open file or directory. Everything is asked of a handle, because
// the copy of a file's times in its directory is refreshed lazily.
type handle windows.Handle

// request says how to open. The zero value opens what exists, for its attributes only.
type request struct {
	access    uint32
	options   uint32
	create    bool
	denyWrite bool
}

// open opens an NT name below h, or h itself for "". It always shares delete
// access, so that others can rename and remove what we hold.
func (h handle) open(name string, r request) (handle, error) {
	wide, err := wideName(name)
	if err != nil {
		return 0, err
	}
	size := uint16(2 * len(wide))
	attributes := windows.OBJECT_ATTRIBUTES{
		Length:        uint32(unsafe.Sizeof(windows.OBJECT_ATTRIBUTES{})),
		RootDirectory: windows.Handle(h),
		ObjectName:    &windows.NTUnicodeString{Length: size, MaximumLength: size, Buffer: unsafe.SliceData(wide)},
		Attributes:    windows.OBJ_CASE_INSENSITIVE,
	}
	var share, disposition uint32 = windows.FILE_SHARE_READ | windows.FILE_SHARE_DELETE, windows.FILE_OPEN
	if !r.denyWrite {
		share |= windows.FILE_SHARE_WRITE
	}
	if r.create {
		disposition = windows.FILE_CREATE
	}
	var opened windows.Handle
	err = windows.NtCreateFile(&opened, r.access|windows.FILE_READ_ATTRIBUTES|windows.SYNCHRONIZE, &attributes,
		new(windows.IO_STATUS_BLOCK), nil, windows.FILE_ATTRIBUTE_NORMAL, share, disposition,
		r.options|windows.FILE_SYNCHRONOUS_IO_NONALERT|windows.FILE_OPEN_FOR_BACKUP_INTENT, 0, 0)
	if !r.create && (err == windows.STATUS_DELETE_PENDING || err == windows.STATUS_OBJECT_NAME_INVALID) {
		return 0, windows.ERROR_FILE_NOT_FOUND
	}
	return handle(opened), errnoOf(err)
}

// wideName returns name in UTF-16, without a terminator.
func wideName(name string) ([]uint16, error) {
	wide, err := windows.UTF16FromString(name)
	if err != nil {
		return nil, err
	}
	if len(wide) > math.MaxInt16 {
		return nil, windows.ERROR_FILENAME_EXCED_RANGE
	}
	return wide[:len(wide)-1], nil
}

func errnoOf(err error) error {
	status, ok := err.(windows.NTStatus)
	switch {
	case !ok:
		return err
	case status == windows.STATUS_NOT_A_DIRECTORY:
		return ErrNotDir
	case status == windows.STATUS_FILE_IS_A_DIRECTORY:
		return syscall.EISDIR
	}
	return status.Errno()
}

func (h handle) close() error { return windows.CloseHandle(windows.Handle(h)) }

func query[Info any](h handle, class uint32) (Info, error) {
	var info Info
	err := windows.GetFileInformationByHandleEx(windows.Handle(h), class, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return info, err
}

// These mirror FILE_BASIC_INFO and its kin, padded as on 64-bit systems.
type (
	basicInfo struct {
		_, _, writeTime, changeTime int64
		attributes, _               uint32
	}
	standardInfo struct{ _, size, _ int64 }
	idInfo       struct{ volume, low, high uint64 }
	tagInfo      struct{ attributes, tag uint32 }
)

func (h handle) Stat() (Stat, error) {
	basic, err := query[basicInfo](h, windows.FileBasicInfo)
	if err != nil {
		// A pipe or a console has no attributes.
		if kind, typeErr := windows.GetFileType(windows.Handle(h)); typeErr == nil && kind != windows.FILE_TYPE_DISK {
			return Stat{Mode: fs.ModeIrregular}, nil
		}
		return Stat{}, err
	}
	tag := tagInfo{attributes: basic.attributes}
	if tag.isReparsePoint() {
		if tag, err = query[tagInfo](h, windows.FileAttributeTagInfo); err != nil {
			return Stat{}, err
		}
	}
	standard, err := query[standardInfo](h, windows.FileStandardInfo)
	if err != nil {
		return Stat{}, err
	}
	id, err := h.id()
	if err != nil {
		return Stat{}, err
	}
	return Stat{
		Size:     standard.size,
		Mtime:    timeOfTicks(basic.writeTime),
		Ctime:    timeOfTicks(basic.changeTime),
		Mode:     tag.fileType() | tag.permissions(),
		Device:   id.volume,
		Inode:    id.low,
		InodeHi:  id.high,
		Sequence: h.usn(),
	}, nil
}

// id prefers the 128-bit file ID, since on ReFS the 64-bit one can collide.
func (h handle) id() (idInfo, error) {
	if id, err := query[idInfo](h, windows.FileIdInfo); err == nil {
		return id, nil
	}
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(h), &info)
	return idInfo{volume: uint64(info.VolumeSerialNumber), low: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, err
}

// usn returns the file's last number in the change journal, or 0 without one.
func (h handle) usn() uint64 {
	versions := [2]uint16{2, 3} // ReFS needs version 3
	var record [80]uint64       // aligned, with room for the longest name
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&record)), unsafe.Sizeof(record))
	var size uint32
	err := windows.DeviceIoControl(windows.Handle(h), windows.FSCTL_READ_FILE_USN_DATA,
		(*byte)(unsafe.Pointer(&versions)), uint32(unsafe.Sizeof(versions)), &bytes[0], uint32(len(bytes)), &size, nil)
	if err != nil {
		return 0
	}
	return usnOfRecord(bytes)
}

// usnOfRecord reads a USN_RECORD_V2 or V3, which differ in the width of two file IDs.
func usnOfRecord(record []byte) uint64 {
	const versionAt, usnAtV2, usnAtV3 = 4, 24, 40
	if binary.LittleEndian.Uint16(record[versionAt:]) == 2 {
		return binary.LittleEndian.Uint64(record[usnAtV2:])
	}
	return binary.LittleEndian.Uint64(record[usnAtV3:])
}

func (t tagInfo) isReparsePoint() bool { return t.attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 }

// fileType counts a junction as a symlink. A reparse point that only says where
// the bytes are kept, as for cloud and deduplicated files, is what it seems to be.
func (t tagInfo) fileType() fs.FileMode {
	const nameSurrogate, unixSocket, appAlias = 0x20000000, 0x80000023, 0x8000001b
	if t.isReparsePoint() {
		switch {
		case t.tag == windows.IO_REPARSE_TAG_SYMLINK, t.tag == windows.IO_REPARSE_TAG_MOUNT_POINT:
			return fs.ModeSymlink
		case t.tag == unixSocket:
			return fs.ModeSocket
		case t.tag&nameSurrogate != 0, t.tag == appAlias:
			return fs.ModeIrregular
		}
	}
	if t.attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		return fs.ModeDir
	}
	return 0
}

func (t tagInfo) permissions() fs.FileMode {
	switch {
	case t.attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		return 0o777
	case t.attributes&windows.FILE_ATTRIBUTE_READONLY != 0:
		return 0o444
	}
	return 0o666
}

// Windows counts time in ticks of 100 ns since 1601.
const ticksPerSecond, secondsBefore1970 = 10_000_000, 11_644_473_600

// timeOfTicks keeps zero, which is how FAT says that it has no change time.
func timeOfTicks(ticks int64) Time {
	if ticks <= 0 {
		return Time{}
	}
	return Time{ticks/ticksPerSecond - secondsBefore1970, int32(ticks % ticksPerSecond * 100)}
}

func filetimeOf(t time.Time) windows.Filetime {
	ticks := (t.Unix()+secondsBefore1970)*ticksPerSecond + int64(t.Nanosecond()/100)
	return windows.Filetime{LowDateTime: uint32(ticks), HighDateTime: uint32(ticks >> 32)}
}
