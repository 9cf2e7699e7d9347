// Package witness owns what a trace means: which of a command's accesses count,
// by what, and which are its outputs.
//
// A result holds what the run saw of the state before it, and what it left. It
// applies whenever all of that holds again:
//
//	read or executed     content and permissions, and the time if the run cares about times
//	only stat-ed         the whole stamp
//	listed               names and kinds
//	anything else        kind, permissions and link target, or absence
//	written, in the root an output; what the run saw there first goes with it
//	written elsewhere    must stay as it was left, and is never restored
package witness

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/trace"
)

// Run is what is known of one traced run, beside its report. Its functions take
// a path from the root.
type Run struct {
	*Places
	Asker *question.Asker

	// ByContent makes files count by content, not time, unless the run built on its own outputs.
	ByContent bool
	// Declares says that some inputs or outputs are declared, and Stands that outputs are.
	Declares, Stands bool
	// Subjects are the files of `each`, which count even if they were not read.
	Subjects []string
	// NoRestore has what the run writes in the root count as what it writes elsewhere does.
	// An unsettled path is then no error, but an answer that never holds.
	NoRestore bool

	Declared func(path string) bool // by -o
	Unstored func(path string) bool // by -o '!GLOB'
	Own      func(path string) bool // the command had written it before this run
	Knows    func(path string) bool // it has at some time, whoever changed it since
	// Sibling is nil but in `each`. Unlike that of Places, it knows of the runs that are under way.
	Sibling func(path string) bool
	// Named reports whether an unkeyed variable holds an absolute path.
	Named func(path string) bool
	// IsStream reports whether a file is the one that settle's own output goes to.
	IsStream func(absolute string) bool
}

// Testimony is what a report comes to.
type Testimony struct {
	Seen    []question.Observation
	Changes []outputs.Change
	Basis   effect.Basis
	BuiltOn string
	// Strict says that the run may have gone by an output's time.
	Strict bool
	// Unrestored lists the files in the root that it wrote, and that are no outputs.
	Unrestored []string
	// Read lists the files in the root that the run read and did not write.
	Read []string
	// Climbs says that a path outside the root may have been reached from within it.
	Climbs bool
	// Opened has the absolute path of every regular file that it opened.
	Opened map[string]bool
}

// ChangedError names a path that something else changed during the run.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string { return e.Path + " changed while the command ran" }

// UnsettledError names a path that the run both went by and changed, and that no
// restore may write. The result could never apply again.
type UnsettledError struct{ Path string }

func (e *UnsettledError) Error() string {
	return "the command changed " + e.Path + ", which it also depends on"
}

// hearing is the work of Hear.
type hearing struct {
	Run
	Testimony
	accesses     []access
	byName       map[string]*access
	files        []file // whose digests are still to be found
	asked        map[question.Question]bool
	touched      map[string]bool // the folders in which the run wrote anything
	missing      map[string]bool // the paths in the root at which it found nothing
	newestSource int64           // the latest time that a stat showed of a file which the run left alone
	timed        bool            // the run cares about times
	err          error           // the first reason not to store
}

// access is a path of the report that counts.
type access struct {
	*trace.Path
	rel      string // from the root, or "" if it lies elsewhere
	isOutput bool
	// evident is set for a folder that must be there, since something in it was.
	evident bool
	// holdsSiblings is set for one in which another file's run made something meanwhile.
	holdsSiblings bool
	cameOrWent    []*access // the entries that the run made or removed
	outputs       []string  // the names of those in it
}

// Hear weighs a report. The Changes are whole even if there is an error, since the ledger needs them.
func Hear(run Run, report *trace.Report) (Testimony, error) {
	h := &hearing{Run: run, byName: make(map[string]*access, len(report.Paths)), asked: map[question.Question]bool{}}
	h.Opened, h.touched, h.missing = map[string]bool{}, map[string]bool{}, map[string]bool{}
	h.gather(report)
	h.judgeBasis()
	h.timed = h.Basis != effect.Fresh || h.judgedAnOutput() || !h.ByContent && h.caresAboutTimes(report)
	h.Strict = h.timed
	for i := range h.accesses {
		switch a := &h.accesses[i]; {
		case a.isOutput:
			h.change(a)
		case a.Written() || h.madeMeanwhile(a):
			h.leftOutside(a)
		default:
			h.input(a)
		}
	}
	h.includeSubjects()
	h.checkHardLinks()
	h.digestFiles()
	slices.SortFunc(h.Changes, func(a, b outputs.Change) int { return strings.Compare(a.Path, b.Path) })
	return h.Testimony, h.err
}

// fail keeps the first error that is not nil.
func (h *hearing) fail(err error) { h.err = cmp.Or(h.err, err) }

func (h *hearing) gather(report *trace.Report) {
	h.accesses = make([]access, 0, len(report.Paths))
	for i := range report.Paths {
		a := access{Path: &report.Paths[i]}
		if rel, inside := fspath.Below(h.Root, a.Name); inside {
			a.rel = rel
		}
		if a.opened() {
			h.Opened[a.Name] = true
		}
		if a.Written() {
			h.touched[path.Dir(a.Name)] = true
		}
		if a.rel != "" && a.Use&trace.Absent != 0 {
			h.missing[a.rel] = true
		}
		if h.waived(&a) {
			continue
		}
		if h.madeBySibling(&a) {
			if parent := h.byName[path.Dir(a.Name)]; parent != nil {
				parent.holdsSiblings = true
			}
			h.vacancy(&a)
			continue
		}
		if a.wasFile() && a.Use&trace.Statted != 0 && !a.Written() {
			h.newestSource = max(h.newestSource, a.Before.ModTime)
		}
		if a.Changed && !h.madeMeanwhile(&a) {
			h.fail(&ChangedError{a.shown()})
		}
		a.isOutput = a.Written() && a.rel != "." && h.restores(&a) && !a.Scratch()
		h.accesses = append(h.accesses, a)
		added := &h.accesses[len(h.accesses)-1]
		h.byName[a.Name] = added
		if parent := h.byName[path.Dir(a.Name)]; parent != nil && parent != added {
			parent.evident = parent.evident || a.Before.Exists && !a.Written()
			if (a.Written() || a.Changed) && a.Before.Exists != a.After.Exists {
				parent.cameOrWent = append(parent.cameOrWent, added)
			}
			if a.isOutput {
				parent.outputs = append(parent.outputs, path.Base(a.Name))
			}
		}
	}
}

func (h *hearing) waived(a *access) bool {
	switch {
	case a.wasFile() && (a.Changed || a.Written() || a.After.Size == 0) && h.IsStream(a.Name):
		return true
	case a.rel == "":
		// A log that a variable names is how a command reports, so that append counts.
		isLog := h.Declares && a.Use&trace.Appended != 0 && a.Use&(trace.Read|trace.Overwritten) == 0 && !h.Named(a.Name)
		return isLog || a.Scratch() || h.waivedOutside(a.Name)
	case h.Reserved(a.rel) || h.Unstored(a.rel):
		return true
	case h.Ignored(a.rel):
		return !a.Written() || !h.Declared(a.rel)
	}
	return false
}

// madeBySibling reports whether another file's run has made a folder, which is there for this one as well.
func (h *hearing) madeBySibling(a *access) bool {
	return h.Sibling != nil && a.rel != "" && a.Changed && !a.Written() && h.Sibling(a.rel) && (a.Use == 0 || a.After.Mode.IsDir())
}

// madeMeanwhile reports whether someone else has made a folder that leads to a tool's log or cache,
// as the first of several runs does in a new home. It counts as if this run had made it.
func (h *hearing) madeMeanwhile(a *access) bool {
	return a.Changed && a.rel == "" && !a.Before.Exists && a.After.Mode.IsDir() && h.leadsToWaived(a.Name)
}

// vacancy stands for the absence of a folder that the runs of `each` share. A trace
// names only the first missing part of a path, so the run may have looked for anything in it.
func (h *hearing) vacancy(a *access) {
	if a.Use&trace.Absent != 0 {
		h.observe(question.Observation{Question: question.About(question.Vacant, a.rel)})
	}
}

// foundMissing reports whether the run found nothing at a path, or at a folder above it.
func (h *hearing) foundMissing(rel string) bool {
	return rel != "." && (h.missing[rel] || h.foundMissing(path.Dir(rel)))
}

func (h *hearing) restores(a *access) bool {
	return a.rel != "" && !inRepository(a.rel) && !h.NoRestore
}

// unsettled notes a path that the run both went by and changed.
func (h *hearing) unsettled(a *access) {
	if h.NoRestore && a.rel != "" {
		h.observe(question.Never(a.rel))
	} else {
		h.fail(&UnsettledError{a.shown()})
	}
}

func inRepository(rel string) bool { return strings.Contains("/"+rel+"/", "/.git/") }

func (a *access) shown() string {
	if a.rel != "" {
		return a.rel
	}
	return a.Name
}

const content = trace.Read | trace.Executed | trace.BuiltOn

func (a *access) wasFile() bool { return a.Before.Exists && a.Before.Mode.IsRegular() }
func (a *access) wasRead() bool { return a.wasFile() && a.Use&content != 0 }
func (a *access) opened() bool  { return a.wasRead() || a.Written() && a.After.Mode.IsRegular() }

// judged reports whether the run went by a file's stat alone, and left it as it was.
func (a *access) judged() bool {
	return a.wasFile() && a.Use&trace.Statted != 0 && !a.wasRead() && !a.Written()
}

func (h *hearing) judgeBasis() {
	for i := range h.accesses {
		switch a := &h.accesses[i]; {
		case a.rel == "" || !a.wasRead() && !a.judged():
		case h.Own(a.rel) && (h.Sibling == nil || a.Written() || h.Declared(a.rel)):
			h.Basis, h.BuiltOn = effect.Incremental, a.rel
			return
		case a.judged() && h.Basis == effect.Fresh && h.Declared(a.rel) && !known.IsPlaceholder(path.Base(a.rel)):
			h.Basis, h.BuiltOn = effect.Beside, a.rel
		}
	}
}

// judgedAnOutput finds a make whose output someone has edited, or that runs under `each`.
func (h *hearing) judgedAnOutput() bool {
	return slices.ContainsFunc(h.accesses, func(a access) bool { return a.rel != "" && a.judged() && h.Knows(a.rel) })
}

// wentByAge reports whether a file may have been written only for being older than its source, as it no longer is.
func (h *hearing) wentByAge(a *access) bool {
	return a.wasFile() && a.Use&trace.Statted != 0 && a.After.ModTime > a.Before.ModTime &&
		a.Before.ModTime < h.newestSource && (h.timed || !a.wasRead())
}

func (h *hearing) caresAboutTimes(report *trace.Report) bool {
	return slices.ContainsFunc(report.Programs, func(p trace.Program) bool { return known.CopiesTimes(p.Name) }) ||
		slices.ContainsFunc(h.accesses, func(a access) bool {
			return a.Use&trace.TimesSet != 0 || a.rel != "" && a.judged() && !known.InDependencies(a.rel)
		})
}

// change notes an output, with what the run saw there first.
func (h *hearing) change(a *access) {
	change := outputs.Change{Path: a.rel, Existed: a.Before.Exists, Found: StateOf(a.Before), Left: StateOf(a.After)}
	if a.Before.Exists && a.Sum != nil {
		change.Found.Digest = *a.Sum
	}
	change.KeptPerm = a.wasFile() && a.Use&(trace.Created|trace.Renamed|trace.ModeSet) == 0
	parent := h.byName[path.Dir(a.Name)]
	if h.Sibling != nil && a.After.Mode.IsDir() && !a.Before.Exists && (len(a.outputs) > 0 || a.holdsSiblings) && !h.Declared(a.rel) {
		change.Shared = true // other files' runs write there too
		h.vacancy(a)
	}
	if h.wentByAge(a) {
		if h.Strict = true; !h.Stands {
			h.fail(&UnsettledError{a.rel})
		}
	}
	listed := parent != nil && parent.Use&trace.Listed != 0 || h.Sibling != nil && h.foundMissing(a.rel)
	switch {
	case a.wasRead() && a.Sum == nil:
		h.fail(fmt.Errorf("cannot tell what %s held before the command changed it", a.rel))
	case a.wasRead() || a.Before.Mode.Type() == fs.ModeSymlink && a.Use&trace.Followed != 0:
		change.Saw = outputs.SawContent
	case a.Input() || listed || a.Before.Exists && !a.After.Exists:
		change.Saw = outputs.SawKind
	}
	if a.Before.Mode.IsDir() {
		if change.Emptied = a.Use&(trace.Removed|trace.Renamed) == trace.Removed; !change.Emptied && a.Use&trace.Listed != 0 && a.After.Mode.IsDir() {
			h.listing(a)
		}
		change.Moved = a.Use&trace.Renamed != 0
	}
	h.Changes = append(h.Changes, change)
}

// leftOutside notes a write that no restore may repeat.
func (h *hearing) leftOutside(a *access) {
	if a.Scratch() { // in the root, where the run would have removed anything of that name
		h.see(question.Entry, a, question.State{})
		return
	}
	before, after := a.Before, a.After
	if a.rel != "" && after.Mode.IsRegular() {
		h.Unrestored = append(h.Unrestored, a.rel)
	}
	// A trace names only the first missing part of a path, so the run may have looked for anything in a new folder.
	parent := h.byName[path.Dir(a.Name)]
	looked := a.Input() || parent != nil && !parent.Before.Mode.IsDir()
	sawOther := looked && (before.Exists != after.Exists || before.Mode.Type() != after.Mode.Type() || before.Target != after.Target) || h.wentByAge(a)
	if sawOther && !h.Stands && !h.leadsToWaived(a.Name) || a.Use&trace.Listed != 0 && !after.Mode.IsDir() {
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
	if a.wasRead() {
		if left.mustBe = a.Sum; a.Sum == nil || before.Mode != after.Mode {
			h.unsettled(a)
		}
	}
	h.files = append(h.files, left)
}
