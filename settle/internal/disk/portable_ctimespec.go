//go:build darwin || freebsd || netbsd

package disk

import "syscall"

func changeTime(raw *syscall.Stat_t) Time {
	return Time{int64(raw.Ctimespec.Sec), int32(raw.Ctimespec.Nsec)}
}
