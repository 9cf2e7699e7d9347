package cache

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/recheck"
)

// observer vouches for the inputs of one Observe.
type observer struct {
	task      *Task
	run       *run
	in        Inputs
	recorded  map[Access]bool
	snapshots []*settle.Snapshot
	watch     *settle.Watch    // of the declared inputs
	shared    []*recheck.Check // in its place, for those that other tasks declare too
	late      *settle.Watch    // vouches for the reported ones
	scanned   *settle.Snapshot // the tree before the work, if reports were announced
	differing map[string]bool  // see compareTree
}

var errNotAFile = errors.New("not a regular file")

func unreadable(name string, err error) *Reason {
	return &Reason{Cause: Unreadable, Name: name, Err: err}
}

func changed(name string) *Reason { return &Reason{Cause: InputChanged, Name: name} }

func (o *observer) before() *Reason {
	for _, selection := range o.in.Selections {
		if reason := o.declare(selection); reason != nil {
			return reason
		}
	}
	if reason := o.declareFiles(); reason != nil {
		return reason
	}
	var err error
	own, reports := o.snapshots, o.in.Reports || o.in.Shadows != nil
	if o.task.endsWithWork && o.run.shifts.Started() && !reports {
		own = nil
		for _, snapshot := range o.snapshots {
			if inner.Of(snapshot).MaxLen() < recheck.LeastToShare {
				own = append(own, snapshot)
			} else if shared, err := o.run.shifts.CheckOf(o.run.ctx, o.run.cache.index, snapshot); err != nil {
				return unreadable("the inputs", err)
			} else {
				o.shared = append(o.shared, shared)
			}
		}
	}
	o.watch, err = o.run.cache.index.Watch(o.run.ctx, own...)
	if o.late = o.watch; err == nil && reports {
		o.late, err = o.watchUnnamed()
	}
	if err != nil {
		return unreadable("the inputs", err)
	}
	return nil
}

// watchUnnamed prepares to vouch for any file. Within the tree that rests on a
// snapshot, since a change time alone misses a write in flight and is too coarse
// on some mounts. The second snapshot, of names, tells the watch to expect files
// from elsewhere too.
func (o *observer) watchUnnamed() (_ *settle.Watch, err error) {
	if o.scanned, err = o.run.scan(o.tree(false)); err != nil {
		return nil, err
	}
	names, err := o.run.scan(o.tree(true))
	if err != nil {
		return nil, err
	}
	return o.run.cache.index.Watch(o.task.Context(), append(slices.Clip(o.snapshots), o.scanned, names)...)
}

// declareFiles takes each answer after the snapshot that the watch will vouch for.
func (o *observer) declareFiles() *Reason {
	if len(o.in.Files) == 0 {
		return nil
	}
	names := make([]string, len(o.in.Files))
	for i, name := range o.in.Files {
		names[i] = fspath.Relative(o.run.cache.root, name)
	}
	snapshot, err := o.run.cache.index.Scan(o.run.ctx, settle.Selection{Paths: names, AllowMissing: true, FollowLinks: true})
	if err != nil {
		return unreadable(strings.Join(names, " "), err)
	}
	o.snapshots = append(o.snapshots, snapshot)
	for _, name := range names {
		entry, err := o.run.cache.index.File(o.run.ctx, name)
		if err == nil && entry.Kind == settle.Dir {
			if reason := o.declare(settle.Selection{Globs: []string{settle.EscapeGlob(name)}, FollowLinks: true}); reason != nil {
				return reason
			}
		} else if reason := o.recordFile(name, entry, err); reason != nil {
			return reason
		}
		o.recorded[Access{name, AccessRead}] = true
	}
	return nil
}

func (o *observer) declare(selection settle.Selection) *Reason {
	q := question.Over(question.Selection, selection)
	reply := o.task.ask(q)
	if reply.Err != nil {
		return unreadable(q.Topic(), reply.Err)
	}
	o.snapshots = append(o.snapshots, reply.Snapshot)
	return nil
}

func (o *observer) recordFile(name string, entry settle.Entry, err error) *Reason {
	if err == nil && entry.Kind != settle.File {
		err = errNotAFile
	}
	state, err := question.StateOf(entry, err)
	if err != nil {
		return unreadable(name, err)
	}
	o.record(question.File, name, state)
	return nil
}

// record takes an answer from a state that the caller vouches for.
func (o *observer) record(kind question.Kind, name string, state question.State) {
	o.task.record(question.Observation{Question: question.About(kind, name), Answer: kind.Answer(state)})
}

func (o *observer) after(reported []Access) *Reason {
	var accesses []Access
	var sought []string // the files that a namesake could stand in for
	for _, access := range reported {
		// In a copy of the tree the work might find the copy's file, or this one again.
		names := []string{fspath.Relative(o.run.cache.root, access.Path)}
		if filepath.IsAbs(access.Path) {
			names = append(names, filepath.ToSlash(access.Path))
		}
		for _, name := range names {
			accesses = append(accesses, Access{name, access.Kind})
		}
		if access.Kind == AccessRead {
			sought = append(sought, names...)
		}
	}
	if reason := o.recordTimes(sought); reason != nil {
		return reason
	}
	var refused *Reason
	for _, access := range accesses { // all of them, since asking settles each file for the next run
		refused = cmp.Or(refused, o.vouch(access))
	}
	if refused != nil {
		return refused
	}
	touched, err := o.watch.Changed(o.run.ctx)
	for _, shared := range o.shared {
		more, failure := shared.Changed()
		touched, err = append(touched, more...), cmp.Or(err, failure)
	}
	if err != nil {
		return unreadable("the inputs", err)
	}
	for _, name := range touched {
		if !o.mayWrite(name) {
			return changed(name)
		}
	}
	if o.in.Shadows == nil || len(sought) == 0 {
		return nil
	}
	return o.recordNamesakes(sought)
}

// recordTimes comes before the check that the inputs held still, which thus covers it.
func (o *observer) recordTimes(reported []string) *Reason {
	if o.in.Timed == nil {
		return nil
	}
	timed, untimed := o.in.Timed()
	if !timed {
		return nil
	}
	for _, selection := range o.in.Selections {
		o.task.ask(question.Over(question.Times, selection, untimed...))
	}
	files := slices.Clone(reported)
	for declared := range o.recorded {
		files = append(files, declared.Path)
	}
	for _, name := range slices.DeleteFunc(files, glob.NewSet(untimed).Covers) {
		now, err := o.run.asker.LookAt(question.Time.Look(), name)
		if err != nil {
			return unreadable(name, err)
		}
		o.record(question.Time, name, now)
	}
	return nil
}

func (o *observer) mayWrite(name string) bool { return o.in.Writes != nil && o.in.Writes(name) }

func (o *observer) inSelection(name string) bool {
	return slices.ContainsFunc(o.snapshots, func(snapshot *settle.Snapshot) bool {
		_, found := snapshot.Lookup(name)
		return found
	})
}

// tree is where reported files are expected.
func (o *observer) tree(namesOnly bool) settle.Selection {
	selection := *cmp.Or(o.in.Shadows, &settle.Selection{})
	selection.NamesOnly = namesOnly
	return selection
}

// recordNamesakes looks again, since the work may have seen either state of a
// namesake that came or went. Other names are free to change: parallel tasks add theirs.
func (o *observer) recordNamesakes(reported []string) *Reason {
	snapshot, err := o.run.cache.index.Scan(o.run.ctx, o.tree(true))
	if err != nil {
		return unreadable("the inputs", err)
	}
	bases := map[string]bool{}
	for _, name := range reported {
		bases[path.Base(name)] = true
	}
	now, spelled := question.GroupByBase(snapshot, bases), question.Spell(o.tree(true))
	for _, name := range reported {
		base := path.Base(name)
		before := o.task.ask(question.Question{Kind: question.Namesakes, Name: base, Within: spelled})
		for _, change := range question.NameChanges(before.Names, now[base]) {
			if !o.mayWrite(change.Path) {
				return changed(change.Path)
			}
		}
	}
	return nil
}
