package guard

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"

	"github.com/fsclock/fsclock/settle/internal/evict"
	"github.com/fsclock/fsclock/settle/store"
)

// Stream is a blob whose name is known only once it has been read.
type Stream struct {
	source io.Reader
	hash   hash.Hash
	size   int64
	end    error // how the source ended, if it has
}

func NewStream(source io.Reader) *Stream { return &Stream{source: source, hash: sha256.New()} }

func (s *Stream) Read(p []byte) (n int, _ error) {
	if s.end == nil {
		n, s.end = s.source.Read(p)
		s.hash.Write(p[:n])
		s.size += int64(n)
	}
	return n, s.end
}

// Blob names the bytes that have been read.
func (s *Stream) Blob() store.Blob { return store.Blob{Sum: store.Sum(s.hash.Sum(nil)), Size: s.size} }

// AddStream writes to local, which is the guarded store. A failure of the stream
// is not the store's, and is left for its next Read to report.
func (s *Store) AddStream(ctx context.Context, local *evict.Store, stream *Stream) error {
	return s.write(ctx, 0, func() error {
		err := local.AddBlob(ctx, stream, stream.Blob)
		if stream.end != nil && stream.end != io.EOF {
			return nil
		}
		s.Written.Add(evict.SizeOnDisk(stream.size))
		return err
	})
}
