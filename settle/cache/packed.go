package cache

import (
	"encoding/binary"
	"errors"
	"sort"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

// packed is a table file, read in place. It has a row for each subject, in
// order, and each distinct observation once, however many rows share it.
//
// The file is six lists. Every access checks its bounds, so a file that passes
// its checksum and is still wrong can only give misses.
type packed struct {
	mapping *statefile.Payload
	parts   []KeyPart

	// For each observation, in order of name.
	names   list
	answers list // kind, answer, detail

	// For each row.
	subjects  list
	asked     list // the numbers of its observations, four bytes each
	summaries list
}

// list is a count, that many end offsets, and the items' bytes.
type list struct{ ends, data []byte }

func (l *list) len() int { return len(l.ends) / 4 }

func (l *list) at(i int) []byte {
	if i < 0 || i >= l.len() {
		return nil
	}
	start, end := uint32(0), binary.LittleEndian.Uint32(l.ends[4*i:])
	if i > 0 {
		start = binary.LittleEndian.Uint32(l.ends[4*i-4:])
	}
	if start > end || uint64(end) > uint64(len(l.data)) {
		return nil
	}
	return l.data[start:end:end]
}

// cursor reads a field at a time. Once the data runs out it gives zeros, and short is set.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) number() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.data, c.short = nil, true
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *cursor) sized() []byte { return c.take(c.number()) }

func (c *cursor) digest() (sum [32]byte) {
	copy(sum[:], c.take(32))
	return sum
}

func (c *cursor) blob() store.Blob { return store.Blob{Sum: c.digest(), Size: int64(c.number())} }

func readList(c *cursor) list {
	ends := c.take(4 * min(c.number(), 1<<32))
	if len(ends) == 0 {
		return list{}
	}
	return list{ends, c.take(uint64(binary.LittleEndian.Uint32(ends[len(ends)-4:])))}
}

var errBadTable = errors.New("malformed table")

func unpack(mapping *statefile.Payload) (*packed, error) {
	c := &cursor{data: mapping.Bytes}
	parts := readList(c)
	p := &packed{mapping: mapping}
	p.names, p.answers = readList(c), readList(c)
	p.subjects, p.asked, p.summaries = readList(c), readList(c), readList(c)
	if c.short || len(c.data) > 0 || p.names.len() != p.answers.len() || p.asked.len() != p.rows() || p.summaries.len() != p.rows() {
		return nil, errBadTable
	}
	for i := range parts.len() {
		c := &cursor{data: parts.at(i)}
		part := KeyPart{cause: Cause(c.number()), sum: c.digest(), name: string(c.data)}
		if c.short {
			return nil, errBadTable
		}
		p.parts = append(p.parts, part)
	}
	return p, nil
}

func (p *packed) rows() int { return p.subjects.len() }

// find returns a subject's row, or -1. Subjects tend to come in order, so it tries a guess first.
func (p *packed) find(subject string, guess int) int {
	if guess < p.rows() && string(p.subjects.at(guess)) == subject {
		return guess
	}
	if i := sort.Search(p.rows(), func(i int) bool { return string(p.subjects.at(i)) >= subject }); i < p.rows() && string(p.subjects.at(i)) == subject {
		return i
	}
	return -1
}

// answered returns observation i's kind and answer. The kind is not a valid one if it is malformed.
func (p *packed) answered(i int) (QuestionKind, *answer) {
	data := p.answers.at(i)
	if len(data) < 1+len(absent) {
		return questionKinds, &absent
	}
	return QuestionKind(data[0]), (*answer)(data[1:])
}

func (p *packed) observed(i int) observation {
	kind, recorded := p.answered(i)
	o := observation{Question: Question{kind, string(p.names.at(i))}, answer: *recorded}
	if kind < questionKinds {
		o.detail = p.answers.at(i)[1+len(absent):]
	}
	return o
}

// everyAsked reports whether test passes for each of a row's observations.
func (p *packed) everyAsked(row int, test func(i int) bool) bool {
	asked := p.asked.at(row)
	// The list starts with its own length, so that a row cut short does not pass as one with fewer questions.
	if len(asked) < 4 || uint64(len(asked)) != 4+4*uint64(binary.LittleEndian.Uint32(asked)) {
		return false
	}
	for asked = asked[4:]; len(asked) > 0; asked = asked[4:] {
		if i := binary.LittleEndian.Uint32(asked); uint64(i) >= uint64(p.names.len()) || !test(int(i)) {
			return false
		}
	}
	return true
}

const (
	flagPure = 1 << iota
	flagFailed
	flagLarge
)

// summaryHead is the size of the flags, the key and the two times.
const summaryHead = 1 + 32 + 8 + 8

// summary fills in s, and reports whether the row is there and well formed.
func (p *packed) summary(row int, s *summary) bool {
	data := p.summaries.at(row)
	if len(data) < summaryHead {
		return false
	}
	flags := data[0]
	s.pure, s.failed, s.key = flags&flagPure != 0, flags&flagFailed != 0, store.Key(data[1:])
	s.created, s.used = int64(binary.LittleEndian.Uint64(data[33:])), int64(binary.LittleEndian.Uint64(data[41:]))
	s.detail, s.large, s.parts = "", nil, nil
	c := cursor{data: data[summaryHead:]}
	s.value = c.sized()
	if s.failed {
		s.detail = string(c.sized())
	}
	if flags&flagLarge != 0 {
		s.large = new(c.blob())
	}
	for len(c.data) > 0 {
		s.parts = append(s.parts, Part{Name: string(c.sized()), Blob: c.blob()})
	}
	return !c.short
}

// row returns a row in full, or nil if there is none or it is malformed.
func (p *packed) row(i int) *row {
	var s summary
	if !p.summary(i, &s) {
		return nil
	}
	full := &row{summary: s, mapping: p.mapping}
	if !p.everyAsked(i, func(i int) bool {
		full.seen = append(full.seen, p.observed(i))
		return full.seen[len(full.seen)-1].Kind < questionKinds
	}) {
		return nil
	}
	return full
}

// addRows copies every row into rows, replacing any for the same subject.
func (p *packed) addRows(rows map[string]*row) {
	for i := range p.rows() {
		if full := p.row(i); full != nil {
			rows[string(p.subjects.at(i))] = full
		}
	}
}
