package index

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// maxFolderEntries is the most names that one folder may hold.
const maxFolderEntries = 5_000_000

// Listing is a folder's names, in buffers that are reused from folder to folder.
type Listing struct {
	names []byte
	items []listed
}

type listed struct {
	start, end int32
	kind       Kind
}

func (l *Listing) name(i int) string { return View(l.names[l.items[i].start:l.items[i].end]) }

func (l *Listing) Read(dir disk.Dir) error {
	l.names, l.items = l.names[:0], l.items[:0]
	err := dir.List(func(name string, typ fs.FileMode) {
		if len(l.items) <= maxFolderEntries {
			start := len(l.names)
			if len(l.items) == cap(l.items) { // append alone would leave more garbage behind a huge folder
				l.items, l.names = slices.Grow(l.items, len(l.items)), slices.Grow(l.names, len(l.names))
			}
			l.names = append(l.names, name...)
			l.items = append(l.items, listed{int32(start), int32(len(l.names)), KindOf(typ)})
		}
	})
	if len(l.items) > maxFolderEntries {
		return fmt.Errorf("holds more than %d names", maxFolderEntries)
	}
	compare := func(a, b listed) int { return bytes.Compare(l.names[a.start:a.end], l.names[b.start:b.end]) }
	slices.SortFunc(l.items, compare)
	// A name that is renamed during the listing can come twice.
	l.items = slices.CompactFunc(l.items, func(a, b listed) bool { return compare(a, b) == 0 })
	return err
}

func (l *Listing) Equals(r Record) bool {
	if len(l.items) != r.Len() {
		return false
	}
	for i, item := range l.items {
		if item.kind != r.Entry(i).Kind() || l.name(i) != r.Name(i) {
			return false
		}
	}
	return true
}

// Record returns a record of the listing, under the folder's own finding. It
// keeps the old record's findings about the names that have kept their kinds.
func (l *Listing) Record(path string, own Finding, now Era, old Record, since Rewind) Record {
	fresh := newRecord(path, len(l.items), l.name)
	fresh.setEra(now)
	fresh.setListed()
	fresh.Own().Set(own)
	j := 0
	for i, item := range l.items {
		for j < old.Len() && old.Name(j) < fresh.Name(i) {
			j++
		}
		f := Finding{Kind: item.kind}
		if j < old.Len() && old.Name(j) == fresh.Name(i) && old.Entry(j).Kind() == item.kind {
			f = old.Entry(j).After(since)
		}
		fresh.Entry(i).Set(f)
	}
	return fresh
}
