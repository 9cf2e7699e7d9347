package statefile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

const largest = 128 << 10

var testFormat = Format{Magic: "test\n", Version: 3, MaxSize: largest, Durable: true}

func writing(data []byte) func(io.Writer) error { return From(bytes.NewReader(data)) }

func newTestFolder(t *testing.T) *Folder {
	return NewFolder(disk.Native(), filepath.ToSlash(t.TempDir())+"/new/"+FolderName)
}

func names(f *Folder) (names []string) {
	entries, _ := os.ReadDir(f.Path())
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	folder := newTestFolder(t)
	for _, size := range []int{0, 10, largest} {
		want := bytes.Repeat([]byte{7}, size)
		if err := folder.Write("sub/file", testFormat, writing(want)); err != nil {
			t.Fatal(err)
		}
		if err := folder.Write("sub/file", testFormat, writing(make([]byte, largest+1))); !errors.Is(err, ErrTooLarge) {
			t.Errorf("past the limit: %v", err)
		}
		if got, err := folder.Read("sub/file", testFormat); err != nil || !bytes.Equal(got.Bytes, want) {
			t.Errorf("%d bytes did not come back: %v", size, err)
		}
	}
	if got := names(folder); !slices.Equal(got, []string{".gitignore", "sub"}) {
		t.Errorf("the folder holds %q", got)
	}
}

func TestEveryFlippedByteIsCaught(t *testing.T) {
	folder := newTestFolder(t)
	if err := folder.Write("file", testFormat, writing([]byte("payload"))); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(folder.Path() + "/file")
	for i := range whole {
		want := ErrDamaged
		if i < len(testFormat.Magic) {
			want = ErrForeign
		} else if i < len(testFormat.Magic)+versionSize {
			want = ErrVersion
		}
		damaged := bytes.Clone(whole)
		damaged[i] ^= 0x10
		if _, err := testFormat.Unframe(damaged); !errors.Is(err, want) {
			t.Errorf("byte %d: %v, want %v", i, err, want)
		}
	}
}

func TestSweepRemovesOnlyAbandonedFiles(t *testing.T) {
	folder := newTestFolder(t)
	live, abandoned, old := TempName(), TempName(), time.Now().Add(-time.Hour)
	for _, name := range []string{live, abandoned, "data"} {
		err := folder.Replace(name, writing(nil))
		if name != live {
			err = errors.Join(err, os.Chtimes(folder.Path()+"/"+name, old, old))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	folder.Sweep()
	if got := names(folder); !slices.Equal(got, []string{".gitignore", live, "data"}) {
		t.Errorf("the folder holds %q", got)
	}
}

func TestRootsThatShareAStateFolderKeepTheirOwnApart(t *testing.T) {
	state := filepath.ToSlash(t.TempDir())
	t.Setenv("SETTLE_DIR", state)
	a, b := Locate(disk.Native(), t.TempDir(), ""), Locate(disk.Native(), t.TempDir(), "")
	if a.Shared != state || b.Shared != state || a.Own == b.Own {
		t.Errorf("%+v and %+v", a, b)
	}
}
