//go:build linux && (amd64 || arm64)

package record

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/trace/internal/tick"
	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// maxHashed bounds how long a write waits for its file's old content to be read.
const maxHashed = 4 << 30

type identity struct{ device, inode uint64 }

// A state is the result of an lstat. Its mode is 0 if nothing is there.
type state struct {
	identity
	mode, links        uint32
	user, group        uint32
	size, mtime, ctime int64
	target             string
}

func (s *state) kind() uint32 { return s.mode & unix.S_IFMT }

// A node is a real path: none of its parents is a link.
type node struct {
	cpath    string // ends in NUL, for the kernel
	parent   *node
	children map[string]*node
	special  bool // /proc, /sys or /dev

	before state
	use    int // what the run saw of before, and all that it changed
	later  int // what it saw of its own changes
	sum    string
	// listing is set once the folder has been listed.
	listing *listing
	// interpreter is what executing the file also executes, once inspected is set.
	interpreter string
	inspected   bool

	// What is there now, as far as a walk needs to know.
	kind   uint32
	target string
	// changing counts the calls that may be changing the node. After the last, it is stale until seen again.
	changing int
	stale    bool

	order      int  // of the latest attempt to change it; 0 if there was none
	gone       bool // that attempt was to remove it
	superseded bool // before is known to be no longer there
	same       bool // as before, at the end
	changed    bool // by something other than a traced call
}

func (n *node) path() string { return n.cpath[:len(n.cpath)-1] }

func (n *node) made() bool { return n.use&wire.Created != 0 }

func (n *node) within(folder *node) bool {
	for ; n != folder; n = n.parent {
		if n == n.parent {
			return false
		}
	}
	return true
}

// lstat looks at the path now. Absence is no error.
func (n *node) lstat() (state, error) {
	var stat unix.Stat_t
	cwd := unix.AT_FDCWD
	errno := unix.EINTR
	for errno == unix.EINTR {
		_, _, errno = unix.Syscall6(unix.SYS_NEWFSTATAT, uintptr(cwd), uintptr(unsafe.Pointer(unsafe.StringData(n.cpath))),
			uintptr(unsafe.Pointer(&stat)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	}
	if errno != 0 && errno != unix.ENOENT && errno != unix.ENOTDIR {
		return state{}, errno
	}
	s := state{identity{stat.Dev, stat.Ino}, stat.Mode, uint32(stat.Nlink), stat.Uid, stat.Gid, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), ""}
	if s.kind() == unix.S_IFLNK {
		if s.target, _ = os.Readlink(n.path()); s.target == "" {
			s = state{} // it has just gone
		}
	}
	n.kind, n.target, n.stale = s.kind(), s.target, false
	return s, nil
}

// child finds or adds an entry of a folder. With verify, it does not trust
// that what it saw earlier is still there.
func (r *Recorder) child(folder *node, name []byte, verify bool) (*node, error) {
	n := folder.children[string(name)]
	switch {
	case n == nil:
		return r.add(folder, name)
	case folder.kind != unix.S_IFDIR: // only a rename looks below what is no folder yet
		n.kind, n.stale = 0, true
	case n.special:
	case n.changing > 0 || n.stale || verify || n.kind == 0: // what comes and goes leaves no stamp to find at the end
		now, err := n.lstat()
		if err != nil {
			return nil, err
		}
		if n.order == 0 && !r.same(&n.before, &now) {
			n.changed = true
		}
	}
	return n, nil
}

func (r *Recorder) add(folder *node, name []byte) (*node, error) {
	if len(r.nodes) == r.maxPaths {
		r.gap(wire.GapTooLarge, fmt.Sprint("more than ", r.maxPaths, " paths"))
		r.stopped = true
		return nil, unix.ENOSPC
	}
	prefix := strings.TrimSuffix(folder.path(), "/")
	n := &node{cpath: prefix + "/" + string(name) + "\x00", parent: folder}
	if path := n.path(); path == "/proc" || path == "/sys" || path == "/dev" {
		n.special, n.kind, n.before.mode = true, unix.S_IFDIR, unix.S_IFDIR
	} else if folder.kind == unix.S_IFDIR {
		var err error
		if n.before, err = n.lstat(); err != nil {
			return nil, err
		}
	}
	switch {
	case n.kind != 0 && folder.before.kind() != unix.S_IFDIR:
		n.before, n.changed = state{}, true // the folder is new, and no traced call put this in it
	case n.kind == unix.S_IFREG && tick.WaitOut(n.before.ctime):
		again, _ := n.lstat()
		n.changed = again != n.before
	}
	if folder.children == nil {
		folder.children = map[string]*node{}
	}
	folder.children[n.path()[len(prefix)+1:]] = n
	r.nodes = append(r.nodes, n)
	return n, nil
}

// same reports whether a path has stayed as it was. A folder's times move with
// its entries, which are judged one by one.
func (r *Recorder) same(before, now *state) bool {
	if before.mode != now.mode || before.identity != now.identity || before.target != now.target {
		return false
	}
	return before.kind() != unix.S_IFREG && before.kind() != unix.S_IFLNK ||
		before.size == now.size && before.mtime == now.mtime && (before.ctime == now.ctime || r.relinked[now.identity])
}

func (r *Recorder) relink(s state) {
	if _, known := r.relinked[s.identity]; !known {
		r.relinked[s.identity] = true
	}
}

// original reports whether the path still holds what it held before the run.
// An attempt to change it may have failed, or not have happened yet.
func (r *Recorder) original(n *node) bool {
	switch {
	case n.order == 0:
		return true
	case n.superseded || n.before.mode == 0 || n.made():
		return false
	}
	now, _ := n.lstat()
	if n.use&(wire.Overwritten|wire.Removed) == 0 {
		// The content is an input already. What may remain to be seen is its time.
		n.superseded = n.kind != unix.S_IFDIR && now.mtime != n.before.mtime
	} else {
		n.superseded = !r.same(&n.before, &now)
	}
	return !n.superseded
}

// look notes that the run learns something of the path.
func (r *Recorder) look(n *node, use int) {
	if n.kind == 0 {
		use = wire.Absent
	}
	r.tell(n, use&^n.use != 0 && (n.order == 0 || use&wire.Read != 0 && !n.superseded && n.before.mode != 0))
	if n.order == 0 {
		firstRead := n.use&(wire.Read|wire.Executed) == 0 && use&(wire.Read|wire.Executed) != 0
		if n.use |= use; firstRead && n.before.size <= maxHashed && r.mayChangeUnstamped(n) {
			r.keepContent(n)
		}
	} else if r.original(n) {
		n.use |= use
		r.keepContent(n)
	} else {
		n.later |= use
	}
}

// change notes that the run is about to change the path.
func (r *Recorder) change(a *Access, n *node, use int) {
	if !r.original(n) {
		use &^= wire.BuiltOn | wire.Appended
	}
	switch {
	case n.kind == 0:
		use |= wire.Created
	case n.kind != unix.S_IFREG && use&wire.BuiltOn != 0:
		use = use&^wire.BuiltOn | wire.Checked
		if n.kind == unix.S_IFLNK {
			use |= wire.Followed
		}
	}
	first := n.order == 0
	if first && r.journal != nil {
		if _, err := r.journal.WriteString(n.cpath); err != nil {
			r.gap(wire.GapUnreadable, r.journal.Name())
		}
	}
	n.use |= use
	if first || use&wire.BuiltOn != 0 {
		r.keepContent(n)
	}
	if n.kind == unix.S_IFREG {
		if use&(wire.Removed|wire.Renamed) == 0 {
			if now, _ := n.lstat(); now.links > 1 || r.relinked[now.identity] {
				r.relinked[now.identity] = false
			}
		} else if first && n.before.links > 1 {
			r.relink(n.before)
		}
	}
	r.writes++
	n.order, n.gone, n.inspected = r.writes, use&wire.Removed != 0, false
	r.tellChange(n, first)
	n.changing++
	a.thread.changing = append(a.thread.changing, n)
}

// keepContent hashes a file whose content is an input, before it is lost.
func (r *Recorder) keepContent(n *node) {
	if n.sum != "" || n.before.kind() != unix.S_IFREG || n.use&(wire.Read|wire.Executed|wire.BuiltOn) == 0 {
		return
	}
	if n.before.size > maxHashed {
		r.gap(wire.GapTooLarge, fmt.Sprint(n.path(), " is changed and holds more than ", maxHashed>>30, " GiB"))
		return
	}
	sum, err := hash(n)
	if now, _ := n.lstat(); !r.same(&n.before, &now) {
		n.changed = true
	} else if err != nil {
		r.gap(wire.GapUnreadable, n.path())
	}
	n.sum = sum
}

// openFile opens a node that should be a regular file, and does not hang if it has become a FIFO.
func openFile(n *node) (*os.File, error) {
	return os.OpenFile(n.path(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}

func hash(n *node) (string, error) {
	file, err := openFile(n)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, io.LimitReader(file, n.before.size+1)); err != nil {
		return "", err
	}
	return string(digest.Sum(nil)), nil
}
