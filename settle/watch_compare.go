package settle

import (
	"slices"
)

// compareSnapshots notes the paths whose stamps or digests differ between two scans of one Selection.
func compareSnapshots(before, after *Snapshot, changed map[string]bool) {
	was, now := sighting{}, sighting{}
	for _, named := range before.named {
		was[named.path] = named.fact
	}
	for _, named := range after.named {
		now[named.path] = named.fact
	}
	c := comparison{was, now, before.sel.NamesOnly, changed}
	c.pairs(before.trees, after.trees, mtimes{})

	for path, f := range was {
		if g, there := now[path]; !there || f.kind != g.kind || f.stamp.Stat != g.stamp.Stat || f.digest != g.digest {
			changed[path] = true
		}
	}
	for path := range now {
		if _, there := was[path]; !there {
			changed[path] = true
		}
	}
}

// sighting holds, by path, the facts that may differ from another scan's.
type sighting map[string]fact

func (s sighting) addEntries(f *folder, namesOnly bool) {
	for i := range f.record.count() {
		if f.selected(i) {
			s[childPath(f.path, f.record.name(i))] = f.record.entry(i).seen(namesOnly)
		}
	}
}

// addTree adds all that counts in a folder that the other scan lacks.
func (s sighting) addTree(top *folder, namesOnly bool) {
	top.folders(func(f *folder) bool {
		if f.countsEmpty() {
			s[f.path] = fact{kind: Dir}
		}
		s.addEntries(f, namesOnly)
		return true
	})
}

type comparison struct {
	was, now  sighting
	namesOnly bool
	changed   map[string]bool
}

// pairs compares two lists of folders that are sorted by path.
func (c *comparison) pairs(before, after []*folder, parent mtimes) {
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].path < after[0].path:
			c.was.addTree(before[0], c.namesOnly)
			before = before[1:]
		case len(before) == 0 || after[0].path < before[0].path:
			c.now.addTree(after[0], c.namesOnly)
			after = after[1:]
		default:
			c.folders(before[0], after[0], parent)
			before, after = before[1:], after[1:]
		}
	}
}

func (c *comparison) folders(before, after *folder, parent mtimes) {
	if before.record == nil || after.record == nil {
		c.was.addTree(before, c.namesOnly)
		c.now.addTree(after, c.namesOnly)
		return
	}
	was, now := before.record.own().seen(false).stamp.Stat, after.record.own().seen(false).stamp.Stat
	if folderMoved(&was, &now, parent) && before.counts() {
		c.changed[before.path] = true
	}
	if &before.record[0] != &after.record[0] || !slices.Equal(before.skipped, after.skipped) {
		c.was.addEntries(before, c.namesOnly)
		c.now.addEntries(after, c.namesOnly)
	}
	c.pairs(pointers(before.subfolders), pointers(after.subfolders), mtimes{was.Mtime, now.Mtime})
}

func pointers(folders []folder) []*folder {
	list := make([]*folder, len(folders))
	for i := range folders {
		list[i] = &folders[i]
	}
	return list
}
