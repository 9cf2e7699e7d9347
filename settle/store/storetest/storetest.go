// Package storetest holds the conformance test that every store.Store passes.
package storetest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/fsclock/fsclock/settle/store"
)

// Options describes the store under test.
type Options struct {
	// Forgets is set for a store that may miss what was just put.
	Forgets bool
}

// Run checks the stores that open returns. Each must start out empty.
func Run(t *testing.T, open func(*testing.T) store.Store, opts Options) {
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"misses", subject.misses},
		{"entries", subject.entries},
		{"blobs", subject.blobs},
		{"wrong bytes", subject.wrongBytes},
		{"failing source", subject.failingSource},
		{"parallel use", subject.parallelUse},
		{"cancelled", subject.cancelled},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(subject{t, open(t), opts}) })
	}
}

type subject struct {
	*testing.T
	store store.Store
	opts  Options
}

func keyOf(name string) store.Key { return sha256.Sum256([]byte(name)) }

func source(data []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

func (s subject) forgot(err error) bool {
	return s.opts.Forgets && errors.Is(err, store.ErrNotFound)
}

func (s subject) read(blob store.Blob) ([]byte, error) {
	content, err := s.store.OpenBlob(s.Context(), blob)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (s subject) roundTrip(key store.Key, want store.Entry) {
	s.Helper()
	if err := s.store.Put(s.Context(), key, want); err != nil {
		s.Fatalf("Put: %v", err)
	}
	got, err := s.store.Get(s.Context(), key)
	if s.forgot(err) {
		return
	}
	if err != nil || !bytes.Equal(got.Record, want.Record) || got.Pure != want.Pure || !slices.Equal(got.Blobs, want.Blobs) {
		s.Errorf("Get = %s, pure %t, %v, %v; want %s, pure %t, %v",
			got.Record, got.Pure, got.Blobs, err, want.Record, want.Pure, want.Blobs)
	}
}

func (s subject) misses() {
	if _, err := s.store.Get(s.Context(), keyOf("absent")); !errors.Is(err, store.ErrNotFound) {
		s.Errorf("Get of an absent key: %v, want ErrNotFound", err)
	}
	if _, err := s.read(store.BlobOf([]byte("absent"))); !errors.Is(err, store.ErrNotFound) {
		s.Errorf("OpenBlob of an absent blob: %v, want ErrNotFound", err)
	}
}

func (s subject) entries() {
	s.roundTrip(keyOf("a"), store.Entry{Record: []byte(`{"text": "<é> & \u0000"}`), Pure: true})
	s.roundTrip(keyOf("a"), store.Entry{Record: []byte(`"replaced"`), Pure: true})
	s.roundTrip(keyOf("b"), store.Entry{Record: []byte(`null`)})
}

func (s subject) blobs() {
	large := make([]byte, 3<<20)
	rand.NewChaCha8([32]byte{}).Read(large)
	var blobs []store.Blob
	for _, data := range [][]byte{{}, []byte("small"), []byte("small"), large} {
		blob := store.BlobOf(data)
		if err := s.store.PutBlob(s.Context(), blob, source(data)); err != nil {
			s.Fatalf("PutBlob of %d bytes: %v", len(data), err)
		}
		if got, err := s.read(blob); !s.forgot(err) && (err != nil || !bytes.Equal(got, data)) {
			s.Errorf("read %d bytes, %v; want the %d that were put", len(got), err, len(data))
		}
		blobs = append(blobs, blob)
	}
	// The key is also a blob's digest: the two must not share a namespace.
	s.roundTrip(keyOf("small"), store.Entry{Record: []byte(`1`), Blobs: blobs, Pure: true})
	if got, err := s.read(blobs[1]); !s.forgot(err) && string(got) != "small" {
		s.Errorf("an entry replaced a blob: read %q, %v", got, err)
	}
	for _, size := range []int64{4, 6} {
		if got, err := s.read(store.Blob{Sum: blobs[1].Sum, Size: size}); !store.IsMiss(err) {
			s.Errorf("a 5-byte blob asked for as %d bytes gave %q, %v; want a miss", size, got, err)
		}
	}
}

func (s subject) wrongBytes() {
	blob := store.BlobOf([]byte("right"))
	for _, wrong := range []string{"wrong", "righ", "right!", ""} {
		if err := s.store.PutBlob(s.Context(), blob, source([]byte(wrong))); err == nil && !s.opts.Forgets {
			s.Errorf("PutBlob took %q for the blob of %q", wrong, "right")
		}
		if got, err := s.read(blob); err == nil && string(got) != "right" {
			s.Errorf("after putting %q, read %q", wrong, got)
		}
	}
}

func (s subject) failingSource() {
	blob := store.BlobOf([]byte("never opened"))
	err := s.store.PutBlob(s.Context(), blob, func() (io.ReadCloser, error) { return nil, store.ErrNotFound })
	if !errors.Is(err, store.ErrNotFound) && !s.opts.Forgets {
		s.Errorf("PutBlob = %v, want the source's error", err)
	}
	if _, err := s.read(blob); !errors.Is(err, store.ErrNotFound) {
		s.Errorf("OpenBlob = %v, want ErrNotFound", err)
	}
}

func (s subject) parallelUse() {
	key := keyOf("contended")
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			record := fmt.Appendf(nil, `"%s"`, bytes.Repeat([]byte{'a' + byte(writer)}, 10_000))
			for range 5 {
				if err := s.store.Put(s.Context(), key, store.Entry{Record: record, Pure: true}); err != nil {
					s.Errorf("Put: %v", err)
				}
				got, err := s.store.Get(s.Context(), key)
				// Where a rename first removes its target, as under Wine, a reader may meet the gap.
				if !errors.Is(err, store.ErrNotFound) && (err != nil || bytes.Count(got.Record, got.Record[1:2]) != 10_000) {
					s.Errorf("Get among writers gave no one's whole entry: %v", err)
				}
			}
		})
	}
	writers.Wait()
	if _, err := s.store.Get(s.Context(), key); err != nil && !s.forgot(err) {
		s.Errorf("Get after the writers: %v", err)
	}
}

func (s subject) cancelled() {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	key := keyOf("cancelled")
	if err := s.store.Put(ctx, key, store.Entry{Record: []byte(`1`)}); !errors.Is(err, context.Canceled) && !s.opts.Forgets {
		s.Errorf("Put = %v, want context.Canceled", err)
	}
	s.roundTrip(key, store.Entry{Record: []byte(`2`)})
}
