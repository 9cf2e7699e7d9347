// Package wire is what a caller and its tracer say to each other. Both run the
// same executable and nothing is stored, so the format has no version.
package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
)

// A Writer builds one message.
type Writer struct{ body []byte }

func (w *Writer) Int(v int64) { w.body = binary.AppendVarint(w.body, v) }

func (w *Writer) Bool(v bool) {
	if v {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

func (w *Writer) Text(s string) {
	w.Int(int64(len(s)))
	w.body = append(w.body, s...)
}

func (w *Writer) Texts(list []string) {
	for _, s := range list {
		w.Next()
		w.Text(s)
	}
	w.End()
}

// Next precedes each item of a list, and End follows the last.
func (w *Writer) Next() { w.Bool(true) }
func (w *Writer) End()  { w.Bool(false) }

// Send writes the message behind its length, so that a part is never taken for the whole.
func (w *Writer) Send(to io.Writer) error {
	if _, err := to.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(w.body)))); err != nil {
		return err
	}
	_, err := to.Write(w.body)
	return err
}

// A Reader takes a whole message apart, in the order in which it was built.
// Past the end, or after a malformed part, it gives zeros.
type Reader struct {
	body      []byte
	text      string // the same bytes, which all strings share
	at        int
	malformed bool
}

// Receive reads one whole message, and nothing past it.
func Receive(from io.Reader) (*Reader, error) {
	var length [8]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(length[:])
	const usual = 4 << 20 // past which a length is not believed until the bytes arrive
	var body bytes.Buffer
	body.Grow(int(min(size, usual)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(from, int64(size))); uint64(body.Len()) != size {
		return nil, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return &Reader{body: body.Bytes(), text: body.String()}, nil
}

func (r *Reader) Int() int64 {
	v, n := binary.Varint(r.body[r.at:])
	if r.malformed = r.malformed || n <= 0; r.malformed {
		return 0
	}
	r.at += n
	return v
}

func (r *Reader) Bool() bool { return r.Int() != 0 }

// Next reports whether a list has another item.
func (r *Reader) Next() bool { return r.Bool() }

func (r *Reader) Text() string {
	n := int(r.Int())
	if n < 0 || n > len(r.text)-r.at {
		n, r.malformed = 0, true
	}
	r.at += n
	return r.text[r.at-n : r.at]
}

func (r *Reader) Texts() (list []string) {
	for r.Next() {
		list = append(list, r.Text())
	}
	return list
}

// Whole reports whether the message held just what has been read from it.
func (r *Reader) Whole() bool { return !r.malformed && r.at == len(r.body) }
