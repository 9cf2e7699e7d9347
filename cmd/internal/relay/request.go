package relay

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/fsclock/fsclock/settle/store"
)

// Remote says which server to use, and how. It goes through the pipe, so no listing of processes shows it.
type Remote struct {
	URL, Token string
	ReadOnly   bool
}

type operation byte

const (
	connect operation = iota // followed by a Remote in JSON
	get
	put // followed by the entry
	openBlob
	putBlob
	openSource // the one call to settle, for the bytes of a putBlob
)

// request starts every call. Each operation uses the fields that it needs.
type request struct {
	Operation operation
	Key       store.Key
	Blob      store.Blob
	Source    uint64
}

func (r request) encode(body []byte) []byte {
	head, _ := binary.Append(nil, binary.LittleEndian, r) // its size is fixed
	return append(head, body...)
}

func decodeRequest(data []byte) (r request, body []byte, err error) {
	size, err := binary.Decode(data, binary.LittleEndian, &r)
	return r, data[size:], err
}

// meanings are the errors that callers tell apart. Any other has only its text.
var meanings = []error{store.ErrNotFound, store.ErrCorrupt, store.ErrReadOnly}

type relayedError struct {
	text    string
	meaning error
}

func (e relayedError) Error() string { return e.text }
func (e relayedError) Unwrap() error { return e.meaning }

func encodeError(err error) []byte {
	if err == nil {
		return nil
	}
	meaning := slices.IndexFunc(meanings, func(meaning error) bool { return errors.Is(err, meaning) })
	return append([]byte{byte(meaning)}, err.Error()...)
}

func decodeError(data []byte) error {
	if len(data) == 0 {
		return io.EOF
	}
	err := relayedError{text: string(data[1:])}
	if int(data[0]) < len(meanings) {
		err.meaning = meanings[data[0]]
	}
	return err
}
