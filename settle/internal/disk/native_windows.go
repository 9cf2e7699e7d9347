package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Native returns this operating system's back end.
func Native() FS { return windowsFS{} }

type windowsFS struct{ host }

func (windowsFS) OpenDir(path string) (Dir, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, PathError("open", path, err)
	}
	return new(windowsDir).OpenDir(abs, true)
}

func (windowsFS) Lstat(path string) (Stat, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return Stat{}, PathError("lstat", path, err)
	}
	return new(windowsDir).Lstat(abs)
}

func (windowsFS) Adopt(file fs.File) (Handle, error) {
	return adopt(file, func(h uintptr) Handle { return handle(h) })
}

// windowsFile leaves reading and writing to package os.
type windowsFile struct {
	*os.File
	handle
}

func (f *windowsFile) Stat() (Stat, error) { return f.handle.Stat() }

var _ MappedStorer = (*windowsFile)(nil)

func (f *windowsFile) StoreMapped(pause func() error) error {
	return storeMapped(uintptr(f.handle), pause)
}

func (f *windowsFile) Touch(mtime time.Time) error {
	return windows.SetFileTime(windows.Handle(f.handle), nil, nil, new(filetimeOf(mtime)))
}

// Writers opens the file again without sharing write access, which fails while
// anyone has it open or mapped for writing. For that instant a writer's own open
// fails, so this is for a file that is about to be read, not for every stat.
func (h handle) Writers() Writers {
	// Only an open for data takes part in the sharing check.
	again, err := h.open("", request{access: windows.FILE_READ_DATA, denyWrite: true})
	switch err {
	case nil:
		again.close()
		return WritersNone
	case windows.ERROR_SHARING_VIOLATION:
		return WritersPresent
	}
	return WritersUnknown
}

// Clock gives no Floor, since Microsoft does not say which clock stamps files.
func (windowsFS) Clock() Clock {
	// time.Now is coarse here, so a stamp could seem to come from the future.
	var now windows.Filetime
	windows.GetSystemTimePreciseAsFileTime(&now)
	clock := Clock{Now: time.Unix(0, now.Nanoseconds())}
	clock.Boot, clock.Origin = boot()
	return clock
}

// boot names this boot and says when it began. When the clock is set, the kernel
// moves its boot time and adds the same step to a bias.
func boot() (id uint64, origin time.Time) {
	var info struct { // SYSTEM_TIMEOFDAY_INFORMATION
		bootTime     int64
		_            [3]int64
		bootTimeBias int64
		_            int64
	}
	if windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil) != nil {
		return 0, time.Time{}
	}
	return Fingerprint(strconv.FormatInt(info.bootTime-info.bootTimeBias, 16)), timeOfTicks(info.bootTime).Time()
}
