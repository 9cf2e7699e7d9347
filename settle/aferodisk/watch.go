package aferodisk

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

type watchable interface {
	StartWatching() (limit int, err error)
	StopWatching() error
	Unwatch(id int) error
	FiredWatches() (ids []int, lost, remounted bool, err error)
}

type watcher struct {
	disk  *aferoDisk
	fsys  watchable
	limit int
}

func (d *aferoDisk) NewWatcher() (disk.Watcher, error) {
	fsys, ok := d.fsys.(watchable)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	limit, err := fsys.StartWatching()
	if err != nil {
		return nil, err
	}
	return &watcher{d, fsys, limit}, nil
}

func (w *watcher) WatchFile(open disk.File) (disk.WatchID, error) {
	if f, ok := open.(interface{ unwrap() afero.File }); ok {
		return watch(f.unwrap(), true)
	}
	return 0, errors.ErrUnsupported
}

func (f *file) unwrap() afero.File { return f.File }

func (w *watcher) WatchDir(open disk.Dir) (disk.WatchID, error) {
	if d, ok := open.(*dir); ok {
		return watch(d.handle, false)
	}
	return 0, errors.ErrUnsupported
}

func watch(open afero.File, onOpen bool) (disk.WatchID, error) {
	f, ok := open.(interface {
		Watch(onOpen bool) (int, error)
	})
	if !ok {
		return 0, errors.ErrUnsupported
	}
	id, err := f.Watch(onOpen)
	if errors.Is(err, syscall.ENOSPC) {
		err = disk.ErrWatchLimit
	}
	return disk.WatchID(id), err
}

func (w *watcher) Remove(id disk.WatchID) { w.fsys.Unwatch(int(id)) }

func (w *watcher) Drain(fired func(disk.WatchID)) disk.Drained {
	ids, lost, remounted, err := w.fsys.FiredWatches()
	for _, id := range ids {
		fired(disk.WatchID(id))
	}
	return disk.Drained{Lost: lost || err != nil, Remounted: remounted}
}

// Await only lets time pass, since nothing here can wake it. Its caller drains in any case.
func (w *watcher) Await(ctx context.Context, limit time.Duration) bool {
	return disk.Await(ctx, w.disk, nil, limit)
}

func (w *watcher) Limit() int   { return w.limit }
func (w *watcher) Close() error { return w.fsys.StopWatching() }
