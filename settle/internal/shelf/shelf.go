// Package shelf owns how a store lies in a folder. It is what package store
// shares with the cache, but not with other programs.
package shelf

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// The folders of a shelf, and the end of an entry's name.
const (
	EntriesFolder = "entries"
	BlobsFolder   = "blobs"
	PinsFolder    = "pins"
	EntrySuffix   = ".json"
)

// MaxEntrySize is the most that an encoded entry may take. It leaves room for a
// result with several hundred thousand inputs or outputs.
const MaxEntrySize = 64 << 20

// Package store says what these mean.
var (
	ErrNotFound = errors.New("not in the store")
	ErrCorrupt  = errors.New("damaged or foreign data")
	ErrReadOnly = errors.New("the store is read-only")
)

// Shelf is the files of a store in a folder. A store.Dir converts to and from it.
type Shelf struct {
	folder   *statefile.Folder
	readOnly bool

	inOrder  bool
	held     disk.Dir
	heldName string
}

func New(folder *statefile.Folder, readOnly bool) *Shelf {
	return &Shelf{folder: folder, readOnly: readOnly}
}

func (s *Shelf) Folder() *statefile.Folder { return s.folder }

func EntryName(key [32]byte) string { return fannedOut(EntriesFolder, key) + EntrySuffix }
func BlobName(sum [32]byte) string  { return fannedOut(BlobsFolder, sum) }

func fannedOut(folder string, key [32]byte) string {
	name := hex.EncodeToString(key[:])
	return folder + "/" + name[:2] + "/" + name
}

// InOrder returns the same shelf for one goroutine that reads or removes many files in
// order of name. It keeps the folder of the last one open, until Close.
func (s *Shelf) InOrder() *Shelf {
	return &Shelf{folder: s.folder, readOnly: s.readOnly, inOrder: true}
}

// Close lets go of the folder that is open, if one is.
func (s *Shelf) Close() {
	if s.held != nil {
		s.held.Close()
		s.held = nil
	}
}

// openBelow opens one of the shelf's folders.
func (s *Shelf) openBelow(folder string) (disk.Dir, error) {
	top, err := s.folder.Open()
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.OpenDir(folder, false)
}

// Within runs one step on a file, which it gives as a name below an open folder. Unless
// the shelf is InOrder no handle is kept, so a folder that is deleted and made again is found.
func (s *Shelf) Within(op, name string, step func(dir disk.Dir, name string) error) error {
	var dir disk.Dir
	var err error
	if folder, last := disk.Split(name); s.inOrder {
		if s.held == nil || s.heldName != folder {
			s.Close()
			s.held, err = s.openBelow(folder)
		}
		if s.heldName = folder; err == nil {
			err = step(s.held, last)
		}
	} else if dir, err = s.folder.Open(); err == nil {
		defer dir.Close()
		err = step(dir, name)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return ErrNotFound
	}
	return disk.PathError(op, disk.Join(s.folder.Path(), name), err)
}

// Open opens a regular file and gives its size.
func (s *Shelf) Open(ctx context.Context, name string) (file disk.File, size int64, err error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	err = s.Within("open", name, func(dir disk.Dir, name string) error {
		if file, err = dir.Open(name); err != nil {
			return blameFile(dir, name, err)
		}
		stat, err := file.Stat()
		if err == nil && !stat.Mode.IsRegular() {
			err = fmt.Errorf("%w: not a regular file", ErrCorrupt)
		}
		if err != nil {
			file.Close()
		}
		size = stat.Size
		return err
	})
	return file, size, err
}

// blameFile tells one unreadable file, which is a miss, from a broken store.
func blameFile(dir disk.Dir, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, statErr := dir.Lstat(name); statErr != nil {
		return err
	}
	return fmt.Errorf("%w: %v", ErrCorrupt, err)
}

// Replace writes a file whole, or not at all. Its zeros take no room.
func (s *Shelf) Replace(ctx context.Context, name string, content io.Reader) error {
	if s.readOnly {
		return ErrReadOnly
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.folder.Replace(name, func(w io.Writer) error { return statefile.From(content)(disk.Sparse(w)) }); err != nil {
		return disk.PathError("write", disk.Join(s.folder.Path(), name), err)
	}
	return nil
}

// OpenBlobs opens the folder of blobs, for a caller that reads many and checks their bytes itself.
func (s *Shelf) OpenBlobs() (blobs BlobFolder, err error) {
	err = s.Within("open", BlobsFolder, func(dir disk.Dir, name string) (err error) {
		blobs.dir, err = dir.OpenDir(name, false)
		return err
	})
	return blobs, err
}

// BlobFolder is an open folder of blobs.
type BlobFolder struct{ dir disk.Dir }

// Open returns whatever has a blob's name.
func (b BlobFolder) Open(sum [32]byte) (disk.File, error) {
	return b.dir.Open(BlobName(sum)[len(BlobsFolder)+1:])
}

func (b BlobFolder) Close() error { return b.dir.Close() }

// List visits a folder's names in order. An absent folder has none.
func (s *Shelf) List(folder string, visit func(dir disk.Dir, name string)) error {
	var names []string
	dir, err := s.openBelow(folder)
	if err == nil {
		defer dir.Close()
		err = dir.List(func(name string, _ fs.FileMode) { names = append(names, strings.Clone(name)) })
	}
	if disk.IsAbsent(err) { // it may be deleted even after it was opened
		return nil
	}
	if err != nil {
		return disk.PathError("list", disk.Join(s.folder.Path(), folder), err)
	}
	slices.Sort(names)
	for _, name := range names {
		visit(dir, name)
	}
	return nil
}

// Remove deletes a file, if it is there.
func (s *Shelf) Remove(name string) error {
	err := s.Within("remove", name, disk.Dir.Remove)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Blobs is the half of a store.Store that holds blobs, whose type B is that package's.
type Blobs[B any] interface {
	OpenBlob(context.Context, B) (io.ReadCloser, error)
	PutBlob(context.Context, B, func() (io.ReadCloser, error)) error
}

// CopyBlobs streams blobs from one store to another.
func CopyBlobs[B any](ctx context.Context, to, from Blobs[B], blobs []B) error {
	for _, blob := range blobs {
		if err := to.PutBlob(ctx, blob, func() (io.ReadCloser, error) { return from.OpenBlob(ctx, blob) }); err != nil {
			return err
		}
	}
	return nil
}

// ReadBlob streams a blob into w. It returns nil only if the blob is there and whole.
func ReadBlob[B any](ctx context.Context, w io.Writer, from Blobs[B], blob B) error {
	content, err := from.OpenBlob(ctx, blob)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}
