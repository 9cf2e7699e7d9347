package settle

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// maxFolderEntries is the most names that one folder may hold.
const maxFolderEntries = 5_000_000

// listing is a folder's names, in buffers that are reused from folder to folder.
type listing struct {
	names []byte
	items []listed
}

type listed struct {
	start, end int32
	kind       Kind
}

func (l *listing) name(i int) string { return view(l.names[l.items[i].start:l.items[i].end]) }

func (l *listing) read(dir disk.Dir) error {
	l.names, l.items = l.names[:0], l.items[:0]
	err := dir.List(func(name string, typ fs.FileMode) {
		if len(l.items) <= maxFolderEntries {
			start := len(l.names)
			if len(l.items) == cap(l.items) { // append alone would leave more garbage behind a huge folder
				l.items, l.names = slices.Grow(l.items, len(l.items)), slices.Grow(l.names, len(l.names))
			}
			l.names = append(l.names, name...)
			l.items = append(l.items, listed{int32(start), int32(len(l.names)), kindOf(typ)})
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

func (l *listing) equals(r record) bool {
	if len(l.items) != r.count() {
		return false
	}
	for i, item := range l.items {
		if item.kind != r.entry(i).kind() || l.name(i) != r.name(i) {
			return false
		}
	}
	return true
}

// draft is a folder's record while it is being brought up to date.
type draft struct {
	record
	rewind      rewind // since the record's era
	private     bool   // a copy, not yet published, that may be modified
	worthSaving bool
}

// recordedFolder returns the folder's record, and its fact about the folder itself.
func (x *examiner) recordedFolder(path string) (draft, fact) {
	old := draft{record: x.ix.table.current(path, x.era, &x.cursor)}
	if old.record == nil {
		return old, fact{}
	}
	old.rewind = old.rewoundBy(x.era)
	return old, old.own().get(&old.rewind)
}

// recall is list at the cost of one stat by path, for when the stamp stands for the listing.
func (x *examiner) recall(root disk.Dir, path string) (draft, bool) {
	old, known := x.recordedFolder(path)
	if known.verdict != Settled || x.ix.opts.Verify {
		return draft{}, false
	}
	raw, err := root.Lstat(path)
	m := x.run.knownMount(raw.Device)
	return old, err == nil && m != nil && !m.policy.AlwaysListed && m.believes(&known.stamp, &raw)
}

// list returns a draft whose names and kinds are the folder's. A folder obeys
// the rule as a file does: its stamp, if settled, stands for its listing.
func (x *examiner) list(dir disk.Dir, path string) (draft, error) {
	old, known := x.recordedFolder(path)
	if known.verdict == Settled {
		if unchanged, err := x.listingUnchanged(dir, path, old.record, &known.stamp); err != nil || unchanged {
			return old, err
		}
	}

	stamp, verdict, err := x.run.stamp(dirHandle{dir})
	if err == nil {
		err = x.listing.read(dir)
	}
	if err != nil {
		return draft{}, err
	}
	fresh := newRecord(path, len(x.listing.items), x.listing.name)
	fresh.setEra(x.era)
	fresh.setListed()
	fresh.own().set(fact{stamp: stamp, kind: Dir, verdict: verdict})
	j := 0
	for i, item := range x.listing.items {
		for j < old.count() && old.name(j) < fresh.name(i) {
			j++
		}
		f := fact{kind: item.kind}
		if j < old.count() && old.name(j) == fresh.name(i) && old.entry(j).kind() == item.kind {
			f = old.entry(j).get(&old.rewind)
		}
		fresh.entry(i).set(f)
	}
	return draft{record: fresh, private: true, worthSaving: verdict == Settled || known.verdict == Settled}, nil
}

func (x *examiner) listingUnchanged(dir disk.Dir, path string, old record, settled *Stamp) (bool, error) {
	raw, err := dir.Stat()
	if err != nil {
		return false, err
	}
	m, err := x.run.mountAt(dir, ".", raw.Device)
	if err != nil {
		return false, err
	}
	if !m.believes(settled, &raw) {
		return false, nil
	}
	if !m.policy.AlwaysListed && !x.ix.opts.Verify {
		return true, nil
	}
	if err := x.listing.read(dir); err != nil {
		return false, err
	}
	unchanged := x.listing.equals(old)
	if !unchanged && !m.policy.AlwaysListed && x.stillBelieves(dirHandle{dir}, settled) {
		x.ix.noteLie(path + "/")
	}
	return unchanged, nil
}

// publish makes a draft the folder's record, if it differs.
func (x *examiner) publish(d *draft) {
	if d.private {
		d.seal(&x.hasher)
		x.ix.table.publish(d.record, d.worthSaving)
	}
}
