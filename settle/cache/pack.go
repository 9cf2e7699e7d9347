package cache

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

// sortedRows yields rows in order of subject, as often as it is called.
type sortedRows = iter.Seq2[string, *row]

func sortRows(rows map[string]*row) sortedRows {
	subjects := slices.Sorted(maps.Keys(rows))
	return func(yield func(string, *row) bool) {
		for _, subject := range subjects {
			if !yield(subject, rows[subject]) {
				return
			}
		}
	}
}

// pack writes rows in the layout that packed reads. It holds only the shared observations in memory.
func pack(out *bufio.Writer, key tableKey, rows sortedRows) (size int64, err error) {
	defer runtime.KeepAlive(rows) // the details may be mapped
	lists := listWriter{out: out}
	out.Write(key.rule[:])
	for _, part := range key.parts {
		lists.add(binary.AppendUvarint(nil, uint64(part.cause)), part.sum[:], []byte(part.name))
	}
	lists.finish()

	var item []byte
	shared, numbers := numberShared(rows)
	for _, o := range shared {
		item = append(append(appendSized(item[:0], o.Name), byte(o.Kind)), o.answer[:]...)
		lists.add(item, o.detail)
	}
	lists.finish()

	for subject, r := range rows {
		item = appendRow(item[:0], subject, r, numbers)
		lists.add(item)
	}
	lists.finish()
	return int64(len(key.rule)) + lists.written, out.Flush()
}

// packInMemory takes a third of the room that the rows do.
func packInMemory(key tableKey, rows sortedRows) *packed {
	// Neither writer can fail. Measuring first leaves no slack, and no garbage as large as the result.
	out := bufio.NewWriter(io.Discard)
	size, _ := pack(out, key, rows)
	file := bytes.NewBuffer(make([]byte, 0, size))
	out.Reset(file)
	pack(out, key, rows)
	p, err := unpack(&statefile.Payload{Bytes: file.Bytes()})
	if err != nil {
		return &packed{tableKey: key} // past 4 GiB; the store has the results
	}
	return p
}

// ownIndex returns which of a row's observations is of its subject's content, or -1.
func ownIndex(subject string, seen []observation) int {
	return slices.IndexFunc(seen, func(o observation) bool { return o.Kind.readsFile() && o.Name == subject })
}

type answered struct {
	Question
	answer answer
}

// numberShared puts the distinct shared observations in order of name, which
// groups the files of a folder for the index.
func numberShared(rows sortedRows) ([]observation, map[answered]int) {
	numbers := map[answered]int{}
	var distinct []observation
	for subject, r := range rows {
		own := ownIndex(subject, r.seen)
		for i, o := range r.seen {
			if _, known := numbers[answered{o.Question, o.answer}]; i != own && !known {
				numbers[answered{o.Question, o.answer}] = 0
				distinct = append(distinct, o)
			}
		}
	}
	slices.SortFunc(distinct, func(a, b observation) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), bytes.Compare(a.answer[:], b.answer[:]))
	})
	for i, o := range distinct {
		numbers[answered{o.Question, o.answer}] = i
	}
	return distinct, numbers
}

func appendRow(to []byte, subject string, r *row, numbers map[answered]int) []byte {
	own := ownIndex(subject, r.seen)
	to = append(appendSized(to, subject), r.flags(own))
	var asked []byte
	for i, o := range r.seen {
		if i == own {
			to = append(to, o.answer[:]...)
		} else {
			asked = binary.AppendUvarint(asked, uint64(numbers[answered{o.Question, o.answer}]))
		}
	}
	to = le.AppendUint64(appendSized(to, asked), uint64(r.created))
	to = binary.AppendUvarint(to, uint64(r.used-r.created/int64(time.Second)))
	to = appendSized(to, r.value)
	if r.failed {
		to = appendSized(to, r.detail)
	}
	if r.large != nil {
		to = appendBlob(to, *r.large)
	}
	for _, part := range r.parts {
		to = appendBlob(appendSized(to, part.Name), part.Blob)
	}
	return to
}

func (r *row) flags(own int) (flags byte) {
	if r.pure {
		flags |= flagPure
	}
	if r.failed {
		flags |= flagFailed
	}
	if r.large != nil {
		flags |= flagLarge
	}
	switch {
	case own < 0:
	case r.seen[own].Kind == AskContent:
		flags |= flagOwnContent
	default:
		flags |= flagOwnFile
	}
	return flags
}

func appendBlob(to []byte, blob store.Blob) []byte {
	return binary.AppendUvarint(append(to, blob.Sum[:]...), uint64(blob.Size))
}
