package cache

import (
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// bulk is a run's replay of a table's packed rows. A warm run spends its time
// here, so it keeps a byte for each answer and leaves the answers in the table.
type bulk []*markedLayer

type markedLayer struct {
	*packed
	ownMarks    []mark // for each row
	sharedMarks []mark
}

// mark is what a replay found of one observation.
type mark uint8

const (
	markWanted     mark = 1 << iota // some row needs it
	markHolds                       // the answer is the same now
	markExecutable                  // it holds, and is of a file with the exec bit
)

// rowNumber counts the rows of a bulk through all its layers.
type rowNumber int32

const noRow rowNumber = -1

func newBulk(ls layers) (b bulk) {
	for _, layer := range ls {
		b = append(b, &markedLayer{layer, make([]mark, layer.rows.len()), make([]mark, layer.shared.len())})
	}
	return b
}

func (b bulk) at(number rowNumber) (layer *markedLayer, row int) {
	for row = int(number); row >= len(b[0].ownMarks); b = b[1:] {
		row -= len(b[0].ownMarks)
	}
	return b[0], row
}

// locate gives each subject's last row, unless that is loose.
func (b bulk) locate(workers int, subjects []string, loose map[string]*row) []rowNumber {
	numbers := make([]rowNumber, len(subjects))
	parallelChunks(workers, len(subjects), func(from, to int) {
		guesses := make([]int, len(b))
		for i := from; i < to; i++ {
			numbers[i] = noRow
			if loose[subjects[i]] != nil {
				continue
			}
			before := 0
			for n, layer := range b {
				var found bool
				if guesses[n], found = seek(&layer.rows, subjects[i], guesses[n]); found {
					numbers[i] = rowNumber(before + guesses[n])
					guesses[n]++
				}
				before += layer.rows.len()
			}
		}
	})
	return numbers
}

// replayPacked asks the questions of the subjects' rows. It comes first in a run, and once.
func (r *run) replayPacked(b bulk, subjects []string, numbers []rowNumber) {
	r.bulk = b
	const filesAtOnce = 1 << 15 // few enough to take no room, and enough to keep every core busy
	for from := 0; from < len(subjects); from += filesAtOnce {
		to := min(from+filesAtOnce, len(subjects))
		r.replayOwn(subjects[from:to], numbers[from:to])
	}
	for _, layer := range b {
		r.replaySharedFiles(layer)
	}
	for _, layer := range b {
		r.replaySharedOthers(layer)
	}
}

// replayOwn also marks the shared observations that the rows want.
func (r *run) replayOwn(subjects []string, numbers []rowNumber) {
	var row packedRow
	paths, askers := newSubset(subjects), newSubset(numbers)
	for i, number := range numbers {
		isNew := false
		if number != noRow {
			layer, n := r.bulk.at(number)
			row.read(layer.packed, n)
			row.everyShared(layer.packed, func(i int) bool {
				layer.sharedMarks[i] = markWanted
				return true
			})
			if isNew = row.hasOwn() && layer.ownMarks[n] == 0; isNew {
				layer.ownMarks[n] = markWanted
			}
		}
		if !isNew {
			paths.drop(i)
			askers.drop(i)
		}
	}
	numbers = askers.kept()
	r.replayFiles(paths.kept(), func(i int, now fileState) bool {
		var row packedRow
		layer, n := r.bulk.at(numbers[i])
		row.read(layer.packed, n)
		return layer.ownMarks[n].compare(row.own, now)
	})
}

// subset is a list less some items. It is copied only if one is dropped.
type subset[T any] struct {
	all, copied []T
	next        int // the first of all that is neither copied nor dropped
}

func newSubset[T any](all []T) subset[T] { return subset[T]{all: all} }

func (s *subset[T]) drop(i int) { s.copied, s.next = append(s.copied, s.all[s.next:i]...), i+1 }

func (s *subset[T]) kept() []T {
	if s.copied == nil {
		return s.all[s.next:]
	}
	return append(s.copied, s.all[s.next:]...)
}

// replayFiles remembers each state that no mark stands for. A file that fails,
// even by cancellation, is left to be asked alone.
func (r *run) replayFiles(paths []string, marks func(i int, now fileState) bool) {
	_ = r.cache.index.Files(r.ctx, paths, func(i int, entry settle.Entry, err error) {
		if now, err := stateOf(entry, err); err == nil && !marks(i, now) {
			r.remember(paths[i], now, nil)
		}
	})
}

func (r *run) replaySharedFiles(layer *markedLayer) {
	var paths []string
	var first []int // of the observations of each
	for i, mark := range layer.sharedMarks {
		if mark != markWanted {
			continue
		}
		was, _ := layer.sharedAnswer(i)
		if !was.kind.readsFile() || len(paths) > 0 && paths[len(paths)-1] == string(was.name) {
			continue
		}
		if path := string(was.name); r.hasAsked(path) {
			if now, err := r.fileState(path); err == nil {
				layer.compareShared(i, path, now)
			}
		} else {
			paths, first = append(paths, path), append(first, i)
		}
	}
	r.replayFiles(paths, func(i int, now fileState) bool { return layer.compareShared(first[i], paths[i], now) })
}

func (r *run) replaySharedOthers(layer *markedLayer) {
	var others []int
	for i, mark := range layer.sharedMarks {
		if mark == markWanted {
			if was, _ := layer.sharedAnswer(i); was.kind < questionKinds && !was.kind.readsFile() {
				others = append(others, i)
			}
		}
	}
	// Answering these never looks at a mark.
	parallel(r.cache.opts.workers(), len(others), func(n int) {
		was, _ := layer.sharedAnswer(others[n])
		if now := r.ask(Question{was.kind, string(was.name)}); now.err == nil && now.answer == *was.answer {
			layer.sharedMarks[others[n]] |= markHolds
		}
	})
}

// compareShared marks those of a file's observations, from i on, that hold. It reports whether any does.
func (l *markedLayer) compareShared(i int, path string, now fileState) (some bool) {
	for ; i < l.shared.len(); i++ {
		was, _ := l.sharedAnswer(i)
		if string(was.name) != path {
			break
		}
		some = l.sharedMarks[i].compare(was, now) || some
	}
	return some
}

// compare reports whether an answer about a file holds, and notes that.
func (m *mark) compare(was packedAnswer, now fileState) bool {
	if !was.kind.readsFile() || *was.answer != now.answer(was.kind) {
		return false
	}
	if *m |= markHolds; now.exec {
		*m |= markExecutable
	}
	return true
}

// state undoes compare.
func (m mark) state(was packedAnswer) (now fileState, ok bool) {
	if m&markHolds == 0 || !was.kind.readsFile() {
		return fileState{}, false
	}
	now = fileState{content: *was.answer, exec: m&markExecutable != 0}
	now.content = now.answer(was.kind) // that is its own inverse
	return now, true
}

// state recovers what a file was found to be from an observation that holds.
func (b bulk) state(path string) (now fileState, ok bool) {
	var row packedRow
	for _, layer := range b {
		if i, found := seek(&layer.rows, path, 0); found {
			row.read(layer.packed, i)
			if now, ok := layer.ownMarks[i].state(row.own); ok {
				return now, true
			}
		}
		for i, found := seek(&layer.shared, path, 0); found; i++ {
			was, _ := layer.sharedAnswer(i)
			if found = i < layer.shared.len() && string(was.name) == path; found {
				if now, ok := layer.sharedMarks[i].state(was); ok {
					return now, true
				}
			}
		}
	}
	return fileState{}, false
}

// holds reads row i, and reports whether every question of it was replayed and has its old answer.
func (l *markedLayer) holds(i int, row *packedRow) bool {
	row.read(l.packed, i)
	return (!row.hasOwn() || l.ownMarks[i]&markHolds != 0) &&
		row.everyShared(l.packed, func(i int) bool { return l.sharedMarks[i]&markHolds != 0 })
}

// holds is markedLayer.holds for a layer that may not have been replayed.
func (b bulk) holds(layer *packed, i int) bool {
	n := slices.IndexFunc(b, func(marked *markedLayer) bool { return marked.packed == layer })
	return n >= 0 && b[n].holds(i, new(packedRow))
}
