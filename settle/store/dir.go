package store

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// Dir is a Store in a folder. Files appear whole, by rename, and nothing in them
// speaks of the machine or the folder's path. So any number of processes and
// machines may share it without locks, and it may be copied, merged or deleted.
// No symlink inside it is followed.
type Dir shelf.Shelf

func (d *Dir) files() *shelf.Shelf { return (*shelf.Shelf)(d) }

// DirOptions configures a Dir. The zero value is the usual choice.
type DirOptions struct {
	// Disk is a settle.Disk. The default is the operating system's.
	Disk disk.FS
	// ReadOnly makes every write of an entry or blob fail with ErrReadOnly.
	ReadOnly bool
}

// NewDir names a store. The folder is made on the first write, and what is
// written there follows the umask.
func NewDir(path string, opts DirOptions) *Dir {
	if opts.Disk == nil {
		opts.Disk = disk.Native()
	}
	return (*Dir)(shelf.New(statefile.NewFolder(opts.Disk, path), opts.ReadOnly))
}

// Get implements Store.
func (d *Dir) Get(ctx context.Context, key Key) (Entry, error) {
	file, size, err := d.files().Open(ctx, shelf.EntryName(key))
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	if size > shelf.MaxEntrySize {
		return Entry{}, oversized(key)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return Entry{}, fmt.Errorf("%w: entry %s: %w", ErrCorrupt, key, err)
	}
	return Decode(key, data)
}

// Put implements Store.
func (d *Dir) Put(ctx context.Context, key Key, entry Entry) error {
	data, err := Encode(key, entry)
	if err != nil {
		return err
	}
	return d.files().Replace(ctx, shelf.EntryName(key), bytes.NewReader(data))
}

// OpenBlob implements Store.
func (d *Dir) OpenBlob(ctx context.Context, blob Blob) (io.ReadCloser, error) {
	file, size, err := d.files().Open(ctx, shelf.BlobName(blob.Sum))
	if err != nil {
		return nil, err
	}
	if size != blob.Size {
		file.Close()
		return nil, fmt.Errorf("%w: blob %s has %d bytes, not %d", ErrCorrupt, blob.Sum, size, blob.Size)
	}
	return blob.Verify(file), nil
}

// PutBlob implements Store. A damaged copy is replaced.
func (d *Dir) PutBlob(ctx context.Context, blob Blob, open func() (io.ReadCloser, error)) error {
	if shelf.ReadBlob(ctx, io.Discard, d, blob) == nil {
		return nil
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	return d.files().Replace(ctx, shelf.BlobName(blob.Sum), blob.Verify(content))
}
