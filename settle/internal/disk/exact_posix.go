//go:build linux || darwin

package disk

import (
	"io"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// specialBits is indexed by the three bits of st_mode above the permissions.
var specialBits = [8]fs.FileMode{
	1: fs.ModeSticky,
	2: fs.ModeSetgid,
	3: fs.ModeSetgid | fs.ModeSticky,
	4: fs.ModeSetuid,
	5: fs.ModeSetuid | fs.ModeSticky,
	6: fs.ModeSetuid | fs.ModeSetgid,
	7: fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky,
}

func rawMode(mode fs.FileMode) (raw uint32) {
	for bits, special := range specialBits {
		if mode&ModeBits&^fs.ModePerm == special {
			raw = uint32(bits) << 9
		}
	}
	return raw | uint32(mode.Perm())
}

func (d posixDir) Link(oldName, newName string) error {
	return PathError("link", newName, retryErr(func() error { return unix.Linkat(int(d), oldName, int(d), newName, 0) }))
}

func (d posixDir) touchLink(name string, mtime time.Time) error {
	return d.touch(name, mtime, unix.AT_SYMLINK_NOFOLLOW)
}

func (d posixDir) touchNow(name string) error {
	return PathError("touch", name, unix.UtimesNanoAt(int(d), name, nil, unix.AT_SYMLINK_NOFOLLOW))
}

func (f posixFile) hasHoles(size int64) bool {
	defer unix.Seek(int(f), 0, io.SeekStart)
	hole, err := unix.Seek(int(f), 0, unix.SEEK_HOLE)
	return err == nil && hole < size
}

func (f posixFile) skip(n int64) error {
	end, err := unix.Seek(int(f), n, io.SeekCurrent)
	if err != nil {
		return err
	}
	return retryErr(func() error { return unix.Ftruncate(int(f), end) })
}
