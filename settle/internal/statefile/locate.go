package statefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// FolderName is the state folder inside a root.
const FolderName = ".settle"

const rootIDSize = 8

// Location says where a root's state lives. Both paths are absolute.
type Location struct {
	Shared string // what any root may use: the result store
	Own    string // what speaks of this root alone: its index and marks
	// Refused says why the root's own state folder is passed over, if the user should know.
	Refused error

	top, own *Folder
	// A root's marks may lie in other folders than own: earlier, which it had before,
	// and meanwhile, which it had for as long as it could not be written.
	earlier   []*Folder
	meanwhile *Folder
}

// Locate picks the state folder: stateDir if given, else SETTLE_DIR, else
// .settle in the root, else, when that is a symlink or cannot be written, the
// user's cache folder. It creates none of them.
func Locate(fsys disk.FS, root, stateDir string) Location {
	if abs, err := fsys.Abs(root); err == nil {
		root = abs
	}
	env := fsys.Env()
	if stateDir = cmp.Or(stateDir, env.StateDir); stateDir != "" {
		return outsideRoot(fsys, root, stateDir)
	}
	inRoot := newState(fsys, root, step{FolderName, anyones}).top
	l := Location{Shared: inRoot.Path(), Own: inRoot.Path(), top: inRoot, own: inRoot}
	if env.CacheDir == "" {
		return l
	}
	cacheDir := disk.Join(env.CacheDir, "settle")
	writable, err := canHoldState(fsys, root)
	if writable {
		l.meanwhile = newState(fsys, cacheDir).top.below(rootsFolder, owned).below(rootID(root), anyones)
		return l
	}
	l = outsideRoot(fsys, root, cacheDir)
	l.earlier = append(l.earlier, inRoot)
	if errors.Is(err, disk.ErrSymlink) {
		l.Refused = fmt.Errorf("%s is a symlink, which is not followed: remove it, or name its target in SETTLE_DIR", inRoot.Path())
	}
	return l
}

func outsideRoot(fsys disk.FS, root, stateDir string) Location {
	if abs, err := fsys.Abs(stateDir); err == nil {
		stateDir = abs
	}
	top := newState(fsys, stateDir).top
	roots := top.PerUser(rootsFolder)
	l := Location{Shared: stateDir, top: top, own: top.below(roots, owned).below(rootID(root), anyones)}
	l.Own = l.own.Path()
	if roots != rootsFolder { // an earlier release had one for all users
		l.earlier = []*Folder{top.below(rootsFolder, anyones).below(rootID(root), anyones)}
	}
	return l
}

func rootID(root string) string {
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:rootIDSize])
}

func isRootID(name string) bool {
	id, err := hex.DecodeString(name)
	return err == nil && len(id) == rootIDSize
}

func canHoldState(fsys disk.FS, root string) (bool, error) {
	path := disk.Join(root, FolderName)
	if stat, err := fsys.Lstat(path); err == nil && stat.Mode.Type() == fs.ModeSymlink {
		return false, disk.ErrSymlink
	} else if err != nil || !stat.Mode.IsDir() {
		path = root
	}
	dir, err := fsys.OpenDir(path)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	return dir.Writable(), nil
}

// OwnFolder returns the folder at Own.
func (l Location) OwnFolder() *Folder { return l.own }

// Private returns a folder in Shared that only this user can enter.
func (l Location) Private(name string) *Folder { return l.top.below(l.top.PerUser(name), private) }

// OwnPrivate is Private for what speaks of this root alone.
func (l Location) OwnPrivate(name string) *Folder {
	if _, id := disk.Split(l.Own); l.Own != l.Shared {
		return l.Private(name).Below(id)
	}
	return l.Private(name)
}

// Latest finds the newest copy of a file that was written to OwnFolder under its
// PerUser name, wherever that folder was at the time. A user who has no copy
// gets another's if they may read it. If there is none, it says where one would go.
func (l Location) Latest(name string) (*Folder, string) {
	folder, file, written := l.own, l.own.PerUser(name), (*disk.Time)(nil)
	consider := func(other *Folder) {
		if name, stat, ok := other.readableCopy(name); ok && (written == nil || stat.Mtime.Time().After(written.Time())) {
			folder, file, written = other, name, &stat.Mtime
		}
	}
	consider(l.own)
	for _, other := range l.earlier {
		consider(other)
	}
	// By itself that copy may be of another tree, which once had this path.
	if l.meanwhile != nil && written != nil {
		consider(l.meanwhile)
	}
	return folder, file
}

func (f *Folder) readableCopy(name string) (string, disk.Stat, bool) {
	dir, err := f.Open()
	if err != nil {
		return "", disk.Stat{}, false
	}
	defer dir.Close()
	for _, name := range []string{f.state.withUser(name), name} {
		stat, err := dir.Lstat(name)
		if err != nil {
			continue
		}
		// Any other failure is left for the reader to report.
		if file, err := dir.Open(name); err == nil {
			file.Close()
		} else if errors.Is(err, fs.ErrPermission) && f.state.isAnothers(dir, name) {
			continue
		}
		return name, stat, true
	}
	return "", disk.Stat{}, false
}
