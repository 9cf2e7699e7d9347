package cache

import (
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

const (
	tableMagic   = "settle table\n"
	recentSuffix = "+"
	// recentShare is the size of the base, in rows, for each row that may wait in
	// the recent file. So one edit writes one row, and a rewrite is paid for by many.
	recentShare = 32
)

func tableFormat() statefile.Format {
	return statefile.Format{Magic: tableMagic, Version: 1, MaxSize: 1<<31 - 1<<20}
}

// table is the impact state of one rule under one key: each subject's last result
// and what it depends on. It is a packed base file and a small file of recent rows.
//
// A row is a true statement whenever and by whomever it was written, and the store
// has the same result. So any mix of old and new files is sound, and a lost row
// costs a look in the store.
type table struct {
	cache        *Cache
	family, name string
	parts        []KeyPart

	mu      sync.Mutex
	base    *packed         // nil until loaded
	recent  map[string]*row // these outrank the base
	unsaved map[string]*row
	retired []*packed // results that were handed out may still point into these

	siblingsOnce sync.Once
	siblings     []sibling
}

// tableFamily is the prefix of the tables that hold one rule under any key.
func tableFamily(root, program, rule string) string {
	sum := newKey("family").text("root", root).text("program", program).text("rule", rule).sum()
	return hex.EncodeToString(sum[:8]) + "-"
}

func newTable(c *Cache, rule *boundRule, parts []KeyPart) *table {
	family := tableFamily(c.owner, c.opts.Name, rule.name)
	return &table{
		cache:   c,
		family:  family,
		name:    family + rule.key.String(),
		parts:   parts,
		unsaved: map[string]*row{},
	}
}

// readTable gives an empty table in place of one that cannot be used.
func (c *Cache) readTable(name string) *packed {
	mapping, err := c.tableFolder.Read(name, tableFormat())
	if err == nil {
		var p *packed
		if p, err = unpack(mapping); err == nil {
			return p
		}
	}
	if !disk.IsAbsent(err) && !errors.Is(err, statefile.ErrVersion) {
		c.warnLocal(c.tableFolder, err)
	}
	return new(packed)
}

func (c *Cache) writeTable(name string, parts []KeyPart, rows map[string]*row) (size int64, err error) {
	err = c.tableFolder.Write(name, tableFormat(), func(w io.Writer) error {
		size, err = pack(w, parts, rows)
		return err
	})
	return size, err
}

// removeTable may fail: a table that stays is only out of date.
func (c *Cache) removeTable(name string) {
	if dir, err := c.tableFolder.Open(); err == nil {
		defer dir.Close()
		dir.Remove(name)
	}
}

// read refuses a file that was given this table's name but written under another key.
func (t *table) read(name string) *packed {
	if p := t.cache.readTable(name); slices.Equal(p.parts, t.parts) {
		return p
	}
	return new(packed)
}

// lock loads the table on first use.
func (t *table) lock() {
	t.mu.Lock()
	if t.base == nil {
		t.base, t.recent = t.read(t.name), map[string]*row{}
		recent := t.read(t.name + recentSuffix)
		recent.addRows(t.recent)
		maps.Copy(t.recent, t.unsaved)
		t.retired = append(t.retired, t.base, recent)
	}
}

func (t *table) row(subject string) *row {
	t.lock()
	recent, base := t.recent[subject], t.base
	t.mu.Unlock()
	if recent != nil {
		return recent
	}
	return base.row(base.find(subject, 0))
}

func (t *table) put(subject string, r *row) {
	t.lock()
	defer t.mu.Unlock()
	t.recent[subject], t.unsaved[subject] = r, r
}

// locate gives each subject's row in the base, or -1 if its last result is not
// there. It gives no rows if they are too few to be worth a pass over the base.
func (t *table) locate(subjects []string) (*packed, []int32) {
	const passCostsOneIn = 256
	t.lock()
	defer t.mu.Unlock()
	if t.base.rows() == 0 || len(subjects) < t.base.rows()/passCostsOneIn {
		return nil, nil
	}
	rows := make([]int32, len(subjects))
	parallelChunks(t.cache.opts.workers(), len(subjects), func(from, to int) {
		guess := from
		for i := from; i < to; i++ {
			row := t.base.find(subjects[i], guess)
			if row >= 0 {
				guess = row + 1
			}
			rows[i] = int32(row)
			if t.recent[subjects[i]] != nil {
				rows[i] = -1
			}
		}
	})
	return t.base, rows
}

// doubtful returns the last results, less those that the run has seen to hold.
func (t *table) doubtful(r *run) []*row {
	t.lock()
	base, recent := t.base, maps.Clone(t.recent)
	t.mu.Unlock()
	rows := slices.Collect(maps.Values(recent))
	for i := range base.rows() {
		if recent[string(base.subjects.at(i))] != nil || r.bulk.holds(base, i) {
			continue
		}
		if full := base.row(i); full != nil {
			rows = append(rows, full)
		}
	}
	return rows
}

// save adds this process's rows to whatever others have saved meanwhile.
func (t *table) save() (written int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unsaved) == 0 {
		return 0, nil
	}
	rows := map[string]*row{}
	recent := t.read(t.name + recentSuffix)
	recent.addRows(rows)
	maps.Copy(rows, t.unsaved)
	if t.base != nil && len(rows) <= t.base.rows()/recentShare {
		written, err = t.cache.writeTable(t.name+recentSuffix, t.parts, rows)
	} else {
		all := map[string]*row{}
		t.read(t.name).addRows(all)
		maps.Copy(all, rows)
		if written, err = t.cache.writeTable(t.name, t.parts, all); err == nil && recent.rows() > 0 {
			t.cache.removeTable(t.name + recentSuffix)
		}
	}
	if err == nil {
		clear(t.unsaved)
	}
	return written, err
}

// forget makes the next use read the files again.
func (t *table) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.base = nil
}

type tableFile struct {
	name    string
	size    int64
	written time.Time
}

// tableFiles lists the tables with a prefix, the last written first.
func (c *Cache) tableFiles(prefix string) []tableFile {
	dir, err := c.tableFolder.Open()
	if err != nil {
		return nil
	}
	defer dir.Close()
	var names []string
	dir.List(func(name string, _ fs.FileMode) { // what a failed listing misses is only passed over
		if strings.HasPrefix(name, prefix) && isTableName(name) {
			names = append(names, strings.Clone(name))
		}
	})
	slices.Sort(names)
	var files []tableFile
	for _, name := range names {
		if stat, err := dir.Lstat(name); err == nil {
			files = append(files, tableFile{name, stat.Size, stat.Mtime.Time()})
		}
	}
	slices.SortStableFunc(files, func(a, b tableFile) int { return b.written.Compare(a.written) })
	return files
}

func isTableName(name string) bool {
	family, key, _ := strings.Cut(strings.TrimSuffix(name, recentSuffix), "-")
	_, err := hex.DecodeString(family + key)
	return err == nil && len(family) == 16 && len(key) == 64
}

// sibling is the same rule's table under another key.
type sibling struct {
	rows    *packed
	changes []Reason
}

// keyChanges says how the key differs from the most similar one that has a result for subject.
func (t *table) keyChanges(subject string) []Reason {
	const consulted = 32
	t.siblingsOnce.Do(func() {
		files := t.cache.tableFiles(t.family)
		for _, file := range files[:min(len(files), consulted)] {
			if !strings.HasPrefix(file.name, t.name) {
				rows := t.cache.readTable(file.name)
				t.siblings = append(t.siblings, sibling{rows, partChanges(rows.parts, t.parts)})
			}
		}
		slices.SortStableFunc(t.siblings, func(a, b sibling) int { return len(a.changes) - len(b.changes) })
	})
	for _, sibling := range t.siblings {
		if sibling.rows.find(subject, 0) >= 0 {
			return slices.Clone(sibling.changes)
		}
	}
	return nil
}
