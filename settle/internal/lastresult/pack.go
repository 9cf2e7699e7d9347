package lastresult

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

// sortedResults yields rows in order of subject, as often as it is called.
type sortedResults = iter.Seq2[string, *stored.Result]

// pack writes rows in the layout that packed reads. It holds only the shared observations in memory.
func (n numbering) pack(out *bufio.Writer, key tableKey, rows sortedResults) (size int64, err error) {
	lists := listWriter{out: out}
	out.Write(key.rule[:])
	for _, part := range key.parts {
		lists.add(binary.AppendUvarint(nil, uint64(part.Cause)), part.Sum[:], []byte(part.Name))
	}
	lists.finish()

	var item []byte
	for _, o := range n.shared {
		item = append(append(wire.AppendString(item[:0], o.StoredName()), byte(o.Kind)), o.Answer[:]...)
		lists.add(item, o.Detail)
	}
	lists.finish()

	for subject, r := range rows {
		item = appendRow(item[:0], subject, r, n.numbers)
		lists.add(item)
	}
	lists.finish()
	return int64(len(key.rule)) + lists.written, out.Flush()
}

// packInMemory takes a third of the room that the rows do.
func packInMemory(key tableKey, rows sortedResults) *packed {
	// Neither writer can fail. Measuring first leaves no slack, and no garbage as large as the result.
	out, n := bufio.NewWriter(io.Discard), numberShared(rows)
	size, _ := n.pack(out, key, rows)
	file := bytes.NewBuffer(make([]byte, 0, size))
	out.Reset(file)
	n.pack(out, key, rows)
	p, err := unpack(file.Bytes())
	if err != nil {
		return &packed{tableKey: key} // past 4 GiB; the store has the results
	}
	return p
}

// ownFlags has a row's flag for each kind of answer that it can hold itself.
var ownFlags = [question.Invalid + 1]byte{question.Content: flagOwnContent, question.File: flagOwnFile, question.Bytes: flagOwnBytes}

// ownIndex returns which of a row's observations is of its subject's content, or -1.
func ownIndex(subject string, seen []question.Observation) int {
	return slices.IndexFunc(seen, func(o question.Observation) bool { return o.Name == subject && ownFlags[o.Kind] != 0 })
}

type answered struct {
	question.Question
	answer question.Answer
}

// numbering is the distinct shared observations of some rows.
type numbering struct {
	shared  []*distinct // those of a folder together, in the index's order
	numbers map[answered]*distinct
}

type distinct struct {
	question.Observation
	folder string
	number int
}

func numberShared(rows sortedResults) (n numbering) {
	for subject, r := range rows {
		if n.numbers == nil {
			n.numbers = make(map[answered]*distinct, len(r.Seen))
		}
		own := ownIndex(subject, r.Seen)
		for i, o := range r.Seen {
			if key := (answered{o.Question, o.Answer}); i != own && n.numbers[key] == nil {
				d := &distinct{Observation: o, folder: o.Folder()}
				n.numbers[key], n.shared = d, append(n.shared, d)
			}
		}
	}
	slices.SortFunc(n.shared, func(a, b *distinct) int {
		if a.Name != b.Name || a.folder != b.folder {
			return cmp.Or(strings.Compare(a.folder, b.folder), strings.Compare(a.Name, b.Name))
		}
		return cmp.Or(question.Compare(a.Question, b.Question), bytes.Compare(a.Answer[:], b.Answer[:]))
	})
	for i, d := range n.shared {
		d.number = i
	}
	return n
}

func appendRow(to []byte, subject string, r *stored.Result, numbers map[answered]*distinct) []byte {
	own := ownIndex(subject, r.Seen)
	to = append(wire.AppendString(to, subject), flagsOf(r, own))
	var asked []byte
	for i, o := range r.Seen {
		if i == own {
			to = append(to, o.Answer[:]...)
		} else {
			asked = binary.AppendUvarint(asked, uint64(numbers[answered{o.Question, o.Answer}].number))
		}
	}
	to = le.AppendUint64(wire.AppendString(to, asked), uint64(r.Created))
	to = binary.AppendUvarint(to, uint64(r.Used-r.Created/int64(time.Second)))
	to = wire.AppendString(to, r.Value)
	if r.Failed {
		to = wire.AppendString(to, string(r.Detail))
	}
	if r.Large != nil {
		to = appendBlob(to, *r.Large)
	}
	for _, part := range r.Parts {
		to = appendBlob(wire.AppendString(to, string(part.Name)), part.Blob)
	}
	return to
}

func flagsOf(r *stored.Result, own int) (flags byte) {
	if r.Pure {
		flags |= flagPure
	}
	if r.Failed {
		flags |= flagFailed
	}
	if r.Large != nil {
		flags |= flagLarge
	}
	if own >= 0 {
		flags |= ownFlags[r.Seen[own].Kind]
	}
	return flags
}

func appendBlob(to []byte, blob store.Blob) []byte {
	return binary.AppendUvarint(append(to, blob.Sum[:]...), uint64(blob.Size))
}
