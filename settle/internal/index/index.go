// Package index owns what is remembered of files: one record a folder, in memory
// and in the state folder. It makes no judgement: verdicts and the effect of a
// clock step come from the rule. It holds all the use of unsafe above the seam.
//
// The stored index is read into ordinary memory, so there is nothing to close.
package index

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/digest"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// Config says where an Index is stored, and hands it the rule for clock steps.
type Config struct {
	State *statefile.Folder // nil keeps it in memory
	Name  string            // of its file there
	Magic string
	Hash  digest.Algorithm
	// Loaded is told, once, whether the stored index could be used.
	Loaded func(error)

	Now     func() Era
	Rewound func(then, now Era) Rewind
}

// New returns an index that reads what is stored when Load is called.
func New(config Config) *Index {
	return &Index{
		config:  config,
		records: map[string]*published{},
		pending: map[string]map[string]pendingFinding{},
		hasher:  digest.Writer{Algorithm: config.Hash},
	}
}

// Index holds records by folder path. A path is only a hint of where
// to look: what makes a finding true is its stamp.
type Index struct {
	config  Config
	loading sync.Once
	saving  sync.Mutex
	loaded  loaded

	mu      sync.Mutex
	records map[string]*published
	// pending holds findings about single files by folder, since merging each at once
	// would cost a copy of the folder's record.
	pending map[string]map[string]pendingFinding
	// pendingFindings counts those added, and pendingCost the entries that merging them would copy.
	pendingFindings, pendingCost int

	// version counts additions, so that what was held at some moment can be told from what came later.
	version uint64

	hasher    digest.Writer
	unsaved   []*published
	forgotten int  // records since unsaved was last rid of them
	rewrite   bool // the stored index holds something that must go
}

// published is a folder's latest record, made since the index was loaded.
type published struct {
	Record
	dir     string
	unsaved bool
	version uint64 // of its latest finding
}

type pendingFinding struct {
	Finding
	learned Era
	version uint64
}

// Unmerged returns a folder's record, and whether there may be pending findings that it lacks.
func (ix *Index) Unmerged(dir string, at *Hint) (r Record, maybePending bool) {
	if r, maybeNewer := ix.loaded.find(dir, at); !maybeNewer {
		return r, false
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.latest(dir), true
}

// Current returns a folder's record with its pending findings merged in.
func (ix *Index) Current(dir string, now Era, at *Hint) Record {
	if r, maybeNewer := ix.loaded.find(dir, at); !maybeNewer {
		return r
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.merge(dir, now)
	return ix.latest(dir)
}

// Rewound tells how the clock has stepped back since a record was made.
func (ix *Index) Rewound(r Record, now Era) Rewind {
	if r == nil {
		return Rewind{}
	}
	return ix.config.Rewound(r.Era(), now)
}

// latest returns a folder's record. The lock is held.
func (ix *Index) latest(dir string) Record {
	if p := ix.records[dir]; p != nil {
		return p.Record
	}
	r, _ := ix.loaded.find(dir, new(Hint))
	return r
}

// Publish replaces a folder's record. It is worth saving if a settled finding came or went.
func (ix *Index) Publish(r Record, worthSaving bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.version++
	ix.put(r, worthSaving).version = ix.version
}

func (ix *Index) put(r Record, worthSaving bool) *published {
	p := ix.records[r.Path()]
	if p == nil {
		p = &published{dir: strings.Clone(r.Path())}
		ix.records[p.dir] = p
		ix.loaded.supersede(r.Path())
	}
	p.Record = r
	if worthSaving && !p.unsaved {
		p.unsaved, ix.unsaved = true, append(ix.unsaved, p)
	}
	return p
}

// Forget frees what was learned of a folder since the index was loaded. At worst that costs reading its files again.
func (ix *Index) Forget(dir string) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if p := ix.records[dir]; p != nil {
		delete(ix.records, dir)
		p.Record = nil
		if ix.forgotten++; ix.forgotten > len(ix.unsaved)/2 {
			ix.sweepUnsaved()
		}
	}
}

func (ix *Index) sweepUnsaved() {
	ix.unsaved, ix.forgotten = slices.DeleteFunc(ix.unsaved, func(p *published) bool { return p.Record == nil }), 0
}

// Version names this moment, for HeldAt.
func (ix *Index) Version() uint64 {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.version
}

// HeldAt returns a finding about a file that the index held at that version or before, if it still has one.
func (ix *Index) HeldAt(version uint64, dir, name string, now Era) Finding {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if p, ok := ix.pending[dir][name]; ok && p.version <= version {
		return ix.config.Rewound(p.learned, now).apply(p.Finding)
	}
	r, _ := ix.loaded.find(dir, new(Hint))
	if p := ix.records[dir]; p != nil && p.version <= version {
		r = p.Record
	}
	if i, found := r.Find(name); found {
		return r.Entry(i).After(ix.Rewound(r, now))
	}
	return Finding{}
}

// Pending returns a finding that is not yet in its folder's record.
func (ix *Index) Pending(dir, name string, now Era) (Finding, bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	p, ok := ix.pending[dir][name]
	return ix.config.Rewound(p.learned, now).apply(p.Finding), ok
}

// Add notes a finding about a single file.
func (ix *Index) Add(dir, name string, f Finding, learned Era) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.pending[dir] == nil {
		ix.pending[strings.Clone(dir)] = map[string]pendingFinding{}
		ix.loaded.supersede(dir)
		ix.pendingCost += ix.latest(dir).Len()
	}
	ix.version++
	ix.pending[dir][name] = pendingFinding{f, learned, ix.version}
	// A pending finding takes twice the room of a merged one.
	const fewFindings, copiesEach = 2048, 16
	if ix.pendingFindings++; ix.pendingFindings > max(fewFindings, ix.pendingCost/copiesEach) {
		ix.mergeAll(learned)
	}
}

func (ix *Index) mergeAll(now Era) {
	for dir := range ix.pending {
		ix.merge(dir, now)
	}
	ix.pendingFindings, ix.pendingCost = 0, 0
}

// merge folds a folder's pending findings into its record. The lock is held.
func (ix *Index) merge(dir string, now Era) {
	findings := ix.pending[dir]
	if findings == nil {
		return
	}
	delete(ix.pending, dir)
	old := ix.latest(dir)
	names := slices.Collect(maps.Keys(findings))
	for i := range old.Len() {
		if _, replaced := findings[old.Name(i)]; !replaced {
			names = append(names, old.Name(i))
		}
	}
	slices.Sort(names)

	merged := newRecord(dir, len(names), func(i int) string { return names[i] })
	merged.setEra(now)
	rewind := ix.Rewound(old, now)
	sameListing := old != nil && old.Len() == len(names)
	for i, name := range names {
		var f Finding
		if j, found := old.Find(name); found {
			f = old.Entry(j).After(rewind)
		}
		if p, replaced := findings[name]; replaced {
			sameListing = sameListing && f.Kind == p.Kind
			f = ix.config.Rewound(p.learned, now).apply(p.Finding)
		}
		merged.Entry(i).Set(f)
	}
	if sameListing {
		merged.Own().Set(old.Own().After(rewind))
		merged[listedAt] = old[listedAt]
	}
	merged.Seal(&ix.hasher)
	p := ix.put(merged, true)
	for _, f := range findings {
		p.version = max(p.version, f.version)
	}
}

// takeUnsaved returns, sorted, the records that the stored index lacks, and whether it must be rewritten.
func (ix *Index) takeUnsaved(now Era) ([]Record, bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.mergeAll(now)
	ix.sweepUnsaved()
	slices.SortFunc(ix.unsaved, func(a, b *published) int { return strings.Compare(a.dir, b.dir) })
	unsaved := make([]Record, len(ix.unsaved))
	for i, p := range ix.unsaved {
		unsaved[i], p.unsaved = p.Record, false
	}
	rewrite := ix.rewrite
	ix.unsaved, ix.rewrite = nil, false
	return unsaved, rewrite
}

// stillUnsaved undoes takeUnsaved after a failed save.
func (ix *Index) stillUnsaved(unsaved []Record, rewrite bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for _, r := range unsaved {
		if latest := ix.latest(r.Path()); latest != nil {
			ix.put(latest, true)
		}
	}
	ix.rewrite = ix.rewrite || rewrite
}
