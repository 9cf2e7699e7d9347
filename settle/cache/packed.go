package cache

import (
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

// packed is some of a table's rows, read in place.
//
// Most tasks read the file that is their subject, and a row holds that answer
// itself. Any other observation is kept once, however many rows share it.
//
// Every access checks its bounds, so a file that passes its checksum and is
// still wrong can only give misses.
type packed struct {
	tableKey
	mapping *statefile.Payload
	shared  list // in order of name
	rows    list // in order of subject
}

// tableKey is the rule's key under which a table's rows hold, and what it was made from.
type tableKey struct {
	rule  store.Key
	parts []KeyPart
}

const (
	flagPure = 1 << iota
	flagFailed
	flagLarge
	flagOwnContent // the row holds the answer to AskContent for its subject
	flagOwnFile    // or to AskFile
)

var errBadTable = errors.New("malformed table")

func unpack(mapping *statefile.Payload) (*packed, error) {
	rows, rest, hasRows := cutList(mapping.Bytes)
	shared, rest, hasShared := cutList(rest)
	parts, rest, hasParts := cutList(rest)
	if !hasRows || !hasShared || !hasParts || len(rest) != len(store.Key{}) {
		return nil, errBadTable
	}
	p := &packed{tableKey: tableKey{rule: store.Key(rest)}, mapping: mapping, shared: shared, rows: rows}
	for i := range parts.len() {
		c := &cursor{data: parts.at(i)}
		part := KeyPart{cause: Cause(c.number()), sum: *c.digest(), name: string(c.data)}
		if c.short {
			return nil, errBadTable
		}
		p.parts = append(p.parts, part)
	}
	return p, nil
}

// nameOf returns the name with which a row or a shared observation starts.
func nameOf(item []byte) []byte {
	c := cursor{data: item}
	return c.sized()
}

// seek returns the first item that is not before name, and whether it has that
// name. Names tend to be sought in order, so it tries a guess first.
func seek(l *list, name string, guess int) (i int, found bool) {
	if guess < l.len() && string(nameOf(l.at(guess))) == name {
		return guess, true
	}
	notBefore := func(i int) bool { return i >= l.len() || string(nameOf(l.at(i))) >= name }
	if i = guess; !notBefore(i) || i > 0 && notBefore(i-1) {
		i = sort.Search(l.len(), notBefore)
	}
	return i, i < l.len() && string(nameOf(l.at(i))) == name
}

// packedAnswer is an observation in place. Its kind is questionKinds if there is none.
type packedAnswer struct {
	name   []byte
	kind   QuestionKind
	answer *answer
}

func (a packedAnswer) observation(name string, detail []byte) observation {
	return observation{Question{a.kind, name}, *a.answer, detail}
}

func (p *packed) sharedAnswer(i int) (a packedAnswer, detail []byte) {
	c := cursor{data: p.shared.at(i)}
	a = packedAnswer{c.sized(), QuestionKind(min(c.number(), uint64(questionKinds))), (*answer)(c.digest())}
	if c.short {
		a.kind = questionKinds
	}
	return a, c.data
}

// packedRow is a row, read as far as its own answer.
type packedRow struct {
	flags     uint64
	own       packedAnswer // its name is the subject
	numbers   []byte       // of the shared observations
	rest      cursor
	partCount int // set by summary
}

func (r *packedRow) read(from *packed, i int) {
	c := &r.rest
	*c = cursor{data: from.rows.at(i)}
	r.own.name, r.flags = c.sized(), c.number()
	switch {
	case r.flags&flagOwnContent != 0:
		r.own.kind, r.own.answer = AskContent, (*answer)(c.digest())
	case r.flags&flagOwnFile != 0:
		r.own.kind, r.own.answer = AskFile, (*answer)(c.digest())
	default:
		r.own.kind = questionKinds
	}
	r.numbers = c.sized()
}

func (r *packedRow) hasOwn() bool { return r.own.kind != questionKinds }

// everyShared reports whether test passes for each of the row's shared observations.
func (r *packedRow) everyShared(in *packed, test func(i int) bool) bool {
	for c := (cursor{data: r.numbers}); len(c.data) > 0; {
		if i := c.number(); c.short || i >= uint64(in.shared.len()) || !test(int(i)) {
			return false
		}
	}
	return !r.rest.short
}

// summary reads on, and fills in all of s but its key and parts. It reports whether the row is well formed.
func (r *packedRow) summary(s *summary) bool {
	c := &r.rest
	s.pure, s.failed = r.flags&flagPure != 0, r.flags&flagFailed != 0
	s.created = c.int64()
	s.used = s.created/int64(time.Second) + int64(c.number())
	s.value, s.detail, s.large = c.sized(), "", nil
	if s.failed {
		s.detail = string(c.sized())
	}
	if r.flags&flagLarge != 0 {
		s.large = new(readBlobName(c))
	}
	r.partCount = 0
	for parts := *c; len(parts.data) > 0; c.short = parts.short {
		r.partCount++
		parts.sized()
		readBlobName(&parts)
	}
	return !c.short
}

// parts follows summary.
func (r *packedRow) parts() (parts []Part) {
	parts = slices.Grow(parts, r.partCount)
	for c := r.rest; len(c.data) > 0; {
		parts = append(parts, Part{Name: string(c.sized()), Blob: readBlobName(&c)})
	}
	return parts
}

func readBlobName(c *cursor) store.Blob { return store.Blob{Sum: *c.digest(), Size: int64(c.number())} }

// keyless returns row i but for its key, or nil if it is malformed.
func (p *packed) keyless(i int) (subject string, full *row) {
	var r packedRow
	r.read(p, i)
	subject, full = string(r.own.name), &row{mapping: p.mapping}
	if !r.summary(&full.summary) || !r.everyShared(p, func(i int) bool {
		a, detail := p.sharedAnswer(i)
		full.seen = append(full.seen, a.observation(string(a.name), detail))
		return a.kind < questionKinds
	}) {
		return subject, nil
	}
	full.parts = r.parts()
	if r.hasOwn() {
		own := r.own.observation(subject, nil)
		at, _ := slices.BinarySearchFunc(full.seen, own, compareObservations)
		full.seen = slices.Insert(full.seen, at, own)
	}
	return subject, full
}

// row returns row i in full, or nil if it is malformed.
func (p *packed) row(i int) *row {
	subject, full := p.keyless(i)
	if full != nil {
		full.key = resultKey(taskKey(p.rule, subject), full.seen)
	}
	return full
}

// only yields some well-formed rows.
func (p *packed) only(rows []int) sortedRows {
	return func(yield func(string, *row) bool) {
		for _, i := range rows {
			if !yield(p.keyless(i)) {
				return
			}
		}
	}
}
