package live

import (
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

// folder is a View's memory of one path. It is a scan.Memory.
type folder struct {
	view   *View
	parent *folder // nil at the top of a tree
	name   string

	// A scan reads last and writes next, which replaces last only if the scan succeeds.
	last, next sighting
	kept       bool // by the scan under way

	newRules bool // its ignore rules, in the scan under way, may not be the last one's

	// These speak of the folder and all below it.
	quiet   bool // all that counts has a watch, and none has fired
	hearing bool // each folder had a watch when it was last scanned
	files   int64

	// A folder in which a watch was refused is left alone for ever longer.
	armAt, patience int
}

// sighting is a folder as one scan found it, with the watches that were set before that scan.
type sighting struct {
	found      *snapshot.Folder
	inode      inode
	own        *watch
	entries    []*watch  // for each entry of the record
	subfolders []*folder // for each of found's
}

// stir notes that the folder must be looked at again.
func (f *folder) stir() {
	for ; f != nil && f.quiet; f = f.parent {
		f.quiet = false
	}
}

func (f *folder) Below(sub *snapshot.Folder) scan.Memory {
	i, _ := findFolder(f.next.subfolders, sub.Name())
	return f.next.subfolders[i]
}

func findFolder(sorted []*folder, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(f *folder, name string) int { return strings.Compare(f.name, name) })
}

func (f *folder) Keep(found *snapshot.Folder, root disk.Dir) (files int64, kept bool) {
	f.next = sighting{found: found}
	f.newRules = f.view.newRules || f.parent != nil && f.parent.newRules ||
		f.last.found != nil && (found.Filter.Ignore == nil) != (f.last.found.Filter.Ignore == nil)
	if f.kept = f.quiet && !f.view.doubted && !f.newRules && f.isInPlace(root); !f.kept {
		return 0, false
	}
	filter := found.Filter
	if *found = *f.last.found; f.parent == nil { // the scan tells its trees apart by their very globs
		found.Filter = filter
	}
	return f.files, true
}

// isInPlace reports whether the path still leads to the folder that was seen. No
// watch of its own fires when a folder above it is moved.
func (f *folder) isInPlace(root disk.Dir) bool {
	if p := f.parent; p != nil && p.next.own != nil && p.next.own == p.last.own {
		return true // the same parent still has the same names
	}
	dir, err := root.OpenDir(f.last.found.Path, f.parent == nil)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, own := f.identify(dir)
	return own == f.last.own
}

// identify returns an open folder's inode, and its watch if that may count.
func (f *folder) identify(dir disk.Dir) (inode, *watch) {
	stat, err := dir.Stat()
	if err != nil {
		return inode{}, nil
	}
	own := f.view.set.byInode[inodeOf(&stat)]
	if own != nil && f.parent != nil {
		// It was opened by path, which a rename above could have led elsewhere for a moment.
		if above, err := dir.Lstat(".."); err != nil || inodeOf(&above) != f.parent.next.inode {
			own = nil
		}
	}
	return inodeOf(&stat), own
}

// isAsLastSeen spares identify its two stats, which would make the scan after a grep slower than a plain one.
// The scan believed the open folder's stamp, so it is the same inode, and its watch says that it has not moved.
func (f *folder) isAsLastSeen(listed index.Record) bool {
	return f.last.own.stands() && !f.view.doubted && listed.Same(f.last.found.Record) &&
		f.parent != nil && f.parent.next.inode == f.parent.last.inode
}

func (f *folder) Enter(found *snapshot.Folder, dir disk.Dir, listed index.Record) (vouched index.Bitset) {
	next, last := &f.next, &f.last
	if f.isAsLastSeen(listed) {
		next.inode, next.own = last.inode, last.own
	} else {
		next.inode, next.own = f.identify(dir)
	}
	if f.view.selection.Gitignore && last.found != nil { // what is in those files is checked apart
		for _, name := range []string{".gitignore", ".git"} {
			f.newRules = f.newRules || listed.Has(name) != last.found.Record.Has(name)
		}
	}
	next.subfolders = make([]*folder, len(found.Subfolders))
	for i := range found.Subfolders {
		name := found.Subfolders[i].Name()
		if i < len(last.subfolders) && last.subfolders[i].name == name {
			next.subfolders[i] = last.subfolders[i]
		} else if j, known := findFolder(last.subfolders, name); known {
			next.subfolders[i] = last.subfolders[j]
		} else {
			next.subfolders[i] = &folder{view: f.view, parent: f, name: strings.Clone(name)}
		}
	}
	if f.view.selection.NamesOnly || f.view.set.Len() == 0 {
		return nil
	}
	next.entries = make([]*watch, listed.Len())
	if f.view.doubted || next.inode != last.inode || next.inode == (inode{}) {
		return nil
	}
	// A file that lost its name in this folder would have fired its watch.
	for j, w := range last.entries {
		if !w.stands() {
			continue
		}
		before, i, same := last.found.Record, j, true
		if !listed.Same(before) {
			if i >= listed.Len() || listed.Name(i) != before.Name(j) {
				i, same = listed.Find(before.Name(j))
			}
			same = same && *listed.Entry(i) == *before.Entry(j)
		}
		if same && !found.Skipped.Has(i) {
			next.entries[i] = w
			vouched.Add(i, listed.Len())
		}
	}
	return vouched
}

func (f *folder) Confirm(entry int, now *disk.Stat) {
	if f.next.entries != nil {
		f.next.entries[entry] = f.view.set.byInode[inodeOf(now)]
	}
}

// commit makes the scan that has just succeeded the last one. It takes hold of the
// watches that now count, and notes in gone what to let go of once all that is done.
func (f *folder) commit(gone *leftovers) {
	last, next := f.last, f.next
	if f.next = (sighting{}); f.kept {
		f.last.found = next.found
		return
	}
	f.last = next
	if next.own != last.own {
		next.own.hold(f)
		gone.add(last.own, f)
	}
	for i := range max(len(last.entries), len(next.entries)) {
		if was, now := last.entry(i), next.entry(i); was != now {
			now.hold(f)
			gone.add(was, f)
		}
	}
	if !slices.Equal(last.subfolders, next.subfolders) {
		for _, sub := range last.subfolders {
			if _, stays := findFolder(next.subfolders, sub.name); !stays {
				gone.folders = append(gone.folders, sub)
			}
		}
	}

	record, sel := next.found.Record, &f.view.selection
	f.hearing = next.own != nil
	// The target of a symlink may lie anywhere.
	f.quiet, f.files = f.hearing && !(sel.FollowLinks && record.HasSymlink()), 0
	for i := range record.Len() {
		switch {
		case next.entry(i) != nil:
			f.files++
		case !f.needsWatch(i):
		case f.isCheckedAsRules(i):
			f.files++
		default:
			f.quiet = false
			f.view.unwatched++
		}
	}
	for _, sub := range next.subfolders {
		sub.commit(gone)
		f.quiet, f.hearing, f.files = f.quiet && sub.quiet, f.hearing && sub.hearing, f.files+sub.files
	}
}

func (s *sighting) entry(i int) *watch {
	if i < len(s.entries) {
		return s.entries[i]
	}
	return nil
}

// needsWatch holds for the regular files that count. Nothing else can change without changing its folder.
func (f *folder) needsWatch(entry int) bool {
	found := f.last.found
	return !f.view.selection.NamesOnly && found.Record.Entry(entry).Kind() == index.File && !found.Skipped.Has(entry)
}

// isCheckedAsRules holds for a .gitignore whose stamp is checked before each scan, which spares it a watch.
func (f *folder) isCheckedAsRules(entry int) bool {
	found := f.last.found
	if !f.view.selection.Gitignore || found.Record.Name(entry) != ".gitignore" {
		return false
	}
	file := found.Record.Entry(entry).Get()
	read := f.view.ignoring.looks[look{open, disk.Join(f.view.scanner.Root, disk.Join(found.Path, ".gitignore"))}]
	return file.Verdict == index.Settled && read.settled.Stat == file.Stamp.Stat
}

// leftovers are released last, so that a watch can pass from one folder to another.
type leftovers struct {
	holds   []hold
	folders []*folder
}

type hold struct {
	watch  *watch
	holder *folder
}

func (l *leftovers) add(w *watch, holder *folder) {
	if w.stands() {
		l.holds = append(l.holds, hold{w, holder})
	}
}

// release lets go of the watches in and below the folder, and tells dropped each path.
func (f *folder) release(dropped func(path string)) {
	set := f.view.set
	set.release(f.last.own, f)
	for _, w := range f.last.entries {
		set.release(w, f)
	}
	for _, sub := range f.last.subfolders {
		sub.release(dropped)
	}
	dropped(f.last.found.Path)
}
