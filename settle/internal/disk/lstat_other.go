//go:build darwin || (linux && !amd64 && !arm64)

package disk

import "golang.org/x/sys/unix"

func lstatat(dir int, name string, stat *unix.Stat_t) error {
	return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW)
}

func fstat(fd int, stat *unix.Stat_t) error { return unix.Fstat(fd, stat) }
