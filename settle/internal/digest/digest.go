// Package digest hashes files with reusable buffers.
package digest

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"sync"

	"lukechampine.com/blake3"
)

// Algorithm is a hash function with a 32-byte result.
type Algorithm uint8

const (
	SHA256 Algorithm = iota
	BLAKE3
)

// Sum hashes data.
func (a Algorithm) Sum(data []byte) [32]byte {
	if a == BLAKE3 {
		return blake3.Sum256(data)
	}
	return sha256.Sum256(data)
}

// bufferSize stays inside a core's second-level cache, and holds most source files whole.
const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Source is an open file.
type Source interface {
	io.Reader
	io.ReaderAt
}

// File hashes a file from its start to its end. The size that stat gave is
// only a hint. It calls progress with the length of each piece, from up to workers goroutines.
func (a Algorithm) File(ctx context.Context, file Source, size int64, workers int, progress func(n int)) ([32]byte, error) {
	if a == BLAKE3 && size >= parallelFrom && workers > 1 {
		if sum, ok, err := blake3Parallel(ctx, file, size, workers, progress); ok || err != nil {
			return sum, err
		}
	}
	buf := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buf)
	var stream hash.Hash
	for total := int64(0); ; {
		n, err := file.Read(buf[:])
		if err != nil && err != io.EOF {
			return [32]byte{}, err
		}
		total += int64(n)
		progress(n)
		// A short read that ends at the stated size saves asking again.
		last := err == io.EOF || total == size && n < len(buf)
		if stream == nil && last {
			return a.Sum(buf[:n]), nil
		}
		if stream == nil {
			stream = a.stream()
		}
		stream.Write(buf[:n])
		if last {
			return [32]byte(stream.Sum(buf[:0])), nil
		}
		if err := ctx.Err(); err != nil {
			return [32]byte{}, err
		}
	}
}

func (a Algorithm) stream() hash.Hash {
	if a == BLAKE3 {
		return blake3.New(32, nil)
	}
	return sha256.New()
}
