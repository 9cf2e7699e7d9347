package aferodisk_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/disk/disktest"
)

func TestConformance(t *testing.T) {
	for _, profile := range fsmodel.Profiles() {
		t.Run(profile.Name, func(t *testing.T) {
			disktest.Run(t, func(t *testing.T) (disk.FS, string) {
				fsys := fsmodel.New(profile)
				must(t, fsys.Mkdir(root, 0o755))
				return aferodisk.New(fsys), root
			})
		})
	}
	t.Run("OsFs", func(t *testing.T) {
		disktest.Run(t, func(t *testing.T) (disk.FS, string) {
			skipWhereOsFsCannotConform(t)
			return aferodisk.New(afero.NewOsFs()), filepath.ToSlash(t.TempDir())
		})
	})
}

func skipWhereOsFsCannotConform(t *testing.T) {
	if filepath.Separator == '\\' && filepath.Base(t.Name()) == "rename" {
		t.Skip("on Windows package os cannot rename over an open file")
	}
}

// plain hides all but the methods of afero.Fs.
type plain struct{ afero.Fs }

// withoutCtime has mounts and a clock, but stats that are only an fs.FileInfo.
type withoutCtime struct{ *fsmodel.FS }

type plainInfo struct{ fs.FileInfo }

func (w withoutCtime) Stat(name string) (fs.FileInfo, error) {
	info, err := w.FS.Stat(name)
	return plainInfo{info}, err
}

func (w withoutCtime) LstatIfPossible(name string) (fs.FileInfo, bool, error) {
	info, _, err := w.FS.LstatIfPossible(name)
	return plainInfo{info}, true, err
}

func (w withoutCtime) OpenEntry(name string, follow bool) (afero.File, error) {
	open, err := w.FS.OpenEntry(name, follow)
	if err != nil {
		return nil, err
	}
	return struct {
		afero.File
		mounter
	}{plainFile{open}, open.(mounter)}, nil
}

type mounter interface {
	Mount() (string, uint64, uint64, error)
}

type plainFile struct{ afero.File }

func (f plainFile) Stat() (fs.FileInfo, error) {
	info, err := f.File.Stat()
	return plainInfo{info}, err
}

func TestWhatIsMissingMeansUntrusted(t *testing.T) {
	memory := afero.NewMemMapFs()
	must(t, memory.MkdirAll("/work/sub", 0o755))
	must(t, afero.WriteFile(memory, fileA, []byte("a1"), 0o644))
	must(t, afero.WriteFile(memory, fileB, []byte("b1"), 0o644))
	want := newMachine(t, fsmodel.Linux250Hz).scan().listing
	for name, test := range map[string]struct {
		fsys   afero.Fs
		reused int64
	}{
		"the model":      {newMachine(t, fsmodel.Linux250Hz).FS, 2},
		"afero.Fs alone": {plain{newMachine(t, fsmodel.Linux250Hz).FS}, 0},
		"no change time": {withoutCtime{newMachine(t, fsmodel.Linux250Hz).FS}, 0},
		"MemMapFs":       {memory, 0},
		"read-only":      {afero.NewReadOnlyFs(memory), 0},
	} {
		scanWith(t, test.fsys, root, settle.Options{})
		if got := scanWith(t, test.fsys, root, settle.Options{}); got.listing != want || got.Reused != test.reused {
			t.Errorf("%s: %+v, want %q with %d reused", name, got, want, test.reused)
		}
	}
}
