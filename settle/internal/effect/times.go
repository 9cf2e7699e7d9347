package effect

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Sighting is what a scan saw of a file beside its state. It is not stored.
type Sighting struct {
	ID           index.FileID
	Mtime, Ctime settle.Time
}

// Tick is the longest that a file's clock stands still, unless it counts whole seconds.
const Tick = 20 * time.Millisecond

// CompareTimes puts the earlier first.
func CompareTimes(a, b settle.Time) int {
	return cmp.Or(cmp.Compare(a.Sec, b.Sec), cmp.Compare(a.Nsec, b.Nsec))
}

// NoteInputs finds the inputs from which the run may have copied a time, as cp -p
// does. Some tools copy only the seconds.
func (r *Record) NoteInputs(inputs iter.Seq2[string, settle.Time]) {
	chosen := map[int64]bool{}
	for i := range r.After {
		if r.After[i].Dated {
			chosen[r.After[i].Date.Sec] = true
		}
	}
	if len(chosen) == 0 {
		return
	}
	lent := map[int64]bool{}
	for path, mtime := range inputs {
		if chosen[mtime.Sec] {
			lent[mtime.Sec] = true
			r.Lenders = append(r.Lenders, File{Path: path, Dated: true, Date: mtime})
		}
	}
	slices.SortFunc(r.Lenders, ByPath)
	for i := range r.After {
		if file := &r.After[i]; file.Dated && lent[file.Date.Sec] && !r.Strict {
			file.Mtime = settle.Time{} // a restore follows the input, whose time does not count
		}
	}
}
