package witness

import (
	"fmt"
	"io/fs"
	"path"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/trace"
)

// sawContent reports whether the run learned what a file held, or where a symlink led.
func (a *access) sawContent() bool {
	return a.wasRead() || a.Before.Mode.Type() == fs.ModeSymlink && a.Use&trace.Followed != 0
}

// change notes an output, with what the run saw there first.
func (h *hearing) change(a *access) {
	change := outputs.Change{Path: a.rel, Existed: a.Before.Exists, Found: StateOf(a.Before), Left: StateOf(a.After)}
	if a.Before.Exists && a.Sum != nil {
		change.Found.Digest = *a.Sum
	}
	change.KeptPerm = a.wasFile() && a.Use&(trace.Created|trace.Renamed|trace.ModeSet) == 0
	parent := a.parent
	if h.Sibling != nil && a.After.Mode.IsDir() && !a.Before.Exists && (len(a.outputs) > 0 || a.holdsSiblings) && !h.Declared(a.rel) {
		change.Shared = true // other files' runs write there too
		h.vacancy(a)
	}
	if !h.compiles && (h.wentByAge(a) || h.wentBySize(a)) {
		if h.Strict = true; !h.Stands {
			h.fail(&UnsettledError{a.rel})
		}
	}
	h.pinOwner(a)
	listed := parent != nil && parent.Use&trace.Listed != 0 || h.Sibling != nil && h.foundMissing(a.rel)
	switch {
	case a.wasRead() && a.Sum == nil:
		h.fail(fmt.Errorf("cannot tell what %s held before the command changed it", a.rel))
	case a.sawContent():
		change.Saw = outputs.SawContent
	case h.compiles && a.After.Mode.IsRegular() && a.After.Exists && !listed: // it would have replaced any earlier one
	case a.Input() || listed || a.Before.Exists && !a.After.Exists:
		change.Saw = outputs.SawKind
	}
	if a.Before.Mode.IsDir() {
		// What a removed folder held may have been shown, or have decided whether it could go. Only -o says that it does not count.
		change.Emptied = a.Use&(trace.Removed|trace.Renamed) == trace.Removed && h.Declared(a.rel)
		change.Moved = !change.Emptied && a.Use&(trace.Removed|trace.Renamed) != 0
		if !change.Emptied && a.Use&trace.Listed != 0 && a.After.Mode.IsDir() {
			h.listing(a)
		}
	}
	h.Changes = append(h.Changes, change)
}

// pinOwner has a path stay exactly as the run left it, if a restore could not give it its owner or its attributes.
func (h *hearing) pinOwner(a *access) {
	parent := a.parent
	usualGroup := a.After.Group == h.group || parent != nil && parent.After.Mode&fs.ModeSetgid != 0 && a.After.Group == parent.After.Group
	if a.After.Exists && (a.Use&trace.AttrSet != 0 || a.After.User != h.user || !usualGroup) {
		h.see(question.Stamp, a, StateOf(a.After))
	}
}

// findRemade finds the folders above the outputs, unless the run left an earlier output
// alone. It may have done so only because one of those folders was there.
func (h *hearing) findRemade() {
	h.remade = map[string]bool{}
	written := map[string]bool{}
	for i := range h.accesses {
		if a := &h.accesses[i]; a.isOutput {
			written[a.rel] = true
			for parent := range fspath.Parents(a.rel) {
				h.remade[parent] = h.remade[parent] || a.After.Exists
			}
		}
	}
	for earlier := range h.Earlier {
		if !h.remade[earlier] && !written[earlier] {
			h.remade = nil
			return
		}
	}
}

// noteLoss notes someone's file that the run read, and then removed, renamed, emptied or wrote over.
func (h *hearing) noteLoss(a *access) {
	if !a.Written() || !a.sawContent() || InRepository(a.Name) || h.Owns(a.rel) || a.rel == "" && h.waivedOutside(a.Name) {
		return
	}
	if a.Use&trace.Removed != 0 || a.Before.Size > 0 && a.After.Size == 0 {
		h.Consumed = true
	} else if a.Sum != nil && (a.Use&trace.Overwritten != 0 || a.Use&trace.Appended == 0 && a.After.ModTime != a.Before.ModTime) {
		h.Overwritten[*a.Sum] = true
	}
}

// leftOutside notes a write that no restore may repeat.
func (h *hearing) leftOutside(a *access) {
	if a.Scratch() { // the run would have minded or removed anything of that name
		h.see(question.Entry, a, question.State{})
		return
	}
	before, after := a.Before, a.After
	if a.rel != "" && after.Mode.IsRegular() {
		h.Unrestored = append(h.Unrestored, a.rel)
	}
	// A trace names only the first missing part of a path, so the run may have looked for anything in a new folder.
	parent := a.parent
	looked := a.Input() || parent != nil && !parent.Before.Mode.IsDir()
	differs := before.Exists != after.Exists || before.Mode.Type() != after.Mode.Type() || before.Target != after.Target ||
		a.wasFile() && a.Use&trace.Statted != 0 && (before.Size == 0) != (after.Size == 0)
	// With -o, a result stands though the run added something here or brought it up to date.
	sawOther := looked && differs && (before.Exists || !h.Stands) || (h.wentByAge(a) || h.wentBySize(a)) && !h.Stands
	if sawOther && !h.leadsToWaived(a.Name) || a.Use&trace.Listed != 0 && !after.Mode.IsDir() {
		h.unsettled(a)
	}
	switch {
	case after.Mode.IsDir() && !before.Mode.IsDir():
		h.listingLeft(a)
	case a.Use&trace.Listed != 0:
		h.listing(a)
	}
	if !after.Exists || !after.Mode.IsRegular() {
		if a.wasRead() {
			h.unsettled(a)
		}
		h.see(question.Entry, a, StateOf(after))
		return
	}
	left := file{access: a, kind: question.Bytes}
	if a.Use&(trace.TimesSet|trace.AttrSet) != 0 || after.User != h.user {
		left.kind = question.TimedBytes
	}
	if a.wasRead() && !a.isRestless {
		if left.mustBe = a.Sum; a.Sum == nil || before.Mode != after.Mode {
			h.unsettled(a)
		}
	}
	h.files = append(h.files, left)
}

// listingLeft requires a folder that the run made to hold no more than it left there.
func (h *hearing) listingLeft(a *access) {
	var entries []settle.DirEntry
	for _, b := range a.cameOrWent {
		entries = append(entries, settle.DirEntry{Name: path.Base(b.Name), Kind: question.KindOf(b.After.Mode)})
	}
	for _, name := range h.names(a) {
		h.observe(h.Asker.NamesSeen(question.NamesIn(name, nil), a.After.Mode, entries))
	}
}

// madeMeanwhile reports whether someone else has made a folder that leads to a tool's log or cache,
// as the first of several runs does in a new home. It counts as if this run had made it.
func (h *hearing) madeMeanwhile(a *access) bool {
	return a.Changed && a.rel == "" && !a.Before.Exists && a.After.Mode.IsDir() && h.leadsToWaived(a.Name)
}
