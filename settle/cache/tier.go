package cache

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/store"
)

// tier stops calling a store once it has failed, so that a dead one costs one
// time-out and one warning. A failed write stops only writes.
type tier struct {
	store               store.Store
	report              func(error)
	readsOff, writesOff atomic.Bool
	written             atomic.Int64 // about how many bytes were added
}

// judgedError has been laid to one tier, so that a copy does not also blame the other.
type judgedError struct{ error }

func (e judgedError) Unwrap() error { return e.error }

var errGivenUp = errors.New("the store failed earlier")

func (t *tier) judge(ctx context.Context, err error, off *atomic.Bool) error {
	if _, judged := errors.AsType[judgedError](err); err == nil || judged {
		return err
	}
	if ctx.Err() == nil && !store.IsMiss(err) {
		off.Store(true)
		if !errors.Is(err, store.ErrReadOnly) {
			t.report(err)
		}
	}
	return judgedError{err}
}

func (t *tier) writable() bool { return !t.readsOff.Load() && !t.writesOff.Load() }

func (t *tier) Get(ctx context.Context, key store.Key) (store.Entry, error) {
	if t.readsOff.Load() {
		return store.Entry{}, judgedError{errGivenUp}
	}
	entry, err := t.store.Get(ctx, key)
	return entry, t.judge(ctx, err, &t.readsOff)
}

func (t *tier) Put(ctx context.Context, key store.Key, entry store.Entry) error {
	return t.write(ctx, int64(len(entry.Record)), func() error { return t.store.Put(ctx, key, entry) })
}

func (t *tier) PutBlob(ctx context.Context, blob store.Blob, open func() (io.ReadCloser, error)) error {
	return t.write(ctx, blob.Size, func() error { return t.store.PutBlob(ctx, blob, open) })
}

func (t *tier) write(ctx context.Context, size int64, put func() error) error {
	if !t.writable() {
		return judgedError{errGivenUp}
	}
	err := t.judge(ctx, put(), &t.writesOff)
	if err == nil {
		t.written.Add(sizeOnDisk(size))
	}
	return err
}

func (t *tier) OpenBlob(ctx context.Context, blob store.Blob) (io.ReadCloser, error) {
	if t.readsOff.Load() {
		return nil, judgedError{errGivenUp}
	}
	content, err := t.store.OpenBlob(ctx, blob)
	if err != nil {
		return nil, t.judge(ctx, err, &t.readsOff)
	}
	return judgedReader{content, ctx, t}, nil
}

type judgedReader struct {
	io.ReadCloser
	ctx  context.Context
	tier *tier
}

func (r judgedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, r.tier.judge(r.ctx, err, &r.tier.readsOff)
}

// readBlob grows with the bytes that arrive, not with the size that a record claims.
func readBlob(ctx context.Context, from store.Store, blob store.Blob) ([]byte, error) {
	content, err := from.OpenBlob(ctx, blob)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
