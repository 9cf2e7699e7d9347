package lastresult

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

// sortedResults yields rows in order of subject, as often as it is called.
type sortedResults = iter.Seq2[string, *stored.Result]

func sortResults(rows map[string]*stored.Result) sortedResults {
	subjects := slices.Sorted(maps.Keys(rows))
	return func(yield func(string, *stored.Result) bool) {
		for _, subject := range subjects {
			if !yield(subject, rows[subject]) {
				return
			}
		}
	}
}

// pack writes rows in the layout that packed reads. It holds only the shared observations in memory.
func pack(out *bufio.Writer, key tableKey, rows sortedResults) (size int64, err error) {
	lists := listWriter{out: out}
	out.Write(key.rule[:])
	for _, part := range key.parts {
		lists.add(binary.AppendUvarint(nil, uint64(part.Cause)), part.Sum[:], []byte(part.Name))
	}
	lists.finish()

	var item []byte
	shared, numbers := numberShared(rows)
	for _, o := range shared {
		item = append(append(wire.AppendString(item[:0], o.StoredName()), byte(o.Kind)), o.Answer[:]...)
		lists.add(item, o.Detail)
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
func packInMemory(key tableKey, rows sortedResults) *packed {
	// Neither writer can fail. Measuring first leaves no slack, and no garbage as large as the result.
	out := bufio.NewWriter(io.Discard)
	size, _ := pack(out, key, rows)
	file := bytes.NewBuffer(make([]byte, 0, size))
	out.Reset(file)
	pack(out, key, rows)
	p, err := unpack(file.Bytes())
	if err != nil {
		return &packed{tableKey: key} // past 4 GiB; the store has the results
	}
	return p
}

// ownIndex returns which of a row's observations is of its subject's content, or -1.
func ownIndex(subject string, seen []question.Observation) int {
	return slices.IndexFunc(seen, func(o question.Observation) bool {
		return (o.Kind == question.Content || o.Kind == question.File || o.Kind == question.Bytes) && o.Name == subject
	})
}

type answered struct {
	question.Question
	answer question.Answer
}

// numberShared puts the distinct shared observations in order.
func numberShared(rows sortedResults) ([]question.Observation, map[answered]int) {
	numbers := map[answered]int{}
	var distinct []question.Observation
	for subject, r := range rows {
		own := ownIndex(subject, r.Seen)
		for i, o := range r.Seen {
			if _, known := numbers[answered{o.Question, o.Answer}]; i != own && !known {
				numbers[answered{o.Question, o.Answer}] = 0
				distinct = append(distinct, o)
			}
		}
	}
	slices.SortFunc(distinct, func(a, b question.Observation) int {
		if order := compareShared(a.Question, b.Question); order != 0 {
			return order
		}
		return cmp.Or(question.CompareObservations(a, b), bytes.Compare(a.Answer[:], b.Answer[:]))
	})
	for i, o := range distinct {
		numbers[answered{o.Question, o.Answer}] = i
	}
	return distinct, numbers
}

func appendRow(to []byte, subject string, r *stored.Result, numbers map[answered]int) []byte {
	own := ownIndex(subject, r.Seen)
	to = append(wire.AppendString(to, subject), flagsOf(r, own))
	var asked []byte
	for i, o := range r.Seen {
		if i == own {
			to = append(to, o.Answer[:]...)
		} else {
			asked = binary.AppendUvarint(asked, uint64(numbers[answered{o.Question, o.Answer}]))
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
	switch {
	case own < 0:
	case r.Seen[own].Kind == question.Content:
		flags |= flagOwnContent
	case r.Seen[own].Kind == question.Bytes:
		flags |= flagOwnBytes
	default:
		flags |= flagOwnFile
	}
	return flags
}

func appendBlob(to []byte, blob store.Blob) []byte {
	return binary.AppendUvarint(append(to, blob.Sum[:]...), uint64(blob.Size))
}
