package store

import (
	"context"
	"io"
)

// Null is a Store that takes everything and keeps nothing.
type Null struct{}

// Get implements Store.
func (Null) Get(context.Context, Key) (Entry, error) { return Entry{}, ErrNotFound }

// Put implements Store.
func (Null) Put(context.Context, Key, Entry) error { return nil }

// OpenBlob implements Store.
func (Null) OpenBlob(context.Context, Blob) (io.ReadCloser, error) { return nil, ErrNotFound }

// PutBlob implements Store.
func (Null) PutBlob(context.Context, Blob, func() (io.ReadCloser, error)) error { return nil }
