package lastresult

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/parallel"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
)

// Bulk is a run's replay of a table's packed rows. A warm run spends its time
// here, so it keeps a byte for each answer and leaves the answers in the table.
type Bulk struct {
	asker   *question.Asker
	layers  []*replayed
	numbers []rowNumber // for each subject
	hasOwn  bool        // some row holds an answer itself
}

type replayed struct {
	*packed
	ownFound, sharedFound []finding // for each row, and each shared observation
	// heldShared is for after the layer's replay. A run of plain hits never needs it.
	heldShared func() map[question.Question]int
}

// finding is how far the replay of one observation got.
type finding uint8

const (
	wanted finding = iota + 1 // some row needs it
	holds                     // the answer is the same now
	fails
)

// rowNumber counts the rows of a Bulk through all its layers.
type rowNumber int32

const noRow rowNumber = -1

// Replay asks the questions of the subjects' last results, and keeps the rows whose
// answers all hold and which are usable. It comes first in a run, and once. It
// returns nil if the subjects are better taken one by one.
func (t *Table) Replay(asker *question.Asker, subjects []string, usable func(*stored.Result) bool) *Bulk {
	packed, loose := t.contents(len(subjects))
	if len(packed) == 0 {
		return nil
	}
	b := &Bulk{asker: asker}
	for _, layer := range packed {
		l := &replayed{packed: layer, ownFound: make([]finding, layer.rows.len()), sharedFound: make([]finding, layer.shared.len())}
		l.heldShared, b.layers = sync.OnceValue(l.gatherHeld), append(b.layers, l)
	}
	b.locate(subjects, loose)
	const filesAtOnce = 1 << 15 // few enough to take no room, and enough to keep every core busy
	for from := 0; from < len(subjects); from += filesAtOnce {
		to := min(from+filesAtOnce, len(subjects))
		if other := b.replayOwn(subjects[from:to], b.numbers[from:to], question.NoLook); other != question.NoLook {
			b.replayOwn(subjects[from:to], b.numbers[from:to], other)
		}
	}
	for n := range b.layers {
		b.replayShared(n)
	}
	asker.Held = func(q question.Question) (question.Observation, bool) { return b.held(q, len(b.layers)) }
	parallel.Chunks(asker.Workers, len(subjects), func(from, to int) {
		var row packedRow
		var result stored.Result
		for i := from; i < to; i++ {
			if b.Has(i) {
				if layer, n := b.at(b.numbers[i]); !layer.holds(n, &row) || !row.result(&result) || !usable(&result) {
					b.numbers[i] = noRow
				}
			}
		}
	})
	return b
}

// Has reports whether subject i's row was kept. A nil Bulk has none.
func (b *Bulk) Has(i int) bool { return b != nil && b.numbers[i] != noRow }

// Read gives subject i's result but for its key and questions, reusing the memory
// of to.Parts. The row has the rest.
func (b *Bulk) Read(i int, to *stored.Result) Row {
	var row packedRow
	layer, n := b.at(b.numbers[i])
	row.read(layer.packed, n)
	row.result(to)
	return Row{layer.packed, n}
}

// Row is a result's place in a table.
type Row struct {
	layer *packed
	index int
}

// Result unpacks a row in full. It is nil for the zero Row, or a malformed one.
func (r Row) Result() *stored.Result {
	if r.layer == nil {
		return nil
	}
	return r.layer.row(r.index)
}

func (b *Bulk) at(number rowNumber) (layer *replayed, row int) {
	layers := b.layers
	for row = int(number); row >= len(layers[0].ownFound); layers = layers[1:] {
		row -= len(layers[0].ownFound)
	}
	return layers[0], row
}

// locate finds each subject's last row, unless that is loose.
func (b *Bulk) locate(subjects []string, loose map[string]*stored.Result) {
	b.numbers = make([]rowNumber, len(subjects))
	parallel.Chunks(b.asker.Workers, len(subjects), func(from, to int) {
		guesses := make([]int, len(b.layers))
		for i := from; i < to; i++ {
			b.numbers[i] = noRow
			if loose[subjects[i]] != nil {
				continue
			}
			before := 0
			for n, layer := range b.layers {
				var found bool
				if guesses[n], found = seek(&layer.rows, subjects[i], guesses[n]); found {
					b.numbers[i] = rowNumber(before + guesses[n])
					guesses[n]++
				}
				before += layer.rows.len()
			}
		}
	})
}

// replayOwn replays the own answers that take one look, by default that of the first. It
// returns any other look that it met, and notes the shared observations that the rows want.
func (b *Bulk) replayOwn(subjects []string, numbers []rowNumber, look question.Look) (other question.Look) {
	var row packedRow
	paths, askers := subset[string]{all: subjects}, subset[rowNumber]{all: numbers}
	for i, number := range numbers {
		isNew := false
		if number != noRow {
			layer, n := b.at(number)
			row.read(layer.packed, n)
			row.everyShared(layer.packed, func(i int) bool {
				layer.sharedFound[i] = wanted
				return true
			})
			if row.hasOwn() && layer.ownFound[n] == 0 {
				look = cmp.Or(look, row.own.kind.Look())
				if isNew = row.own.kind.Look() == look; isNew {
					layer.ownFound[n], b.hasOwn = wanted, true
				} else {
					other = row.own.kind.Look()
				}
			}
		}
		if !isNew {
			paths.drop(i)
			askers.drop(i)
		}
	}
	numbers, subjects = askers.kept(), paths.kept()
	b.asker.LookAtAll(look, subjects, func(i int, now question.State, err error) {
		var row packedRow
		layer, n := b.at(numbers[i])
		// A path that fails, even by cancellation, is left to be asked alone.
		if row.read(layer.packed, n); err == nil && !layer.ownFound[n].compare(row.own, row.own.kind.Answer(now)) {
			b.asker.Remember(look, subjects[i], now, nil)
		}
	})
	return other
}

// subset is a list less some items. It is copied only if one is dropped.
type subset[T any] struct {
	all, copied []T
	next        int // the first of all that is neither copied nor dropped
}

func (s *subset[T]) drop(i int) { s.copied, s.next = append(s.copied, s.all[s.next:i]...), i+1 }

func (s *subset[T]) kept() []T {
	if s.copied == nil {
		return s.all[s.next:]
	}
	return append(s.copied, s.all[s.next:]...)
}

// compare reports whether an answer holds, and notes that.
func (f *finding) compare(was packedAnswer, now question.Answer) bool {
	if *f = fails; *was.answer == now {
		*f = holds
	}
	return *f == holds
}

// held gives the recorded answer to a question about a path or a listing, if it was found to
// hold. Of the shared observations it searches only those of the first layers.
func (b *Bulk) held(q question.Question, first int) (question.Observation, bool) {
	if q.Kind.Look() == question.NoLook && q.Kind != question.Names {
		return question.Observation{}, false // its reply has more to give than the answer
	}
	var row packedRow
	for n, layer := range b.layers {
		if i, found := seek(&layer.rows, q.Name, 0); found && layer.ownFound[i] == holds {
			if row.read(layer.packed, i); row.own.kind == q.Kind {
				return question.Observation{Question: q, Answer: *row.own.answer}, true
			}
		}
		if n >= first {
			continue
		}
		if i, found := layer.heldShared()[q]; found {
			was, detail := layer.sharedAnswer(i)
			return question.Observation{Question: q, Answer: *was.answer, Detail: detail}, true
		}
	}
	return question.Observation{}, false
}

// holds reads row i, and reports whether every question of it was replayed and has its old answer.
func (l *replayed) holds(i int, row *packedRow) bool {
	row.read(l.packed, i)
	return (!row.hasOwn() || l.ownFound[i] == holds) &&
		row.everyShared(l.packed, func(i int) bool { return l.sharedFound[i] == holds })
}

// Differences asks the questions of every last result that b, which may be nil, has not seen to hold.
func (t *Table) Differences(asker *question.Asker, b *Bulk) (differences []question.Difference) {
	layers, loose := t.contents(math.MaxInt)
	for _, last := range loose {
		differences = append(differences, asker.Replay(last.Seen)...)
	}
	for layer, i := range layers.last {
		if b != nil && slices.ContainsFunc(b.layers, func(l *replayed) bool { return l.packed == layer && l.holds(i, new(packedRow)) }) {
			continue
		}
		if subject, last := layer.keyless(i); last != nil && loose[subject] == nil {
			differences = append(differences, asker.Replay(last.Seen)...)
		}
	}
	return differences
}
