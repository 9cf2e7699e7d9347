package index

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// loaded is records read from the stored index, sorted by path. A walk meets
// folders in nearly that order, so a lookup is mostly one step and takes no lock.
type loaded struct {
	records  []Record
	payloads []*statefile.Payload // that the records lie in
	rewound  bool                 // some were dropped because the clock is behind them

	superseded []atomic.Bool // by a record or a pending finding in the Index
}

// parse adds one file's payload, a count and that many records, over those already held.
func (l *loaded) parse(data []byte, rewound func(Era) Rewind) bool {
	if len(data) < 4 {
		return false
	}
	count, data := le.Uint32(data), data[4:]
	if uint64(count) > uint64(len(data)/headerSize) {
		return false
	}
	records := make([]Record, 0, count)
	for last := ""; count > 0; count-- {
		r, rest, ok := cutRecord(data)
		if !ok || r.Path() <= last {
			return false
		}
		data, last = rest, r.Path()
		// A step of unknown size shows only until the clock catches up, so act on it now.
		if rewound(r.Era()).Unbounded {
			l.rewound = true
		} else {
			records = append(records, r)
		}
	}
	l.records = overlay(l.records, records)
	return len(data) == 0
}

// overlay puts newer records in place of, or among, older ones. It may modify older.
func overlay(older, newer []Record) []Record {
	if len(older) == 0 {
		return newer
	}
	var added []Record
	for _, r := range newer {
		if i, found := search(older, r.Path()); found {
			older[i] = r
		} else {
			added = append(added, r)
		}
	}
	if len(added) == 0 {
		return older
	}
	merged := make([]Record, 0, len(older)+len(added))
	for _, r := range added {
		i, _ := search(older, r.Path())
		merged, older = append(append(merged, older[:i]...), r), older[i:]
	}
	return append(merged, older...)
}

func search(records []Record, path string) (int, bool) {
	return slices.BinarySearchFunc(records, path, func(r Record, path string) int { return strings.Compare(r.Path(), path) })
}

// Hint is where in the loaded records one goroutine expects its next folder.
type Hint int

// find returns a folder's loaded record, or nil, and whether the Index may hold something newer.
func (l *loaded) find(path string, at *Hint) (r Record, maybeNewer bool) {
	is := func(i int) bool { return 0 <= i && i < len(l.records) && l.records[i].Path() == path }
	i := int(*at)
	switch {
	case is(i):
	case is(i - 1):
		i--
	default:
		if i, _ = search(l.records, path); !is(i) {
			return nil, true
		}
	}
	*at = Hint(i + 1)
	return l.records[i], l.superseded[i].Load()
}

func (l *loaded) supersede(path string) {
	if i, found := search(l.records, path); found {
		l.superseded[i].Store(true)
	}
}
