package digest

import "hash"

// Writer digests what is appended to its Buffer, again and again. A short input
// is hashed in one call, and a long one in bounded memory.
type Writer struct {
	Algorithm Algorithm
	Buffer    []byte

	stream hash.Hash // holds what was drained
}

// Drain empties the Buffer if it has grown large.
func (w *Writer) Drain() {
	if len(w.Buffer) >= bufferSize/4 {
		w.drain()
	}
}

func (w *Writer) drain() {
	if w.stream == nil {
		w.stream = w.Algorithm.stream()
	}
	w.stream.Write(w.Buffer)
	w.Buffer = w.Buffer[:0]
}

// Sum returns the digest, and starts afresh.
func (w *Writer) Sum() (sum [32]byte) {
	if w.stream == nil {
		sum = w.Algorithm.Sum(w.Buffer)
	} else {
		w.drain()
		sum = [32]byte(w.stream.Sum(w.Buffer))
	}
	w.Buffer, w.stream = w.Buffer[:0], nil
	return sum
}
