//go:build unix

package disk

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const portableReadFlags = unix.O_NONBLOCK | unix.O_NOFOLLOW | unix.O_NOCTTY

func portableWritable(dir string) bool { return unix.Access(dir, unix.W_OK|unix.X_OK) == nil }

func addSystemFields(stat *Stat, info fs.FileInfo) {
	if raw, ok := info.Sys().(*syscall.Stat_t); ok {
		stat.Ctime, stat.Owner, stat.Device, stat.Inode = changeTime(raw), uint32(raw.Uid), uint64(raw.Dev), uint64(raw.Ino)
	}
}
