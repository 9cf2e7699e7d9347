package cache

import (
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// bulk is a run's replay of a packed table. A warm run spends its time here, so
// it keeps a few bytes for each file and leaves the answers in the table.
type bulk struct {
	table *packed
	marks []mark // for each observation

	// The distinct files that were asked about, in order, and the first observation of each.
	paths []string
	first []int32
}

// mark is what a replay found of one observation.
type mark uint8

const (
	markWanted     mark = 1 << iota // some row needs it
	markHolds                       // the answer is the same now
	markExecutable                  // it holds, and is of a file with the exec bit
)

// replayPacked asks the questions of the subjects' rows. It comes first in a run, and once.
func (r *run) replayPacked(table *packed, subjects []string, rows []int32) {
	b := &bulk{table: table, marks: make([]mark, table.names.len())}
	others := b.gather(subjects, rows)
	// A file that fails, even by cancellation, is left to be asked alone.
	_ = r.cache.index.Files(r.ctx, b.paths, func(n int, entry settle.Entry, err error) {
		if state, err := stateOf(entry, err); err == nil && !b.compare(n, state) {
			r.remember(b.paths[n], state, nil)
		}
	})
	r.bulk = b
	parallel(r.cache.opts.workers(), len(others), func(n int) {
		was := table.observed(others[n])
		if now := r.ask(was.Question); now.err == nil && now.answer == was.answer {
			b.marks[others[n]] |= markHolds
		}
	})
}

// gather lists the files that rows ask about, and returns their other observations.
func (b *bulk) gather(subjects []string, rows []int32) (others []int) {
	asker := make([]int32, len(b.marks))
	for n, row := range rows {
		b.table.everyAsked(int(row), func(i int) bool {
			b.marks[i], asker[i] = markWanted, int32(n)
			return true
		})
	}
	// Each is read before it is written over.
	b.paths, b.first = make([]string, 0, min(len(b.marks), len(rows))), asker[:0]
	for i, mark := range b.marks {
		if mark == 0 {
			continue
		}
		kind, _ := b.table.answered(i)
		switch name, subject := b.table.names.at(i), subjects[asker[i]]; {
		case kind >= questionKinds:
		case !kind.readsFile():
			others = append(others, i)
		case len(b.paths) > 0 && b.paths[len(b.paths)-1] == string(name):
		case subject == string(name): // as it mostly is, which saves a copy out of the mapping
			b.paths, b.first = append(b.paths, subject), append(b.first, int32(i))
		default:
			b.paths, b.first = append(b.paths, string(name)), append(b.first, int32(i))
		}
	}
	return others
}

// observationsOf gives the range in which those of file n lie.
func (b *bulk) observationsOf(n int) (from, to int) {
	if n+1 < len(b.first) {
		return int(b.first[n]), int(b.first[n+1])
	}
	return int(b.first[n]), len(b.marks)
}

// compare marks the observations of file n that hold, and reports whether any does.
func (b *bulk) compare(n int, now fileState) (some bool) {
	for i, to := b.observationsOf(n); i < to; i++ {
		if b.marks[i] == 0 {
			continue
		}
		if kind, was := b.table.answered(i); kind.readsFile() && *was == now.answer(kind) {
			b.marks[i] |= markHolds
			if some = true; now.exec {
				b.marks[i] |= markExecutable
			}
		}
	}
	return some
}

// state recovers what a file was found to be from an observation that holds.
func (b *bulk) state(path string) (state fileState, ok bool) {
	if b == nil {
		return fileState{}, false
	}
	n, asked := slices.BinarySearch(b.paths, path)
	if !asked {
		return fileState{}, false
	}
	for i, to := b.observationsOf(n); i < to; i++ {
		if kind, was := b.table.answered(i); kind.readsFile() && b.marks[i]&markHolds != 0 {
			state = fileState{content: *was, exec: b.marks[i]&markExecutable != 0}
			state.content = state.answer(kind) // that is its own inverse
			return state, true
		}
	}
	return fileState{}, false
}

// holds reports whether every question of a row in table was replayed and has its old answer.
func (b *bulk) holds(table *packed, row int) bool {
	return b != nil && b.table == table && table.everyAsked(row, func(i int) bool { return b.marks[i]&markHolds != 0 })
}
