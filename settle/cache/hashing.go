package cache

import (
	"hash"
	"io"

	"github.com/fsclock/fsclock/settle/store"
)

// hashingReader names the bytes that pass through it, and remembers how its source ended.
type hashingReader struct {
	source io.Reader
	hash   hash.Hash
	size   int64
	err    error
	ended  bool
}

func (h *hashingReader) Read(p []byte) (int, error) {
	if h.err != nil {
		return 0, h.err
	}
	if h.ended {
		return 0, io.EOF
	}
	n, err := h.source.Read(p)
	h.hash.Write(p[:n])
	h.size += int64(n)
	if h.ended = err == io.EOF; !h.ended {
		h.err = err
	}
	return n, err
}

func (h *hashingReader) blob() store.Blob {
	return store.Blob{Sum: store.Sum(h.hash.Sum(nil)), Size: h.size}
}
