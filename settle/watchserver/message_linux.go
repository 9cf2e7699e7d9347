package watchserver

import (
	"encoding/binary"
	"math"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

// Messages have no version, since the terms that come first name the executable.

// request is a Query with what the server must agree on to answer it.
type request struct {
	terms    string
	markPath string
	Query
}

func statsFields(s *settle.Stats) []*int64 {
	return []*int64{&s.Files, &s.Reused, &s.Read, &s.Unsettled, &s.Bytes, &s.Watched}
}

func appendSelection(data []byte, sel settle.Selection) []byte {
	for _, list := range [][]string{sel.Paths, sel.Globs, sel.Exclude} {
		data = appendList(data, list, wire.AppendString)
	}
	return wire.AppendFlags(data, sel.Gitignore, sel.FollowLinks, sel.AllowMissing, sel.NamesOnly)
}

func (r *request) encode() []byte {
	data := wire.AppendString(wire.AppendString(wire.AppendString(nil, r.terms), r.markPath), r.Mark)
	return appendSelection(wire.AppendFlags(data, r.Entries), r.Selection)
}

func decodeRequest(data []byte) (r request, err error) {
	in := wire.NewReader(data)
	r.terms, r.markPath, r.Mark, r.Entries = in.String(), in.String(), in.String(), readBool(in)
	sel := &r.Selection
	sel.Paths, sel.Globs, sel.Exclude = readList(in, in.String), readList(in, in.String), readList(in, in.String)
	in.Flags(&sel.Gitignore, &sel.FollowLinks, &sel.AllowMissing, &sel.NamesOnly)
	return r, in.End()
}

// reply is an Answer with what the client must check before it uses that.
type reply struct {
	Answer
	reached reached
}

func (a *reply) encode() []byte {
	const usualEntry = 96
	data := wire.AppendFlags(append(make([]byte, 0, usualEntry*(1+len(a.Entries))), a.Digest[:]...), a.Marked)
	for _, count := range statsFields(&a.Stats) {
		data = binary.AppendUvarint(data, uint64(*count))
	}
	data = appendList(append(data, a.reached.files[:]...), a.reached.paths, wire.AppendString)
	data = appendList(data, a.Unmatched, wire.AppendString)
	data = appendList(data, a.Changes, func(data []byte, c settle.Change) []byte {
		return wire.AppendString(append(data, byte(c.Op)), c.Path)
	})
	return appendList(data, a.Entries, func(data []byte, e settle.Entry) []byte {
		data = wire.AppendFlags(append(wire.AppendString(data, e.Path), byte(e.Kind)), e.Exec)
		return append(binary.AppendUvarint(data, uint64(e.Size)), e.Digest[:]...)
	})
}

func decodeReply(data []byte) (a reply, err error) {
	in := wire.NewReader(data)
	a.Digest, a.Marked = *in.Digest(), readBool(in)
	for _, count := range statsFields(&a.Stats) {
		*count = int64(in.Uint(math.MaxInt64))
	}
	a.reached.files = *in.Digest()
	a.reached.paths = readList(in, in.String)
	a.Unmatched = readList(in, in.String)
	a.Changes = readList(in, func() settle.Change {
		return settle.Change{Op: settle.Op(in.Uint(math.MaxInt8)), Path: in.String()}
	})
	a.Entries = readList(in, func() settle.Entry {
		return settle.Entry{
			Path: in.String(), Kind: settle.Kind(in.Uint(math.MaxInt8)), Exec: readBool(in),
			Size: int64(in.Uint(math.MaxInt64)), Digest: *in.Digest(),
		}
	})
	return a, in.End()
}

// readBool reads what wire.AppendFlags wrote of a single flag.
func readBool(in *wire.Reader) bool { return in.Uint(1) == 1 }

func appendList[T any](data []byte, list []T, appendItem func([]byte, T) []byte) []byte {
	data = binary.AppendUvarint(data, uint64(len(list)))
	for _, item := range list {
		data = appendItem(data, item)
	}
	return data
}

func readList[T any](in *wire.Reader, readItem func() T) (list []T) {
	if count := in.Count(1); count > 0 {
		list = make([]T, count)
	}
	for i := range list {
		list[i] = readItem()
	}
	return list
}
