package cache

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/store"
)

// listWriter builds a list. Bytes are appended to data, and end closes an item.
type listWriter struct{ ends, data []byte }

func (l *listWriter) end() { l.ends = binary.LittleEndian.AppendUint32(l.ends, uint32(len(l.data))) }

// pack writes a table file, in the layout that packed reads.
func pack(w io.Writer, key []KeyPart, rows map[string]*row) (size int64, err error) {
	defer runtime.KeepAlive(rows)
	var parts, names, answers, subjects, asked, summaries listWriter
	for _, part := range key {
		parts.data = binary.AppendUvarint(parts.data, uint64(part.cause))
		parts.data = append(append(parts.data, part.sum[:]...), part.name...)
		parts.end()
	}

	distinct, numbers := numberObservations(rows)
	for _, o := range distinct {
		names.data = append(names.data, o.Name...)
		names.end()
		answers.data = append(append(append(answers.data, byte(o.Kind)), o.answer[:]...), o.detail...)
		answers.end()
	}

	for _, subject := range slices.Sorted(maps.Keys(rows)) {
		row := rows[subject]
		subjects.data = append(subjects.data, subject...)
		subjects.end()
		asked.data = binary.LittleEndian.AppendUint32(asked.data, uint32(len(row.seen)))
		for _, o := range row.seen {
			asked.data = binary.LittleEndian.AppendUint32(asked.data, numbers[answered{o.Question, o.answer}])
		}
		asked.end()
		summaries.data = appendSummary(summaries.data, &row.summary)
		summaries.end()
	}

	for _, l := range []listWriter{parts, names, answers, subjects, asked, summaries} {
		for _, piece := range [][]byte{binary.AppendUvarint(nil, uint64(len(l.ends)/4)), l.ends, l.data} {
			if _, err := w.Write(piece); err != nil {
				return 0, err
			}
			size += int64(len(piece))
		}
	}
	return size, nil
}

type answered struct {
	Question
	answer answer
}

// numberObservations puts the distinct observations in order of name, which
// groups the files of a folder for the index.
func numberObservations(rows map[string]*row) ([]*observation, map[answered]uint32) {
	numbers := make(map[answered]uint32, len(rows))
	var distinct []*observation
	for _, row := range rows {
		for i := range row.seen {
			o := &row.seen[i]
			if _, known := numbers[answered{o.Question, o.answer}]; !known {
				numbers[answered{o.Question, o.answer}] = 0
				distinct = append(distinct, o)
			}
		}
	}
	slices.SortFunc(distinct, func(a, b *observation) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), bytes.Compare(a.answer[:], b.answer[:]))
	})
	for i, o := range distinct {
		numbers[answered{o.Question, o.answer}] = uint32(i)
	}
	return distinct, numbers
}

func appendSummary(to []byte, s *summary) []byte {
	var flags byte
	if s.pure {
		flags |= flagPure
	}
	if s.failed {
		flags |= flagFailed
	}
	if s.large != nil {
		flags |= flagLarge
	}
	to = append(append(to, flags), s.key[:]...)
	to = binary.LittleEndian.AppendUint64(to, uint64(s.created))
	to = binary.LittleEndian.AppendUint64(to, uint64(s.used))
	to = appendSized(to, s.value)
	if s.failed {
		to = appendSized(to, s.detail)
	}
	if s.large != nil {
		to = appendBlob(to, *s.large)
	}
	for _, part := range s.parts {
		to = appendBlob(appendSized(to, part.Name), part.Blob)
	}
	return to
}

func appendBlob(to []byte, blob store.Blob) []byte {
	return binary.AppendUvarint(append(to, blob.Sum[:]...), uint64(blob.Size))
}
