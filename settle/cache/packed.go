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

	// For each observation, in order of name. Names are copied out of the
	// mapping because the index and the caller keep them.
	names   list[string]
	answers list[[]byte] // kind, answer, detail

	// For each row.
	subjects  list[string]
	asked     list[[]byte] // the numbers of its observations, four bytes each
	summaries list[[]byte]
}

// list is a count, that many end offsets, and the items' bytes.
type list[T string | []byte] struct {
	ends []byte
	data T
}

func (l *list[T]) len() int { return len(l.ends) / 4 }

func (l *list[T]) at(i int) (item T) {
	if i < 0 || i >= l.len() {
		return item
	}
	start, end := uint32(0), binary.LittleEndian.Uint32(l.ends[4*i:])
	if i > 0 {
		start = binary.LittleEndian.Uint32(l.ends[4*i-4:])
	}
	if start > end || uint64(end) > uint64(len(l.data)) {
		return item
	}
	return l.data[start:end]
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

func readList[T string | []byte](c *cursor) list[T] {
	ends := c.take(4 * min(c.number(), 1<<32))
	if len(ends) == 0 {
		return list[T]{}
	}
	return list[T]{ends, T(c.take(uint64(binary.LittleEndian.Uint32(ends[len(ends)-4:]))))}
}

var errBadTable = errors.New("malformed table")

func unpack(mapping *statefile.Payload) (*packed, error) {
	c := &cursor{data: mapping.Bytes}
	parts := readList[[]byte](c)
	p := &packed{mapping: mapping}
	p.names, p.answers = readList[string](c), readList[[]byte](c)
	p.subjects, p.asked, p.summaries = readList[string](c), readList[[]byte](c), readList[[]byte](c)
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
	if guess < p.rows() && p.subjects.at(guess) == subject {
		return guess
	}
	if i := sort.Search(p.rows(), func(i int) bool { return p.subjects.at(i) >= subject }); i < p.rows() && p.subjects.at(i) == subject {
		return i
	}
	return -1
}

// observed returns observation i. Its Kind is not a valid one if it is malformed.
func (p *packed) observed(i int) observation {
	data := p.answers.at(i)
	if len(data) < 1+len(absent) {
		return observation{Question: Question{Kind: questionKinds}}
	}
	return observation{Question{QuestionKind(data[0]), p.names.at(i)}, answer(data[1:]), data[1+len(absent):]}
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

func (p *packed) allHold(row int, holds []bool) bool {
	return p.everyAsked(row, func(i int) bool { return holds[i] })
}

const (
	flagPure = 1 << iota
	flagFailed
	flagLarge
)

func (p *packed) summary(row int) (s summary, ok bool) {
	c := cursor{data: p.summaries.at(row)}
	flags := c.number()
	s.pure, s.failed = flags&flagPure != 0, flags&flagFailed != 0
	s.key, s.created, s.used = c.digest(), int64(c.number()), int64(c.number())
	s.detail, s.value = string(c.sized()), c.sized()
	if flags&flagLarge != 0 {
		s.large = new(c.blob())
	}
	for len(c.data) > 0 {
		s.parts = append(s.parts, Part{Name: string(c.sized()), Blob: c.blob()})
	}
	return s, !c.short
}

// row returns a row in full, or nil if there is none or it is malformed.
func (p *packed) row(i int) *row {
	s, ok := p.summary(i)
	if !ok {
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
			rows[p.subjects.at(i)] = full
		}
	}
}

// replayPacked asks the questions of some rows, and says of each observation in
// the table whether it was asked and holds. It comes first in a run, and once.
func (r *run) replayPacked(p *packed, rows []int) (holds []bool) {
	wanted := make([]bool, p.names.len())
	for _, row := range rows {
		p.everyAsked(row, func(i int) bool {
			wanted[i] = true
			return true
		})
	}
	paths := make([]string, 0, min(len(wanted), 2*len(rows)))
	pathOf := make([]int32, len(wanted))
	var others []int
	for i := range wanted {
		data := p.answers.at(i)
		switch name := p.names.at(i); {
		case !wanted[i]:
		case len(data) == 0 || !QuestionKind(data[0]).readsFile():
			wanted[i], others = false, append(others, i)
		default:
			if len(paths) == 0 || paths[len(paths)-1] != name {
				paths = append(paths, name)
			}
			pathOf[i] = int32(len(paths) - 1)
		}
	}
	r.askBulk(paths)

	holds = make([]bool, len(wanted))
	workers := r.cache.opts.workers()
	parallelChunks(workers, len(wanted), func(from, to int) {
		for i := from; i < to; i++ {
			if wanted[i] {
				was, now := p.observed(i), &r.bulkStates[pathOf[i]]
				holds[i] = was.Kind.readsFile() && now.known && now.answer(was.Kind) == was.answer
			}
		}
	})
	parallel(workers, len(others), func(n int) {
		if was := p.observed(others[n]); was.Kind < questionKinds {
			now := r.ask(was.Question)
			holds[others[n]] = now.err == nil && now.answer == was.answer
		}
	})
	r.replayed, r.holds = p, holds
	return holds
}
