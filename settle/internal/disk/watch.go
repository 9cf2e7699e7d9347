package disk

import (
	"context"
	"errors"
	"io"
	"time"
)

// Watcher holds watches. A watch lies on one inode, whatever its names, and ends
// when it fires. It fires before the call that causes it returns. A Watcher's
// methods are called one at a time.
type Watcher interface {
	// WatchFile sets a watch that fires when the file is opened, written, moved,
	// linked or unlinked, or has its attributes set. A store through a mapping is
	// silent, and so is a write that has not returned.
	WatchFile(File) (WatchID, error)
	// WatchDir sets a watch that fires when the folder is moved or removed, has its
	// attributes set, or gains or loses a name. It may fire when a file in it changes.
	WatchDir(Dir) (WatchID, error)
	Remove(WatchID)
	// Drain visits the watches that have fired since the last call.
	Drain(fired func(WatchID)) Drained
	// Await reports whether there is something to drain, as soon as there is or limit
	// has passed or ctx is done. A negative limit is none.
	Await(ctx context.Context, limit time.Duration) bool
	// Limit is how many watches all of this user's programs may hold together.
	Limit() int
	io.Closer
}

// WatchID names a watch within its Watcher.
type WatchID int32

// Drained is what Drain learned besides.
type Drained struct {
	Lost      bool // some watches may have fired unreported
	Remounted bool // something was mounted or unmounted, which fires no watch
}

// ErrWatchLimit is wrapped when the user has no watch left.
var ErrWatchLimit = errors.New("the limit on watches was reached")

// NewWatcher returns a Watcher for any FS that has this method. It fails where
// watches cannot be had, or would miss an ordinary write.
func NewWatcher(fsys FS) (Watcher, error) {
	if watchable, ok := fsys.(interface{ NewWatcher() (Watcher, error) }); ok {
		return watchable.NewWatcher()
	}
	return nil, errors.New("only Linux has watches that report every change")
}

// Await is Watcher.Await. With a nil watcher nothing can fire, so it only lets the time pass.
func Await(ctx context.Context, fsys FS, watcher Watcher, limit time.Duration) bool {
	switch {
	case watcher != nil:
		return watcher.Await(ctx, limit)
	case limit < 0:
		<-ctx.Done()
	case limit > 0:
		fsys.Sleep(ctx, limit)
	}
	return false
}
