package lastresult

import (
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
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
	file   *statefile.Payload // that it was read from, if any
	shared list               // in order of folder, then name
	rows   list               // in order of subject
}

// tableKey is the rule's key under which a table's rows hold, and what it was made from.
type tableKey struct {
	rule  store.Key
	parts []KeyPart
}

// KeyPart is one of the things that a rule's key is made of.
type KeyPart struct {
	Cause uint8 // how a change to it is reported
	Name  string
	Sum   [32]byte
}

const (
	flagPure = 1 << iota
	flagFailed
	flagLarge
	flagOwnContent // the row holds the answer to Content for its subject
	flagOwnFile    // or to File
	flagOwnBytes   // or to Bytes
)

var errBadTable = errors.New("malformed table")

func unpack(data []byte) (*packed, error) {
	rows, rest, hasRows := cutList(data)
	shared, rest, hasShared := cutList(rest)
	parts, rest, hasParts := cutList(rest)
	if !hasRows || !hasShared || !hasParts || len(rest) != len(store.Key{}) {
		return nil, errBadTable
	}
	p := &packed{tableKey: tableKey{rule: store.Key(rest)}, shared: shared, rows: rows}
	for i := range parts.len() {
		c := wire.NewReader(parts.at(i))
		part := KeyPart{Cause: uint8(c.Uint(math.MaxUint8)), Sum: *c.Digest(), Name: string(c.Rest())}
		if c.Failed() {
			return nil, errBadTable
		}
		p.parts = append(p.parts, part)
	}
	return p, nil
}

// nameOf returns the name with which a row or a shared observation starts.
func nameOf(item []byte) string { return index.View(wire.NewReader(item).Bytes()) }

// seek returns the first item that is not before name, and whether it has that
// name. Names tend to be sought in order, so it tries a guess first.
func seek(l *list, name string, guess int) (i int, found bool) {
	if guess < l.len() && nameOf(l.at(guess)) == name {
		return guess, true
	}
	notBefore := func(i int) bool { return i >= l.len() || nameOf(l.at(i)) >= name }
	if i = guess; !notBefore(i) || i > 0 && notBefore(i-1) {
		i = sort.Search(l.len(), notBefore)
	}
	return i, i < l.len() && nameOf(l.at(i)) == name
}

// packedAnswer is an observation in place. Its kind is Invalid if there is none.
type packedAnswer struct {
	name   string // shares the table's memory
	kind   question.Kind
	answer *question.Answer
}

func (a packedAnswer) asked() question.Question { return question.FromStored(a.kind, a.name) }

func (p *packed) sharedAnswer(i int) (a packedAnswer, detail []byte) {
	c := wire.NewReader(p.shared.at(i))
	a = packedAnswer{index.View(c.Bytes()), question.Kind(c.Uint(uint64(question.Invalid))), (*question.Answer)(c.Digest())}
	if c.Failed() {
		a.kind = question.Invalid
	}
	return a, c.Rest()
}

// packedRow is a row, read as far as its own answer.
type packedRow struct {
	flags   uint64
	own     packedAnswer // its name is the subject
	numbers []byte       // of the shared observations
	rest    wire.Reader
}

func (r *packedRow) read(from *packed, i int) {
	c := &r.rest
	*c = *wire.NewReader(from.rows.at(i))
	r.own.name, r.flags = index.View(c.Bytes()), c.Uint(math.MaxUint8)
	switch {
	case r.flags&flagOwnContent != 0:
		r.own.kind, r.own.answer = question.Content, (*question.Answer)(c.Digest())
	case r.flags&flagOwnFile != 0:
		r.own.kind, r.own.answer = question.File, (*question.Answer)(c.Digest())
	case r.flags&flagOwnBytes != 0:
		r.own.kind, r.own.answer = question.Bytes, (*question.Answer)(c.Digest())
	default:
		r.own.kind = question.Invalid
	}
	r.numbers = c.Bytes()
}

func (r *packedRow) hasOwn() bool { return r.own.kind != question.Invalid }

// everyShared reports whether test passes for each of the row's shared observations.
func (r *packedRow) everyShared(in *packed, test func(i int) bool) bool {
	for c := wire.NewReader(r.numbers); c.Left() > 0; {
		if i := c.Uint(math.MaxInt); c.Failed() || i >= uint64(in.shared.len()) || !test(int(i)) {
			return false
		}
	}
	return !r.rest.Failed()
}

// result reads on, and fills in all but the result's key and questions. It reports
// whether the row is well formed.
func (r *packedRow) result(to *stored.Result) bool {
	c := &r.rest
	to.Pure, to.Failed = r.flags&flagPure != 0, r.flags&flagFailed != 0
	to.Created = int64(c.Fixed64())
	to.Used = to.Created/int64(time.Second) + int64(c.Uint(math.MaxUint64))
	to.Value, to.Detail, to.Large, to.Parts = c.Bytes(), "", nil, to.Parts[:0]
	if to.Failed {
		to.Detail = wire.Text(c.Bytes())
	}
	if r.flags&flagLarge != 0 {
		to.Large = new(readBlobName(c))
	}
	for c.Left() > 0 {
		to.Parts = append(to.Parts, stored.Part{Name: wire.Text(c.Bytes()), Blob: readBlobName(c)})
	}
	return !c.Failed()
}

func readBlobName(c *wire.Reader) store.Blob {
	return store.Blob{Sum: *c.Digest(), Size: int64(c.Uint(math.MaxInt64))}
}

// keyless returns row i but for its key, or nil if it is malformed.
func (p *packed) keyless(i int) (subject string, full *stored.Result) {
	var r packedRow
	r.read(p, i)
	subject, full = strings.Clone(r.own.name), new(stored.Result)
	full.Seen = make([]question.Observation, 0, len(r.numbers)/2+2) // most numbers take two bytes, where there are many
	if !r.result(full) || !r.everyShared(p, func(i int) bool {
		a, detail := p.sharedAnswer(i)
		full.Seen = append(full.Seen, question.Observation{Question: a.asked(), Answer: *a.answer, Detail: detail})
		return a.kind < question.Invalid
	}) {
		return subject, nil
	}
	if r.hasOwn() {
		own := question.Observation{Question: question.About(r.own.kind, subject), Answer: *r.own.answer}
		at, _ := slices.BinarySearchFunc(full.Seen, own, question.CompareObservations)
		full.Seen = slices.Insert(full.Seen, at, own)
	}
	return subject, full
}

// row returns row i in full, or nil if it is malformed.
func (p *packed) row(i int) *stored.Result {
	subject, full := p.keyless(i)
	if full != nil {
		full.Key = stored.ResultKey(stored.TaskKey(p.rule, subject), full.Seen)
	}
	return full
}

// only yields some well-formed rows.
func (p *packed) only(rows []int) sortedResults {
	return func(yield func(string, *stored.Result) bool) {
		for _, i := range rows {
			if !yield(p.keyless(i)) {
				return
			}
		}
	}
}
