// Package digest hashes files with reusable buffers.
package digest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"sync"

	"github.com/zeebo/blake3"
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

// largeFile is worth a second goroutine, and buffers of its own.
const largeFile = 8 << 20

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// File hashes a file from where it stands to its end. The size that stat gave is
// only a hint. It calls progress with the length of each piece.
func (a Algorithm) File(ctx context.Context, file io.Reader, size int64, workers int, progress func(n int)) ([32]byte, error) {
	if size >= largeFile && workers > 1 {
		return a.readingAhead(ctx, file, progress)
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

// readingAhead reads on one core and hashes on another.
func (a Algorithm) readingAhead(ctx context.Context, file io.Reader, progress func(n int)) ([32]byte, error) {
	const pieces, pieceSize = 4, largeFile / 8
	free, filled := make(chan []byte, pieces), make(chan []byte, pieces)
	for range pieces {
		free <- make([]byte, pieceSize)
	}
	var err error
	go func() {
		defer close(filled)
		for err == nil {
			var n int
			piece := (<-free)[:pieceSize]
			n, err = file.Read(piece)
			filled <- piece[:n]
			err = cmp.Or(err, ctx.Err())
		}
	}()
	stream := a.stream()
	for piece := range filled {
		stream.Write(piece)
		progress(len(piece))
		free <- piece
	}
	if err != io.EOF {
		return [32]byte{}, err
	}
	return [32]byte(stream.Sum(nil)), nil
}

func (a Algorithm) stream() hash.Hash {
	if a == BLAKE3 {
		return blake3.New()
	}
	return sha256.New()
}
