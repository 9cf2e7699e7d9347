// Package aferodisk runs settle on any afero.Fs.
//
// afero has no change times, mounts or clock, so on a plain afero.Fs no stamp
// is trusted and every file is read every time. A filesystem earns more by
// having the methods below, as fsmodel.FS does. They use standard types only.
// settle's own policy then judges each mount by the type that it reports.
//
// Stamps are trusted only with all of these:
//
//	Fs        Clocks() (now, coarse time.Time, boot uint64, origin time.Time)
//	          Sleep(time.Duration)
//	          DirtyFor() time.Duration
//	          MountOf(name string) (fsType string, volume, instance uint64, err error)
//	File      Mount() (fsType string, volume, instance uint64, err error)
//	FileInfo  ChangeTime() time.Time
//	          FileID() (device, inode uint64)
//
// Each of these is used if it is there:
//
//	Fs        OpenEntry(name string, follow bool) (afero.File, error) // never waits on a FIFO
//	          CreateUnnamed(dir string) (afero.File, error)
//	          Writable(dir string) bool
//	          VolumeTraits(volume uint64) (readOnly, journal bool)
//	File      At() (afero.Fs, error) // resolves relative names from this directory
//	          HasWriters() (bool, error)
//	          DirectAccess() bool
//	          StoreMapped(pause func() error) error // pauses after the load and after the store
//	          Touch(mtime time.Time) error
//	FileInfo  Sequence() uint64
//
// A settle.Live uses watches if the Fs has StartWatching, StopWatching, Unwatch and
// FiredWatches, and its files have At and Watch, all as fsmodel.FS defines them.
//
// The types "overlay", "ntfs", "refs" and "apfs" must pass a self-test, which takes
// StoreMapped and Touch. "ntfs" and "refs" also need a journal, and "apfs" a Sequence.
package aferodisk

import (
	"context"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

type machine interface {
	Clocks() (now, coarse time.Time, boot uint64, origin time.Time)
	Sleep(time.Duration)
	DirtyFor() time.Duration
	MountOf(name string) (fsType string, volume, instance uint64, err error)
}

type volumeDescriber interface {
	VolumeTraits(volume uint64) (readOnly, journal bool)
}

type identified interface {
	ChangeTime() time.Time
	FileID() (device, inode uint64)
}

// New returns a value for the Disk field of settle.Options or settle.Stamper.
// It ignores SETTLE_DIR and the user's cache folder, which name real paths.
// On a filesystem with its own clock, the temporary folder is /tmp.
func New(fsys afero.Fs) disk.FS {
	d := &aferoDisk{fsys: fsys}
	d.machine, _ = fsys.(machine)
	return d
}

type aferoDisk struct {
	fsys       afero.Fs
	machine    machine     // nil means the host's clock, and no known mount
	identifies atomic.Bool // a FileInfo was seen to have a change time and an ID
}

func (d *aferoDisk) start() *dir { return &dir{disk: d, fsys: d.fsys, path: "."} }

func (d *aferoDisk) OpenDir(path string) (disk.Dir, error) { return d.start().OpenDir(path, true) }

func (d *aferoDisk) Lstat(path string) (disk.Stat, error) { return d.start().Lstat(path) }

func (d *aferoDisk) Adopt(open fs.File) (disk.Handle, error) {
	if f, ok := open.(afero.File); ok {
		return &file{f, d}, nil
	}
	return disk.Portable().Adopt(open)
}

// Abs leaves a path alone where there is no telling what it is relative to.
func (d *aferoDisk) Abs(path string) (string, error) {
	switch d.fsys.(type) {
	case *afero.OsFs, afero.OsFs:
		return disk.Portable().Abs(path)
	case machine:
		return disk.Join("/", path), nil
	}
	return path, nil
}

func (d *aferoDisk) Env() disk.Env {
	if d.machine == nil {
		return disk.Env{User: -1}
	}
	return disk.Env{User: -1, TempDir: "/tmp"}
}

func (d *aferoDisk) Clock() disk.Clock {
	if d.machine == nil {
		return disk.Portable().Clock()
	}
	var clock disk.Clock
	clock.Now, clock.Floor, clock.Boot, clock.Origin = d.machine.Clocks()
	return clock
}

func (d *aferoDisk) Sleep(ctx context.Context, duration time.Duration) error {
	if d.machine == nil {
		return disk.Portable().Sleep(ctx, duration)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	d.machine.Sleep(duration)
	return nil
}

func (d *aferoDisk) DirtyFor() time.Duration {
	if d.machine == nil {
		return disk.Portable().DirtyFor()
	}
	return d.machine.DirtyFor()
}

func (d *aferoDisk) stat(info fs.FileInfo, err error) (disk.Stat, error) {
	if err != nil {
		return disk.Stat{}, err
	}
	stat := disk.StatOf(info)
	if id, ok := info.(identified); ok {
		stat.Ctime = disk.TimeOf(id.ChangeTime())
		stat.Device, stat.Inode = id.FileID()
		d.identifies.Store(true)
	}
	if counted, ok := info.(interface{ Sequence() uint64 }); ok {
		stat.Sequence = counted.Sequence()
	}
	return stat, nil
}

// vouchFor completes a mount's facts, or hides them unless stats carry what a stamp is made of.
func (d *aferoDisk) vouchFor(mount disk.Mount, stat func() (disk.Stat, error)) (disk.Mount, error) {
	if !d.identifies.Load() {
		if _, err := stat(); err != nil || !d.identifies.Load() {
			return disk.Mount{}, err
		}
	}
	if asker, ok := d.fsys.(volumeDescriber); ok {
		mount.ReadOnly, mount.Journal = asker.VolumeTraits(mount.Volume)
	}
	return mount, nil
}
