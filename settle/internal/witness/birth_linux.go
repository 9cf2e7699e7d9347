package witness

import (
	"time"

	"golang.org/x/sys/unix"
)

// birth is when a file was made. It never moves without the change time.
func birth(path string) (born time.Time, known bool) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat)
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), err == nil && stat.Mask&unix.STATX_BTIME != 0
}
