package statefile

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// FolderName is the state folder inside a root.
const FolderName = ".settle"

// Location says where a root's state lives. Both paths are absolute.
type Location struct {
	Shared string // what any root may use: the result store
	Own    string // what speaks of this root alone: its index, marks and tables
}

// Locate picks the state folder: stateDir if given, else SETTLE_DIR, else
// .settle in the root, else, when that cannot be written, the user's cache
// folder. It creates nothing.
func Locate(fsys disk.FS, root, stateDir string) Location {
	if abs, err := fsys.Abs(root); err == nil {
		root = abs
	}
	env := fsys.Env()
	if stateDir == "" {
		stateDir = env.StateDir
	}
	if stateDir == "" {
		inRoot := disk.Join(root, FolderName)
		if env.CacheDir == "" || canHoldState(fsys, root) {
			return Location{Shared: inRoot, Own: inRoot}
		}
		stateDir = disk.Join(env.CacheDir, "settle")
	}
	if abs, err := fsys.Abs(stateDir); err == nil {
		stateDir = abs
	}
	id := sha256.Sum256([]byte(root))
	return Location{Shared: stateDir, Own: disk.Join(stateDir, rootsFolder+"/"+hex.EncodeToString(id[:8]))}
}

// rootsFolder holds each root's own state in a folder that several roots share.
const rootsFolder = "roots"

func canHoldState(fsys disk.FS, root string) bool {
	dir, err := fsys.OpenDir(disk.Join(root, FolderName))
	if err != nil {
		if dir, err = fsys.OpenDir(root); err != nil {
			return false
		}
	}
	defer dir.Close()
	return dir.Writable()
}
