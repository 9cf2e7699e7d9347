package trace

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode"

	"github.com/fsclock/fsclock/settle/trace/internal/wire"
)

// A Report is what a run did with files.
type Report struct {
	// Paths has each folder before its entries, and those sorted by name.
	// It has nothing from /proc, /sys or /dev, except /dev/shm.
	Paths []Path
	// Programs has what was executed, interpreters included, in order of first use.
	Programs []Program
	// Inherited has the descriptors, beyond the three streams, that the command began with.
	Inherited []Descriptor
	Umask     fs.FileMode
	Gaps      []Gap
}

// Whole reports whether the report accounts for all of the run.
func (r *Report) Whole() bool {
	for i := range r.Paths {
		if r.Paths[i].Changed {
			return false
		}
	}
	return len(r.Gaps) == 0
}

// A Path is one file's part in a run.
type Path struct {
	// Name is absolute, and none of its parents was a link when it was used.
	Name string
	Use  Use
	// Before is the lstat at first use, ahead of any change by the run. After is the lstat at the end.
	Before, After State
	// Changed says that something other than a traced call on this path changed it during the run:
	// another process, or a write through another hard link. An entry that came to a listed folder or
	// left it counts, and may have no Use and no Before. A folder's own times do not count.
	Changed bool
	// Sum is the SHA-256 of the content before the run, if the run read or built on that and
	// then set out to change the path, or if another process may have had it open for writing.
	// Otherwise it is nil, and an input's content is still there.
	Sum *[32]byte
	// Entries is what a Listed folder held before the run's own changes, sorted by name.
	Entries []Entry
	// Order rises with the last call that opened the path for writing or changed it. It is 0 unless Written.
	Order int
}

// Input reports whether the run depends on what was at the path before it.
func (p *Path) Input() bool { return p.Use&Inputs != 0 }

// Written reports whether the run changed the path. An attempt that left no mark does not count.
func (p *Path) Written() bool { return p.Order != 0 }

// Scratch reports whether the run made the path and removed it again.
func (p *Path) Scratch() bool { return p.Written() && !p.Before.Exists && !p.After.Exists }

// A State is the result of an lstat. It is zero if nothing is there.
type State struct {
	Exists              bool
	Mode                fs.FileMode
	Size                int64
	ModTime, ChangeTime int64 // nanoseconds since 1970
	Device, Inode       uint64
	Links, User, Group  uint32
	Target              string // of a symbolic link
}

// An Entry is a name in a folder.
type Entry struct {
	Name string
	Kind fs.FileMode // the type bits
}

// A Program is a file that was executed.
type Program struct {
	Path string // its real path
	Name string // the last element of the path that it was run by, which may be a link's
}

// A Descriptor is an inherited open file.
type Descriptor struct {
	Number             int
	Target             string // a path, or a name such as pipe:[123]
	Mode               fs.FileMode
	Readable, Writable bool
	// Used says that the run read, wrote, mapped or copied it. The null device is never used.
	Used bool
}

// A Use is a set of ways in which a path was used.
type Use uint32

// What the run learned of the state before it.
const (
	Read     Use = wire.Read     // opened for reading, or given another hard link
	Executed Use = wire.Executed // as a program or as an interpreter
	Statted  Use = wire.Statted  // its whole stamp was shown
	Checked  Use = wire.Checked  // its kind or mode decided a call, such as access, mkdir or unlink
	Followed Use = wire.Followed // a link that was crossed or read
	Searched Use = wire.Searched // a folder that a path went through
	Listed   Use = wire.Listed   // also a folder that was removed or renamed
	Absent   Use = wire.Absent   // the first missing name of a path, or one that had to be missing to be made
	BuiltOn  Use = wire.BuiltOn  // changed or moved with its old content kept

	Inputs Use = wire.Inputs
)

// What the run did. Writing in place is [BuiltOn], with none of these.
const (
	Overwritten Use = wire.Overwritten // truncated on opening, or renamed onto
	Appended    Use = wire.Appended    // opened only to append, which builds on it or makes it
	Created     Use = wire.Created     // made at a time when nothing was there
	Removed     Use = wire.Removed     // at some time; see After for the end
	Renamed     Use = wire.Renamed     // from here or to here, alone or with its folder
	TimesSet    Use = wire.TimesSet
	ModeSet     Use = wire.ModeSet
	AttrSet     Use = wire.AttrSet // its owner or an extended attribute; of a new file, only an attribute that it still has

	// Revisited says that the run looked at the path after changing it. That is no input.
	Revisited Use = wire.Revisited
)

var useNames = [...]string{
	"read", "executed", "statted", "checked", "followed", "searched", "listed", "absent", "built-on",
	"overwritten", "appended", "created", "removed", "renamed", "times-set", "mode-set", "attr-set", "revisited",
}

func (u Use) String() string {
	var names []string
	for i, name := range useNames {
		if u&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// A Gap is something that the run did and the report cannot account for.
type Gap struct {
	Kind    GapKind
	Subject string // the path, address, call or limit
}

// A GapKind is a kind of [Gap].
type GapKind int

const (
	GapSocket     GapKind = wire.GapSocket     // a local socket that the run did not bind, and no name service
	GapNetwork    GapKind = wire.GapNetwork    // likewise, an address
	GapSurvivor   GapKind = wire.GapSurvivor   // a process that outlived the command
	GapCall       GapKind = wire.GapCall       // a 32-bit, x32 or unknown call, or one that bypasses paths
	GapMount      GapKind = wire.GapMount      // mount, chroot, setns and the like
	GapUnreadable GapKind = wire.GapUnreadable // memory or a file that the tracer may not read
	GapPrivileged GapKind = wire.GapPrivileged // a setuid, setgid or setcap program, which ran without its privileges
	GapSpecial    GapKind = wire.GapSpecial    // a FIFO or device, or a path in /proc, /sys or /dev not known to be harmless
	GapTerminal   GapKind = wire.GapTerminal   // /dev/tty
	GapSignals    GapKind = wire.GapSignals    // a process that could not be kept from EINTR, as under a debugger
	GapTooLarge   GapKind = wire.GapTooLarge   // past MaxPaths, 1,000 gaps, or 4 GiB in a file that needs a Sum
	GapNoExec     GapKind = wire.GapNoExec     // the command's own exec was not seen
	GapProcess    GapKind = wire.GapProcess    // a signal to a process outside the run, or a test of whether it lives
	GapLock       GapKind = wire.GapLock       // a flock that did not wait, on a file that was locked already
)

var gapReasons = [...]string{
	GapSocket:     "it used the socket %s",
	GapNetwork:    "it used the network: %s",
	GapSurvivor:   "it left %s running",
	GapCall:       "it made a call that cannot be traced: %s",
	GapMount:      "it changed what paths mean, with %s",
	GapUnreadable: "the tracer cannot read %s",
	GapPrivileged: "it ran %s, which loses its privileges when traced",
	GapSpecial:    "it used the special file %s",
	GapTerminal:   "it opened the terminal, %s",
	GapSignals:    "signals may have interrupted the calls of %s",
	GapTooLarge:   "the trace is too large: %s",
	GapNoExec:     "the tracer did not see its first %s",
	GapProcess:    "it signalled %s, which it did not start",
	GapLock:       "it found %s locked",
}

// String gives the reason in one line, in which "it" is the command.
func (g Gap) String() string {
	subject := g.Subject
	if strings.ContainsFunc(subject, unicode.IsControl) {
		subject = strconv.Quote(subject)
	}
	if g.Kind <= 0 || int(g.Kind) >= len(gapReasons) {
		return subject
	}
	return fmt.Sprintf(gapReasons[g.Kind], subject)
}
