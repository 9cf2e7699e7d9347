package disk_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/disk/disktest"
)

func TestNativeConforms(t *testing.T) {
	disktest.Run(t, func(t *testing.T) (disk.FS, string) {
		return disk.Native(), filepath.ToSlash(t.TempDir())
	})
}

func TestPortableConforms(t *testing.T) {
	disktest.Run(t, func(t *testing.T) (disk.FS, string) {
		if runtime.GOOS == "windows" && strings.HasSuffix(t.Name(), "/rename") {
			t.Skip("package os cannot replace an open file on Windows, which is served by the native back end")
		}
		return disk.Portable(), filepath.ToSlash(t.TempDir())
	})
}

func TestAdoptedFileStaysOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	if err := os.WriteFile(path, []byte("text"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, fsys := range []disk.FS{disk.Native(), disk.Portable()} {
		owner, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer owner.Close()
		file, err := fsys.Adopt(owner)
		if err != nil {
			t.Fatal(err)
		}
		if stat, err := file.Stat(); stat.Size != 4 || err != nil || file.Writers() == disk.WritersPresent {
			t.Errorf("%T: %+v, %v, writers %d", fsys, stat, err, file.Writers())
		}
		if text, err := io.ReadAll(owner); string(text) != "text" {
			t.Errorf("%T: the owner then read %q, %v", fsys, text, err)
		}
	}
}
