package live

import (
	"cmp"
	"context"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/snapshot"
)

// View scans one selection again and again.
type View struct {
	scanner   *scan.Scanner
	selection snapshot.Selection
	rewound   func(then, now index.Era) index.Rewind
	set       *Set
	ownsSet   bool

	tops, nextTops   []*folder           // in the order walked
	trees, nextTrees map[treeKey]*folder // the same
	era              index.Era           // of the last scan
	// doubted is set when anything may have changed without firing a watch.
	doubted  bool
	ignoring ignoring
	// newRules is set until a scan has succeeded under the present ignore rules.
	newRules bool

	unconfirmed []*watch // set since the last scan
	unwatched   int      // files that the last scan had to look at
	held        int      // watches of the Set, after that scan
	credit      int      // how many files may be given a watch; any number, the first time
}

// Result is a snapshot, and the rule that its scan went by.
type Result struct {
	*snapshot.Snapshot
	Rule scan.Rule
}

// NewView returns a View that will make a Set of its own, unless it is told to Join one.
func NewView(scanner *scan.Scanner, sel snapshot.Selection, rewound func(then, now index.Era) index.Rewind) *View {
	return &View{scanner: scanner, selection: sel, rewound: rewound, credit: unlimited}
}

// Join makes a new View use a Set, whose owner then calls Tend when it has time to spare.
func (v *View) Join(set *Set) {
	v.set, set.views = set, append(set.views, v)
}

func (v *View) ensureSet() {
	if v.set != nil {
		return
	}
	set := &Set{fsys: v.scanner.Disk}
	if !v.scanner.Verify {
		set.open() // with no watches, scans stat
	}
	v.Join(set)
	v.ownsSet = true
}

// Close lets go of the View's watches. Later scans stat every file.
func (v *View) Close() error {
	set, tops := v.set, v.tops
	defer v.Join(&Set{fsys: v.scanner.Disk})
	if v.tops, v.trees = nil, nil; set == nil {
		return nil
	}
	set.views = slices.DeleteFunc(set.views, func(other *View) bool { return other == v })
	if v.ownsSet {
		return set.Close()
	}
	for _, top := range tops {
		top.release(func(string) {})
	}
	v.dropUnconfirmed()
	return nil
}

// Scan returns the selection as it is now.
func (v *View) Scan(ctx context.Context) (Result, error) {
	if v.ensureSet(); v.ownsSet {
		v.set.drain()
		v.arm(allFiles, func() bool { return ctx.Err() != nil })
	}
	result, err := v.scan(ctx)
	// Unlike Tend's, this scan was asked for, so it pays for watches.
	v.set.scans++
	v.credit = max(v.credit, freeWatches+v.unwatched/statsPerWatch)
	return result, err
}

// Tend sets as many watches as the View has credit for, and makes the scan after which
// they count. It stops when ctx is done, and reports whether it finished.
func (v *View) Tend(ctx context.Context) bool {
	v.set.drain()
	v.armAndConfirm(ctx, allFiles)
	return ctx.Err() == nil
}

// mend is Tend for when no one has asked, and a few files have only been opened, as each `git status`
// opens every .gitignore. It uses up credit, so two watchers soon stop setting each other off.
func (v *View) mend(ctx context.Context) {
	if fired := v.held - v.set.Len(); fired > 0 && fired+v.unwatched <= freeWatches && v.credit > 0 && ctx.Err() == nil {
		v.armAndConfirm(ctx, unchangedFiles)
		v.credit -= freeWatches / mostMends
	}
}

func (v *View) armAndConfirm(ctx context.Context, reach reach) {
	if v.arm(reach, func() bool { return ctx.Err() != nil }) && len(v.unconfirmed) > 0 {
		v.scan(ctx) // a failure will be met again by someone who can report it
	}
}

func (v *View) scan(ctx context.Context) (Result, error) {
	v.set.drain()
	rule := v.scanner.NewRule()
	if v.tops != nil && v.rewound(v.era, rule.Began()).Happened() {
		v.doubted = true // the stamps in a kept folder would be unsound for other uses
	}
	var watcher scan.Watcher
	if v.nextTops, v.nextTrees = nil, map[treeKey]*folder{}; v.set.watcher != nil {
		watcher = v
		if v.selection.Gitignore && !v.ignoring.refresh(v.scanner, rule) {
			v.newRules = true
		}
	}
	found, err := v.scanner.Scan(ctx, rule, v.selection, watcher)
	if err != nil {
		return Result{}, err
	}
	found.Digest() // before later snapshots share its folders
	v.commit()
	v.era, v.doubted, v.newRules, v.held = rule.Began(), false, false, v.set.Len()
	return Result{found, rule}, nil
}

// Below returns the memory of a tree that the scan is about to walk.
func (v *View) Below(top *snapshot.Folder) scan.Memory {
	if n := len(v.nextTops); n > 0 && v.nextTops[n-1].next.found == top { // it is walked again
		return v.nextTops[n-1]
	}
	key := treeKey{top.Path, top.Filter.Include.Spelling(), top.Filter.All, 0}
	for v.nextTrees[key] != nil {
		key.copy++
	}
	f := cmp.Or(v.trees[key], &folder{view: v})
	v.nextTops, v.nextTrees[key] = append(v.nextTops, f), f
	return f
}

// treeKey tells apart the trees of one selection.
type treeKey struct {
	path, include string
	all           bool
	copy          int
}

func (v *View) commit() {
	var gone leftovers
	v.unwatched = 0
	for _, top := range v.nextTops {
		top.commit(&gone)
	}
	for key, top := range v.trees {
		if v.nextTrees[key] == nil {
			gone.folders = append(gone.folders, top)
		}
	}
	v.tops, v.trees = v.nextTops, v.nextTrees
	for _, held := range gone.holds {
		v.set.release(held.watch, held.holder)
	}
	for _, f := range gone.folders {
		f.release(v.scanner.Index.Forget) // or a long life would fill the index with folders that came and went
	}
	v.dropUnconfirmed()
}

func (v *View) dropUnconfirmed() {
	for _, w := range v.unconfirmed {
		if w.stands() && len(w.holders) == 0 {
			v.set.remove(w)
		}
	}
	v.unconfirmed = nil
}

func (v *View) isQuiet() bool {
	return !v.doubted && !slices.ContainsFunc(v.tops, func(top *folder) bool { return !top.quiet })
}
