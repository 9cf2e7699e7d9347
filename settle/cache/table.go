package cache

import (
	"maps"
	"slices"
	"sync"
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

// table is the impact state of one rule under one key: each subject's last result
// and what it depends on. On disk it is a base file and a small file of recent rows.
//
// A row is a true statement whenever and by whomever it was written, and the store
// has the same result. So any mix of old and new files is sound, and a lost row
// costs a look in the store.
type table struct {
	tableKey
	cache        *Cache
	family, name string

	mu      sync.Mutex
	files   layers // the base and the recent rows; nil until loaded
	unsaved layers
	loose   map[string]*row // unsaved too, and newer still
	retired layers          // results that were handed out may still point into these

	siblingsOnce sync.Once
	siblings     []sibling
}

func newTable(c *Cache, rule *boundRule, parts []KeyPart) *table {
	family := tableFamily(c.owner, c.opts.Name, rule.name)
	return &table{
		tableKey: tableKey{rule.key, parts},
		cache:    c,
		family:   family,
		name:     family + rule.key.String(),
		loose:    map[string]*row{},
	}
}

// read refuses a file that was given this table's name but written under another key.
func (t *table) read(name string) *packed {
	if p := t.cache.readTable(name); p.rule == t.rule {
		return p
	}
	return new(packed)
}

// lock loads the table on first use.
func (t *table) lock() {
	t.mu.Lock()
	if t.files == nil {
		t.files = layers{t.read(t.name), t.read(t.name + recentSuffix)}
		t.retired = append(t.retired, t.files...)
	}
}

func (t *table) row(subject string) *row {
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

func (t *table) put(subject string, r *row) {
	t.lock()
	defer t.mu.Unlock()
	t.loose[subject] = r
	limit := maxLoose
	if len(t.unsaved) > 0 {
		limit = max(limit, len(t.unsaved[len(t.unsaved)-1].shared.data)/sharedPerRow)
	}
	if len(t.loose) >= limit {
		t.packLoose()
	}
}

func (t *table) packLoose() {
	if len(t.loose) > 0 {
		t.unsaved = append(t.unsaved, packInMemory(t.tableKey, sortRows(t.loose)))
		clear(t.loose)
	}
}

// contents returns every row as it is now. It returns nothing if the subjects
// are too few to be worth a pass over them all.
func (t *table) contents(subjects int) (packed layers, loose map[string]*row) {
	const passCostsOneIn, mostUnsaved = 256, 2
	t.lock()
	defer t.mu.Unlock()
	if subjects < (t.files.count()+t.unsaved.count()+len(t.loose))/passCostsOneIn {
		return nil, nil
	}
	if len(t.unsaved) > mostUnsaved {
		t.unsaved = layers{packInMemory(t.tableKey, t.unsaved.merged)}
	}
	for _, layer := range slices.Concat(t.files, t.unsaved) {
		if layer.rows.len() > 0 {
			packed = append(packed, layer)
		}
	}
	return packed, maps.Clone(t.loose)
}

// save adds this process's rows to whatever others have saved meanwhile.
func (t *table) save() (written int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.packLoose(); len(t.unsaved) == 0 {
		return 0, nil
	}
	base, recent := t.currentBase(), t.read(t.name+recentSuffix)
	changes := append(layers{recent}, t.unsaved...)
	if changes.count() <= base.rows.len()/recentShare {
		written, err = t.cache.writeTable(t.name+recentSuffix, t.tableKey, changes.merged)
	} else {
		written, err = t.cache.writeTable(t.name, t.tableKey, append(layers{base}, changes...).merged)
		if err == nil && recent.rows.len() > 0 {
			t.cache.removeTable(t.name + recentSuffix)
		}
	}
	if err == nil {
		t.files, t.unsaved = nil, nil
	}
	return written, err
}

// currentBase spares reading the base again. Mistaking another process's for the
// one loaded would only lose its rows.
func (t *table) currentBase() *packed {
	if t.files != nil && t.files[0].mapping != nil && t.cache.tableFolder.Holds(t.name, t.files[0].mapping) {
		return t.files[0]
	}
	return t.read(t.name)
}

// forget makes the next use read the files again.
func (t *table) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = nil
}
