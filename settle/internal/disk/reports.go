package disk

import (
	"io/fs"
	"time"
)

// MappedStorer is a File, opened by Create or CreateUnnamed and not empty, that
// can be changed through a mapping.
type MappedStorer interface {
	// StoreMapped maps the file, loads its first byte, calls pause, stores to
	// that byte, calls pause again, and unmaps it.
	StoreMapped(pause func() error) error
	// Touch sets the file's modification time.
	Touch(mtime time.Time) error
}

// StatDirect is Stat, and says whether the file may be mapped with no page cache
// between (DAX), if its back end can tell. Asking that apart cost 3% of a cold scan.
func StatDirect(open Handle) (stat Stat, direct bool, err error) {
	if file, ok := open.(interface{ StatDirect() (Stat, bool, error) }); ok {
		return file.StatDirect()
	}
	stat, err = open.Stat()
	return stat, false, err
}

// Writers is the outcome of the test for an open writer.
type Writers uint8

const (
	WritersUnknown Writers = iota // there is no test, or it was refused
	WritersNone
	WritersPresent
)

// Time is a file time. Unlike a count of nanoseconds it holds any year, and
// unlike time.Time it compares with ==.
type Time struct {
	Sec  int64 // since 1970 UTC
	Nsec int32 // 0 to 999,999,999
}

// TimeOf converts from a time.Time.
func TimeOf(t time.Time) Time { return Time{t.Unix(), int32(t.Nanosecond())} }

// Time converts to a time.Time.
func (t Time) Time() time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }

// Stat is what a filesystem says of a file. A field that it lacks is zero.
type Stat struct {
	Size         int64
	Mtime, Ctime Time
	Mode         fs.FileMode
	Owner        uint32 // a user ID; it means nothing where Env.User is -1
	// Device tells mounts apart while they are mounted. It is never stored.
	Device         uint64
	Inode, InodeHi uint64
	// Sequence is a change counter: the USN on Windows, the generation count on macOS.
	Sequence uint64
}

// Mount holds the facts about a mount. The trust policy is drawn from them above the seam.
type Mount struct {
	// Type is the filesystem's lower-case name: "ext4", "xfs", "btrfs", "zfs",
	// "overlay", "tmpfs", "ramfs", "apfs", "hfs", "ntfs", "refs", "vfat",
	// "exfat", "nfs", "smb", "9p", "fuse" and so on, or "" if unknown.
	Type string
	// Volume names the volume or subvolume, and stays the same across boots.
	Volume uint64
	// Instance changes with every boot and every new mount of the volume.
	// Zero means that this cannot be told.
	Instance uint64
	// Remote is set when the type's own name does not show that a server is involved.
	Remote bool
	// Volatile is set for an overlay that never syncs.
	Volatile bool
	ReadOnly bool
	// Journal is set while a Windows volume keeps a change journal.
	Journal bool
	// Build names the operating system's build, on Windows and macOS.
	Build string
}

// Clock is one reading of the system's clocks.
type Clock struct {
	Now time.Time
	// Floor is the kernel's coarse clock: no local filesystem will stamp a later
	// change with an earlier time, except by cutting it to whole seconds. It is
	// zero where there is no such promise.
	Floor time.Time
	// Boot names this boot, and Origin is Now less the time since then, so it
	// moves only when the clock is stepped. Boot is zero where Origin cannot be
	// read to within 100 µs.
	Boot   uint64
	Origin time.Time
}

// Env holds the user's surroundings. An empty path means that there is none.
type Env struct {
	StateDir string // SETTLE_DIR
	CacheDir string // the user's cache folder
	TempDir  string
	User     int // the effective user ID, or -1
}
