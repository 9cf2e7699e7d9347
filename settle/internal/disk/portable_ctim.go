//go:build unix && !(darwin || freebsd || netbsd)

package disk

import "syscall"

func changeTime(raw *syscall.Stat_t) Time { return Time{int64(raw.Ctim.Sec), int32(raw.Ctim.Nsec)} }
