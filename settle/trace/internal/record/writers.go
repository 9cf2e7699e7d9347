//go:build linux && (amd64 || arm64)

package record

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/others"
)

// youngFor outlasts the time for which a page may stay dirty. Until it is written
// back, a store through a mapping moves no stamp.
const youngFor = 2 * time.Minute

// mayChangeUnstamped reports whether a write that is under way, or a mapping, could alter
// a file with no new stamp. Only its digest can then show that it held still.
func (r *Recorder) mayChangeUnstamped(n *node) bool {
	filesystem, known := r.filesystems[n.before.device]
	if !known {
		var stat unix.Statfs_t
		_ = unix.Statfs(n.path(), &stat)
		filesystem = stat.Type
		r.filesystems[n.before.device] = filesystem
	}
	// In memory nothing is ever written back.
	if filesystem != unix.TMPFS_MAGIC && time.Since(time.Unix(0, n.before.ctime)) > youngFor {
		return false
	}
	// A mapping holds the file below an overlay, which a lease does not see.
	return filesystem == unix.OVERLAYFS_SUPER_MAGIC || others.MayWrite(n.path())
}
