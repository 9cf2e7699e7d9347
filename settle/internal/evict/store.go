// Package evict owns the local store's upkeep: what it holds, when each result
// was last used, which are pinned, and which must go to keep it within its caps.
package evict

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// Store is the local store, with the calls that only its keeper needs.
type Store struct {
	*store.Dir
	Files *shelf.Shelf
}

// NewStore returns the store in a folder.
func NewStore(folder *statefile.Folder) *Store { return storeOf(shelf.New(folder, false)) }

func storeOf(files *shelf.Shelf) *Store { return &Store{(*store.Dir)(files), files} }

// RefreshEvery is how old an entry's time of last use must be before another
// use moves it. It keeps a warm run from writing.
const RefreshEvery = 24 * time.Hour

// Result reads a result.
func (s *Store) Result(ctx context.Context, key store.Key) (*stored.Result, error) {
	entry, err := s.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	r, err := stored.DecodeResult(entry)
	if err == nil {
		r.Key = key
	}
	return r, err
}

func parseName(name, suffix string) (key store.Key, ok bool) {
	text, ok := strings.CutSuffix(name, suffix)
	return key, ok && key.UnmarshalText([]byte(text)) == nil && key.String() == text
}

// Refresh notes a use of an entry, unless one was noted within RefreshEvery. It
// returns the time of use that now stands, and whether this call moved it.
func (s *Store) Refresh(key store.Key) (used time.Time, moved bool, err error) {
	err = s.Files.Within("touch", shelf.EntryName(key), func(dir disk.Dir, name string) error {
		stat, err := dir.Lstat(name)
		if err != nil {
			return err
		}
		used = stat.Mtime.Time()
		// In a store that we may only read, the entry is as good as ever.
		if now := s.Files.Folder().Disk().Clock().Now; now.Sub(used).Abs() >= RefreshEvery && dir.Touch(name, now) == nil {
			used, moved = now, true
		}
		return nil
	})
	return used, moved, err
}

// Remove deletes an entry, if it is there, but not its blobs.
func (s *Store) Remove(key store.Key) error { return s.Files.Remove(shelf.EntryName(key)) }

// SetPinned says whether a result is kept from being evicted. Only one that is there can be pinned.
func (s *Store) SetPinned(ctx context.Context, key store.Key, pinned bool) error {
	name := shelf.PinsFolder + "/" + key.String()
	if err := ctx.Err(); err != nil {
		return err
	} else if !pinned {
		return s.Files.Remove(name)
	} else if _, err := s.Result(ctx, key); err != nil {
		return err
	}
	return s.Files.Replace(ctx, name, strings.NewReader(""))
}

// Pins lists the pinned keys in order.
func (s *Store) Pins() ([]store.Key, error) {
	var pins []store.Key
	err := s.Files.List(shelf.PinsFolder, func(_ disk.Dir, name string) {
		if key, ok := parseName(name, ""); ok {
			pins = append(pins, key)
		}
	})
	return pins, err
}

// AddBlob stores a stream whose name is known only once it has been read.
func (s *Store) AddBlob(ctx context.Context, content io.Reader, named func() store.Blob) error {
	temp := statefile.TempName()
	if err := s.Files.Replace(ctx, temp, content); err != nil {
		return err
	}
	return s.Files.Within("write", shelf.BlobName(named().Sum), func(dir disk.Dir, name string) error { return statefile.Install(dir, temp, name) })
}
