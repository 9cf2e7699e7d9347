package aferodisk

import (
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

type file struct {
	afero.File
	disk *aferoDisk
}

type mappedStorer interface {
	StoreMapped(pause func() error) error
	Touch(mtime time.Time) error
}

type mappableFile struct {
	file
	mappedStorer
}

func (d *aferoDisk) opened(f afero.File, err error) (disk.File, error) {
	if err != nil {
		return nil, err
	}
	if storer, ok := f.(mappedStorer); ok {
		return &mappableFile{file{f, d}, storer}, nil
	}
	return &file{f, d}, nil
}

func (f *file) Stat() (disk.Stat, error) { return f.disk.stat(f.File.Stat()) }

func (f *file) Mount() (mount disk.Mount, err error) {
	mounted, ok := f.File.(interface {
		Mount() (fsType string, volume, instance uint64, err error)
	})
	if !ok || f.disk.machine == nil {
		return disk.Mount{}, nil
	}
	if mount.Type, mount.Volume, mount.Instance, err = mounted.Mount(); err != nil {
		return disk.Mount{}, err
	}
	return f.disk.vouchFor(mount, f.Stat)
}

func (f *file) Writers() disk.Writers {
	tester, ok := f.File.(interface{ HasWriters() (bool, error) })
	if !ok {
		return disk.WritersUnknown
	}
	switch found, err := tester.HasWriters(); {
	case err != nil:
		return disk.WritersUnknown
	case found:
		return disk.WritersPresent
	}
	return disk.WritersNone
}

func (f *file) StatDirect() (disk.Stat, bool, error) {
	stat, err := f.Stat()
	asker, ok := f.File.(interface{ DirectAccess() bool })
	return stat, ok && asker.DirectAccess(), err
}
