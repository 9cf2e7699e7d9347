// Package lastresult owns the table: each task's last result in one root, packed
// so that many can be replayed in bulk, at about one stat an input.
package lastresult

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/stored"
)

const (
	// recentShare is the size of the base, in rows, for each row that may wait in
	// the recent file. So one edit writes one row, and a rewrite is paid for by many.
	recentShare = 32

	// maxLoose is how many new rows are held unpacked.
	maxLoose = 2048

	// sharedPerRow bounds what is spent, for each row, on packing the same shared observations again.
	sharedPerRow = 64
)

// Table holds, for one rule under one key, each subject's last result
// and what it depends on. On disk it is a base file and a small file of recent rows.
//
// A row is a true statement whenever and by whomever it was written, and the store
// has the same result. So any mix of old and new files is sound, and a lost row
// costs a look in the store.
type Table struct {
	tableKey
	folder       *Folder
	family, name string

	mu      sync.Mutex
	files   layers // the base and the recent rows; nil until loaded
	unsaved layers
	loose   map[string]*stored.Result // unsaved too, and newer still

	siblingsOnce sync.Once
	siblings     []sibling
}

// read refuses a file that was given this table's name but written under another key.
func (t *Table) read(name string) *packed {
	if p := t.folder.read(name); p.rule == t.rule {
		return p
	}
	return new(packed)
}

// lock loads the table on first use.
func (t *Table) lock() {
	t.mu.Lock()
	if t.files == nil {
		t.files = layers{t.read(t.name), t.read(t.name + recentSuffix)}
	}
}

// Last returns a subject's last result, or nil.
func (t *Table) Last(subject string) *stored.Result {
	t.lock()
	loose, unsaved, files := t.loose[subject], t.unsaved, t.files
	t.mu.Unlock()
	if loose != nil {
		return loose
	}
	for _, older := range [...]layers{unsaved, files} {
		if layer, i := older.find(subject); layer != nil {
			return layer.row(i)
		}
	}
	return nil
}

// Put makes r a subject's last result.
func (t *Table) Put(subject string, r *stored.Result) {
	t.lock()
	defer t.mu.Unlock()
	t.loose[subject] = r
	limit := maxLoose
	if len(t.unsaved) > 0 {
		limit = max(limit, len(t.unsaved[len(t.unsaved)-1].shared.data)/sharedPerRow)
	}
	if len(t.loose) >= limit {
		t.unsaved = append(t.unsaved, packInMemory(t.tableKey, layers{}.under(t.loose)))
		clear(t.loose)
	}
}

// contents returns every row as it is now. It returns nothing if the subjects
// are too few to be worth a pass over them all.
func (t *Table) contents(subjects int) (packed layers, loose map[string]*stored.Result) {
	const passCostsOneIn, mostUnsaved = 256, 2
	t.lock()
	defer t.mu.Unlock()
	if subjects < (t.files.count()+t.unsaved.count()+len(t.loose))/passCostsOneIn {
		return nil, nil
	}
	if len(t.unsaved) > mostUnsaved {
		t.unsaved = layers{packInMemory(t.tableKey, t.unsaved.under(nil))}
	}
	for _, layer := range slices.Concat(t.files, t.unsaved) {
		if layer.rows.len() > 0 {
			packed = append(packed, layer)
		}
	}
	return packed, maps.Clone(t.loose)
}

// Save adds this process's rows to whatever others have saved meanwhile.
func (t *Table) Save() (written int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unsaved)+len(t.loose) == 0 {
		return 0, nil
	}
	base, recent := t.currentBase(), t.read(t.name+recentSuffix)
	changes := append(layers{recent}, t.unsaved...)
	if changes.count()+len(t.loose) <= base.rows.len()/recentShare {
		written, err = t.folder.write(t.name+recentSuffix, t.tableKey, changes.under(t.loose))
	} else {
		written, err = t.folder.write(t.name, t.tableKey, append(layers{base}, changes...).under(t.loose))
		if err == nil && recent.rows.len() > 0 {
			t.folder.remove(t.name + recentSuffix)
		}
	}
	if err == nil {
		t.files, t.unsaved = nil, nil
		clear(t.loose)
	}
	return written, err
}

// currentBase spares reading the base again. Mistaking another process's for the
// one loaded would only lose its rows.
func (t *Table) currentBase() *packed {
	if t.files != nil && t.files[0].file != nil && t.folder.Files.Holds(t.name, t.files[0].file) {
		return t.files[0]
	}
	return t.read(t.name)
}

// Forget makes the next use read the files again.
func (t *Table) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = nil
}

// sibling is the same rule's table under another key.
type sibling struct {
	*packed
	changes []KeyPart
}

// KeyChanges says how the key differs from the most similar one that has a result for subject.
func (t *Table) KeyChanges(subject string) []KeyPart {
	const consulted = 32
	t.siblingsOnce.Do(func() {
		files := t.folder.list(t.family)
		for _, file := range files[:min(len(files), consulted)] {
			if !strings.HasPrefix(file.name, t.name) {
				other := t.folder.read(file.name)
				t.siblings = append(t.siblings, sibling{other, partChanges(other.parts, t.parts)})
			}
		}
		slices.SortStableFunc(t.siblings, func(a, b sibling) int { return len(a.changes) - len(b.changes) })
	})
	for _, sibling := range t.siblings {
		if _, found := seek(&sibling.rows, subject, 0); found {
			return sibling.changes
		}
	}
	return nil
}

// partChanges names the key parts that are in one list and not the other.
func partChanges(before, after []KeyPart) (changed []KeyPart) {
	for _, part := range slices.Concat(after, before) {
		named := KeyPart{Cause: part.Cause, Name: part.Name}
		if slices.Contains(before, part) != slices.Contains(after, part) && !slices.Contains(changed, named) {
			changed = append(changed, named)
		}
	}
	return changed
}
