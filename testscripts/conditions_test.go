package testscripts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/trace"
)

// abilities holds the conditions that scripts can test.
type abilities map[string]bool

func (a abilities) condition(name string) (bool, error) {
	holds, known := a[name]
	if !known {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return holds, nil
}

// promisesReuse is written out here, not asked of settle, so that a settle that
// reads everything fails the scripts. macOS has no test for a writer.
func promisesReuse(fsType string) bool {
	return slices.Contains([]string{"ext4", "xfs", "btrfs", "zfs", "ntfs", "refs"}, fsType)
}

func abilitiesOfMount(t *testing.T, root string) abilities {
	at := func(name string) string { return filepath.Join(root, name) }
	mount, err := new(settle.Stamper).Mount(root)
	if err := errors.Join(err, os.WriteFile(at("file"), nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	keepsMode := func(mode fs.FileMode) bool {
		os.Chmod(at("file"), mode)
		info, err := os.Stat(at("file"))
		return err == nil && info.Mode() == mode
	}
	exists := func(name string) bool {
		_, err := os.Lstat(at(name))
		return err == nil
	}
	a := abilities{
		"tracing":   trace.Available() == nil,
		"reuse":     promisesReuse(mount.Type),
		"wine":      runtime.GOOS == "windows" && os.Getenv("WINECONFIGDIR") != "",
		"symlinks":  os.Symlink("file", at("symlink")) == nil && exists("symlink"),
		"hardlinks": os.Link(at("file"), at("link")) == nil,
		"fifos":     mkfifo(at("fifo")) == nil,
		"anyname":   os.WriteFile(at("a\n\\\xff"), nil, 0o666) == nil,
		"casefold":  exists("FILE"),
		"execbit":   keepsMode(0o755) && keepsMode(0o644),
	}
	temp, err := new(settle.Stamper).Mount(os.TempDir())
	a["tempreuse"] = err == nil && promisesReuse(temp.Type)
	os.Chmod(at("file"), 0)
	_, err = os.ReadFile(at("file"))
	a["permissions"] = errors.Is(err, fs.ErrPermission)
	t.Logf("%s is on %s: %v", root, mount.Type, a)
	return a
}

func abilitiesOfProfile(profile fsmodel.Profile) abilities {
	return abilities{
		"tracing":     false,
		"reuse":       promisesReuse(profile.Type),
		"wine":        false,
		"symlinks":    true,
		"hardlinks":   true,
		"fifos":       true,
		"anyname":     true,
		"casefold":    profile.FoldsCase,
		"execbit":     true,
		"permissions": false,
	}
}
