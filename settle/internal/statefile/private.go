package statefile

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Local state is made from files that others may not read, so it is private.
// Only the top of a state folder follows the umask, and there each user has
// names of their own: the first to come takes "store", and user 1000 "store.1000".

const ownerOnly fs.FileMode = 0o700

// The names at the top of a state folder.
const (
	StoreFolder  = "store"
	TablesFolder = "tables"
	IndexPrefix  = "index-"
	MarkPrefix   = "mark-"
	// rootsFolder holds each root's own state in a folder that several roots share.
	rootsFolder = "roots"
)

// access says whose a folder is.
type access uint8

const (
	anyones access = iota // each file in it is private by itself
	owned                 // it must be this user's
	private               // and if others can enter it, that is put right
)

func (a access) perm() fs.FileMode {
	if a == anyones {
		return fs.ModePerm
	}
	return ownerOnly
}

var errNotOurs = errors.New("belongs to another user")

// state is what the Folders of one state folder share.
type state struct {
	top       *Folder
	user      int
	tightened atomic.Bool
	creator   atomic.Pointer[uint32]
}

func newState(fsys disk.FS, base string, steps ...step) *state {
	s := &state{user: fsys.Env().User}
	s.top = &Folder{fsys: fsys, base: base, steps: steps, state: s}
	return s
}

// isAnothers reports whether an entry is there and belongs to another user.
func (s *state) isAnothers(dir disk.Dir, name string) bool {
	stat, err := dir.Lstat(name)
	return err == nil && s.user >= 0 && stat.Owner != uint32(s.user) && !s.createsAs(stat.Owner, dir)
}

// createsAs reports whether this user's new files get that owner, which is someone
// else on FAT, on many network mounts, and in a folder that a VM shares.
func (s *state) createsAs(owner uint32, dir disk.Dir) bool {
	if known := s.creator.Load(); known != nil {
		return *known == owner
	}
	name := TempName()
	file, err := dir.Create(name, 0o600)
	if err != nil {
		return false
	}
	file.Close()
	defer dir.Remove(name)
	created, err := dir.Lstat(name)
	if err == nil {
		s.creator.Store(&created.Owner)
	}
	return err == nil && created.Owner == owner
}

func (s *state) withUser(name string) string { return name + "." + strconv.Itoa(s.user) }

// PerUser returns the name under which this user keeps name in a folder of local state.
func (f *Folder) PerUser(name string) string {
	if f.state.user < 0 {
		return name
	}
	dir, err := f.Open()
	if err != nil {
		return name
	}
	defer dir.Close()
	second := f.state.withUser(name)
	if _, err := dir.Lstat(second); err == nil || f.state.isAnothers(dir, name) {
		return second
	}
	return name
}

// admit checks a folder on the way down.
func (s *state) admit(parent disk.Dir, step step) error {
	if step.access == anyones {
		return nil
	}
	if s.isAnothers(parent, step.name) {
		return &fs.PathError{Op: "open", Path: step.name, Err: errNotOurs}
	}
	if step.access == private && s.closeUp(parent, step.name) {
		s.tighten()
	}
	return nil
}

// closeUp takes others' rights to an entry of this user's, and reports whether
// it did. A filesystem that keeps no permissions has none to take.
func (s *state) closeUp(dir disk.Dir, name string) bool {
	stat, err := dir.Lstat(name)
	return err == nil && s.isOpen(stat) && !s.isAnothers(dir, name) && dir.Chmod(name, stat.Mode&ownerOnly) == nil
}

// isOpen is false where there are no user IDs, as on Windows, whose modes say nothing of who may read.
func (s *state) isOpen(stat disk.Stat) bool {
	return s != nil && s.user >= 0 && stat.Mode.Perm()&^ownerOnly != 0
}

// tighten makes private all that an earlier release, or a copy, left open.
func (s *state) tighten() {
	if s == nil || s.user < 0 || s.tightened.Swap(true) {
		return
	}
	top, err := s.top.Open()
	if err != nil {
		return
	}
	defer top.Close()
	s.closeUp(top, StoreFolder)
	s.closeUp(top, TablesFolder)
	if inRoot := len(s.top.steps) > 0; inRoot {
		s.closeUpRoot(top, ".")
	} else if roots, err := top.OpenDir(rootsFolder, false); err == nil {
		defer roots.Close()
		for _, name := range namesIn(roots, isRootID) {
			s.closeUpRoot(roots, name)
		}
	}
}

// closeUpRoot goes file by file, since other users may have marks in the same folder.
func (s *state) closeUpRoot(parent disk.Dir, name string) {
	dir, err := parent.OpenDir(name, false)
	if err != nil {
		return
	}
	defer dir.Close()
	ours := func(name string) bool {
		return strings.HasPrefix(name, IndexPrefix) || strings.HasPrefix(name, MarkPrefix)
	}
	for _, name := range namesIn(dir, ours) {
		s.closeUp(dir, name)
	}
}
