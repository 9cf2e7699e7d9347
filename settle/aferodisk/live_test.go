package aferodisk_test

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/aferodisk"
	"github.com/fsclock/fsclock/settle/internal/disk"
)

// watching makes each run one scan of the shipped Live. The second sets the watches, so
// it takes two runs before the one that is judged. It notes in spared that a watch counted.
func watching(at string, planted flaw, spared *atomic.Bool) fsmodel.Subject {
	return watchingSome(at, settle.Selection{}, planted, spared)
}

func watchingSome(at string, sel settle.Selection, planted flaw, spared *atomic.Bool) fsmodel.Subject {
	return fsmodel.Resident(func(ctx context.Context, fsys afero.Fs, _ fsmodel.Clock) (func() (string, error), error) {
		flawed := &flawedDisk{flaw: planted}
		if flawed.FS = aferodisk.New(fsys); planted == noFiringOnOpen {
			flawed.FS = aferodisk.New(deafToOpens{fsys.(*fsmodel.FS)})
		}
		opts := settle.Options{Disk: flawed, Workers: 1, NoState: true}
		if planted == shipped {
			opts.Disk = flawed.FS
		}
		index, err := settle.Open(at, opts)
		if err != nil {
			return nil, err
		}
		live := index.Live(sel)
		return func() (string, error) {
			snapshot, err := live.Scan(ctx)
			if flawed.afterScan(); err != nil {
				return "", err
			}
			if index.Stats().Watched > 0 {
				spared.Store(true)
			}
			return short(snapshot.Digest()), nil
		}, nil
	})
}

var everyAction = slices.Concat(fsmodel.DefaultActions(), fsmodel.WatchActions())

func TestLiveOnEveryProfile(t *testing.T) {
	profiles := fsmodel.Profiles()
	if narrow() {
		profiles = []fsmodel.Profile{fsmodel.Linux250Hz, fsmodel.Overlay}
	}
	eachProfile(t, profiles, func(t *testing.T, profile fsmodel.Profile) {
		config := fsmodel.Config{Profile: profile, Actions: everyAction, Files: []string{fileB}, Bounds: fsmodel.Bounds{Runs: 2, Edits: 1}}
		if *full {
			config.Files, config.Bounds = nil, fsmodel.Bounds{Runs: 3, Edits: 1, Ticks: 1, Crashes: 1}
		}
		var spared atomic.Bool
		if fsmodel.Test(t, watching(root, shipped, &spared), config); spared.Load() != (profile.Type == "ext4") {
			t.Errorf("a watch spared a stat: %t", spared.Load())
		}
	})
}

func TestLiveWithItsRootSwappedFromAbove(t *testing.T) {
	config := fsmodel.Config{Actions: fsmodel.WatchActions(), Files: []string{fileB}, Bounds: fsmodel.Bounds{Runs: 2, Edits: 1}}
	fsmodel.Test(t, watching("/work/sub", shipped, new(atomic.Bool)), config)
}

func TestLiveUnderChangingIgnoreRules(t *testing.T) {
	const rules = "/work/sub/.gitignore"
	fsmodel.Test(t, watchingSome(root, settle.Selection{Gitignore: true}, shipped, new(atomic.Bool)), fsmodel.Config{
		Setup: func(fsys *fsmodel.FS) error {
			return errors.Join(
				fsys.MkdirAll("/work/sub/deep", 0o755),
				afero.WriteFile(fsys, "/work/sub/deep/a", []byte("a"), 0o644),
				afero.WriteFile(fsys, "/work/sub/deep/b", []byte("b"), 0o644),
				afero.WriteFile(fsys, rules, []byte("a"), 0o644)) // which an edit turns to "b"
		},
		Actions: everyAction, Files: []string{rules}, Bounds: fsmodel.Bounds{Runs: 2, Edits: 1},
	})
}

// Each of these is harmless alone, and matters only before or after a change.
func TestLiveWhenWatchesAreLostOrRefused(t *testing.T) {
	if effort.Quick() {
		t.Skip("too slow for -short or -race")
	}
	for _, loss := range []fsmodel.Action{"read", "overflow", "refuse-watch"} {
		t.Run(string(loss), func(t *testing.T) {
			t.Parallel()
			config := fsmodel.Config{Actions: []fsmodel.Action{loss, fsmodel.Write}, Files: []string{fileB}, Bounds: fsmodel.Bounds{Runs: 2, Edits: 2}}
			fsmodel.Test(t, watching("/work/sub", shipped, new(atomic.Bool)), config)
		})
	}
}

// A flaw is planted under the shipped code, in the seam, where it undoes one of its steps.
type flaw string

const (
	shipped          flaw = ""
	onlyWrapped      flaw = "none"
	writersTestFirst flaw = "the test for writers comes before the watch"
	noFiringOnOpen   flaw = "an open fires nothing"
	scanFirst        flaw = "a watch counts though the scan came before it"
	noFolderID       flaw = "a folder is known by its path"
)

func TestCheckerCatchesFlawedWatching(t *testing.T) {
	for _, planted := range []flaw{onlyWrapped, writersTestFirst, noFiringOnOpen, scanFirst, noFolderID} {
		t.Run(string(planted), func(t *testing.T) {
			t.Parallel()
			result := fsmodel.Check(t.Context(), watching(root, planted, new(atomic.Bool)), fsmodel.Config{
				Actions: []fsmodel.Action{fsmodel.Write, "mapped-late", fsmodel.SwapDir},
				Files:   []string{fileB}, Bounds: fsmodel.Bounds{Runs: 2, Edits: 1},
			})
			want := fsmodel.Stale
			if planted == onlyWrapped {
				want = fsmodel.Pass
			}
			if t.Log(result); result.Verdict != want {
				t.Errorf("want the verdict %s", want)
			}
		})
	}
}

type flawedDisk struct {
	disk.FS
	flaw    flaw
	putOff  []func()
	renamed map[disk.WatchID]disk.WatchID // from the real number of a watch that was put off
}

func (d *flawedDisk) afterScan() {
	for _, step := range d.putOff {
		step()
	}
	d.putOff = nil
}

func (d *flawedDisk) OpenDir(name string) (disk.Dir, error) {
	dir, err := d.FS.OpenDir(name)
	return flawedDir{dir, d, name}, err
}

type flawedDir struct {
	disk.Dir
	disk *flawedDisk
	path string
}

func (d flawedDir) OpenDir(name string, follow bool) (disk.Dir, error) {
	dir, err := d.Dir.OpenDir(name, follow)
	if err != nil {
		return nil, err
	}
	return flawedDir{dir, d.disk, path.Join(d.path, name)}, nil
}

func (d flawedDir) Stat() (disk.Stat, error) { return d.Lstat(".") }

func (d flawedDir) Lstat(name string) (disk.Stat, error) {
	stat, err := d.Dir.Lstat(name)
	if d.disk.flaw == noFolderID && stat.Mode.Type() == fs.ModeDir {
		stat.Inode = disk.Fingerprint(path.Join(d.path, name))
	}
	return stat, err
}

func (d flawedDir) Open(name string) (disk.File, error) {
	file, err := d.Dir.Open(name)
	if err != nil {
		return nil, err
	}
	return &flawedFile{File: file}, nil
}

type flawedFile struct {
	disk.File
	tested   *disk.Writers
	keptOpen bool
}

func (f *flawedFile) Writers() disk.Writers {
	if f.tested != nil {
		return *f.tested
	}
	return f.File.Writers()
}

func (f *flawedFile) Close() error {
	if f.keptOpen {
		return nil
	}
	return f.File.Close()
}

type flawedWatcher struct {
	disk.Watcher
	*flawedDisk
}

func (d *flawedDisk) NewWatcher() (disk.Watcher, error) {
	watcher, err := disk.NewWatcher(d.FS)
	d.renamed = map[disk.WatchID]disk.WatchID{}
	return flawedWatcher{watcher, d}, err
}

func (w flawedWatcher) WatchDir(dir disk.Dir) (disk.WatchID, error) {
	return w.Watcher.WatchDir(dir.(flawedDir).Dir)
}

func (w flawedWatcher) WatchFile(open disk.File) (disk.WatchID, error) {
	file := open.(*flawedFile)
	switch w.flaw {
	case writersTestFirst:
		file.tested = new(file.Writers())
	case scanFirst:
		promised := disk.WatchID(-1 - len(w.renamed) - len(w.putOff))
		file.keptOpen, w.putOff = true, append(w.putOff, func() {
			id, _ := w.Watcher.WatchFile(file.File)
			w.renamed[id] = promised
			file.File.Close()
		})
		return promised, nil
	}
	return w.Watcher.WatchFile(file.File)
}

func (w flawedWatcher) Drain(fired func(disk.WatchID)) disk.Drained {
	return w.Watcher.Drain(func(id disk.WatchID) {
		fired(id)
		fired(w.renamed[id])
	})
}

// deafToOpens is a model whose watches never fire on an open.
type deafToOpens struct{ *fsmodel.FS }

type modelFile interface {
	afero.File
	fs.ReadDirFile
	At() (afero.Fs, error)
	Mount() (fsType string, volume, instance uint64, err error)
	HasWriters() (bool, error)
	Watch(onOpen bool) (int, error)
}

type deafFile struct{ modelFile }

func (d deafToOpens) OpenEntry(name string, follow bool) (afero.File, error) {
	file, err := d.FS.OpenEntry(name, follow)
	if err != nil {
		return nil, err
	}
	return deafFile{file.(modelFile)}, nil
}

func (f deafFile) Watch(bool) (int, error) { return f.modelFile.Watch(false) }

func (f deafFile) At() (afero.Fs, error) {
	below, err := f.modelFile.At()
	if err != nil {
		return nil, err
	}
	return deafToOpens{below.(*fsmodel.FS)}, nil
}
