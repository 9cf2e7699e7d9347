package store

import (
	"context"
	"errors"
	"io"
)

// Tiered is a near store backed by a far one. A far hit fills the near tier,
// and a pure entry is written through together with its blobs.
type Tiered struct {
	Local, Remote Store
}

// Get implements Store. It returns a remote entry only if that is pure.
func (t Tiered) Get(ctx context.Context, key Key) (Entry, error) {
	entry, err := t.Local.Get(ctx, key)
	if err == nil {
		return entry, nil
	}
	if entry, err = t.Remote.Get(ctx, key); err != nil {
		return Entry{}, err
	}
	if !entry.Pure {
		return Entry{}, ErrNotFound
	}
	// If only the local tier is at fault, OpenBlob still reaches the remote one.
	if err := Copy(ctx, t.Local, t.Remote, key, entry); IsMiss(err) {
		return Entry{}, err
	}
	return entry, nil
}

// Put implements Store. A read-only remote tier is no error.
func (t Tiered) Put(ctx context.Context, key Key, entry Entry) error {
	if err := t.Local.Put(ctx, key, entry); err != nil || !entry.Pure {
		return err
	}
	if err := Copy(ctx, t.Remote, t.Local, key, entry); !errors.Is(err, ErrReadOnly) {
		return err
	}
	return nil
}

// OpenBlob implements Store.
func (t Tiered) OpenBlob(ctx context.Context, blob Blob) (io.ReadCloser, error) {
	if content, err := t.Local.OpenBlob(ctx, blob); err == nil {
		return content, nil
	}
	return t.Remote.OpenBlob(ctx, blob)
}

// PutBlob implements Store. The blob stays local until a pure entry names it.
func (t Tiered) PutBlob(ctx context.Context, blob Blob, open func() (io.ReadCloser, error)) error {
	return t.Local.PutBlob(ctx, blob, open)
}

// Copy puts an entry in one store, after streaming its blobs there from another.
func Copy(ctx context.Context, to, from Store, key Key, entry Entry) error {
	for _, blob := range entry.Blobs {
		open := func() (io.ReadCloser, error) { return from.OpenBlob(ctx, blob) }
		if err := to.PutBlob(ctx, blob, open); err != nil {
			return err
		}
	}
	return to.Put(ctx, key, entry)
}
