// Package wire reads and writes the numbers and strings of stored formats.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrMalformed reports data that is cut short, too long or out of range.
var ErrMalformed = errors.New("malformed record")

// AppendString appends a length and the bytes.
func AppendString[T string | []byte](data []byte, text T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// Reader yields zeros after its first failure, so that callers check once, with End.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads data, which it does not copy.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Uint reads a varint that must not exceed limit.
func (r *Reader) Uint(limit uint64) uint64 {
	if len(r.rest) > 0 && uint64(r.rest[0]) <= min(limit, 0x7f) { // as most are
		value := r.rest[0]
		r.rest = r.rest[1:]
		return uint64(value)
	}
	value, size := binary.Uvarint(r.rest)
	if size <= 0 || value > limit {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

// Count reads the length of a list whose items take at least itemSize bytes
// each, so that a forged one cannot cause a large allocation.
func (r *Reader) Count(itemSize int) int {
	return int(r.Uint(uint64(len(r.rest) / itemSize)))
}

// String reads what AppendString wrote.
func (r *Reader) String() string { return string(r.Bytes()) }

// Bytes is String without the copy.
func (r *Reader) Bytes() []byte { return r.take(int(r.Uint(math.MaxInt))) }

// Left counts the bytes that are still unread.
func (r *Reader) Left() int { return len(r.rest) }

// Fill reads exactly len(into) bytes.
func (r *Reader) Fill(into []byte) { copy(into, r.take(len(into))) }

// Digest reads 32 bytes, without a copy. They must not be changed.
func (r *Reader) Digest() *[32]byte {
	if taken := r.take(32); taken != nil {
		return (*[32]byte)(taken)
	}
	return new([32]byte)
}

// Fixed64 reads a little-endian number.
func (r *Reader) Fixed64() uint64 {
	var number [8]byte
	r.Fill(number[:])
	return binary.LittleEndian.Uint64(number[:])
}

// Rest reads all that is left, without a copy.
func (r *Reader) Rest() []byte { return r.take(len(r.rest)) }

// Failed reports whether any read has failed.
func (r *Reader) Failed() bool { return r.failed }

func (r *Reader) take(size int) []byte {
	if size > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:size:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *Reader) fail() { r.rest, r.failed = nil, true }

// End reports whether all reads succeeded and used up the data.
func (r *Reader) End() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}
