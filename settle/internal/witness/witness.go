// Package witness owns what a trace means: which of a command's accesses count,
// by what, and which are its outputs.
//
// A result holds what the run saw of the state before it, and what it left. It
// applies whenever all of that holds again:
//
//	read or executed     content and permissions, and the time if the run cares about times or shows it
//	only stat-ed         the whole stamp
//	listed               names and kinds
//	anything else        kind, permissions and link target, or absence
//	written, in the root an output; what the run saw there first goes with it
//	written elsewhere    must stay as it was left, and is never restored
package witness

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/fsclock/fsclock/settle"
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
	Wrote    func(path string) bool // the command had written it before this run
	Owns     func(path string) bool // and it cannot be the only copy of someone's file
	Knows    func(path string) bool // it has at some time, whoever changed it since
	Earlier  iter.Seq[string]       // the paths that it knows, of those that are this file's in `each`
	// Sibling is nil but in `each`. Unlike that of Places, it knows of the runs that are under way.
	Sibling func(path string) bool
	// Named reports whether an unkeyed variable holds an absolute path.
	Named func(path string) bool
	// IsStream reports whether a file is the one that settle's own output goes to.
	IsStream func(absolute string) bool
	// Print writes out what the command printed.
	Print func(io.Writer) error
}

// Testimony is what a report comes to.
type Testimony struct {
	Seen    []question.Observation
	Changes []outputs.Change
	// Record has the Basis, BuiltOn, Strict and Consumed.
	effect.Record
	// Overwritten has what others' files held before the run read and changed them.
	Overwritten map[settle.Digest]bool
	// Unrestored lists the files in the root that it wrote, and that are no outputs.
	Unrestored []string
	// Read lists the files in the root that the run read and did not write.
	Read []string
	// Streams lists the files that it looked at, and that settle's own output goes to.
	Streams []string
	// Climbs says that a path outside the root may have been reached from within it.
	Climbs bool
	// ReadState says that the run read settle's own files.
	ReadState bool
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
	accesses []access
	byName   map[string]*access
	files    []file // whose digests are still to be found
	asked    map[question.Question]bool
	touched  map[string]bool // the folders in which the run wrote anything
	missing  map[string]bool // the paths in the root at which it found nothing
	remade   map[string]bool // the folders in the root that a restore would bring back whole
	// compiles says that it ran only programs which look at an output just to replace it.
	compiles bool
	timing
	err error // the first reason not to store
}

// access is a path of the report that counts.
type access struct {
	*trace.Path
	rel      string  // from the root, or "" if it lies elsewhere
	parent   *access // nil if that does not count
	isOutput bool
	// isRestless is set for what the run left in a cache that its tool always rewrites.
	isRestless bool
	// isClear is set for a folder outside the root in which no glob waives anything.
	isClear bool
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
	h.Overwritten = map[settle.Digest]bool{}
	h.Seen = make([]question.Observation, 0, len(report.Paths))
	h.compiles = !slices.ContainsFunc(report.Programs, func(p trace.Program) bool { return !known.IsCompiler(p.Name) })
	h.gather(report)
	h.findRemade()
	h.judgeBasis()
	h.judgeTimes(report)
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
	h.timeShownFiles()
	h.digestFiles()
	slices.SortFunc(h.Changes, func(a, b outputs.Change) int { return strings.Compare(a.Path, b.Path) })
	return h.Testimony, h.err
}

// fail keeps the first error that is not nil.
func (h *hearing) fail(err error) { h.err = cmp.Or(h.err, err) }

func (h *hearing) gather(report *trace.Report) {
	h.accesses = make([]access, 0, len(report.Paths))
	restless := h.restless()
	fillsCache := slices.ContainsFunc(report.Paths, func(p trace.Path) bool { // rather than only removes it
		return p.Written() && p.After.Exists && p.After.Mode.IsRegular() && restless.Covers(p.Name)
	})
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
		h.noteLoss(&a)
		a.parent = h.byName[fspath.Dir(a.Name)]
		parent := a.parent
		if h.waived(&a) {
			continue
		}
		a.isClear = a.rel == "" && a.Before.Mode.IsDir() && (parent != nil && parent.isClear || !h.outside.Reaches(a.Name) && !h.leadsToWaived(a.Name))
		if h.madeBySibling(&a) {
			if parent != nil {
				parent.holdsSiblings = true
			}
			h.vacancy(&a)
			continue
		}
		if a.Changed && !h.madeMeanwhile(&a) {
			h.fail(&ChangedError{a.shown()})
		}
		a.isRestless = fillsCache && a.Written() && restless.Covers(a.Name) && (a.rel == "" || !h.Declared(a.rel))
		a.isOutput = a.Written() && a.rel != "." && h.restores(&a) && !a.Scratch()
		h.accesses = append(h.accesses, a)
		added := &h.accesses[len(h.accesses)-1]
		h.byName[a.Name] = added
		if parent != nil {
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
		if a.Written() {
			h.fail(fmt.Errorf("the command wrote %s, which its output goes to as well", a.shown()))
		} else if a.Input() {
			h.Streams = append(h.Streams, a.shown())
		}
		return true
	case a.rel == "":
		// A log that a variable names is how a command reports, so that append counts.
		isLog := h.Declares && a.Use&trace.Appended != 0 && a.Use&(trace.Read|trace.Overwritten) == 0 && !h.Named(a.Name)
		// A lock must be missing again. A made-up name in the temporary folder is new each time.
		parent := a.parent
		isTemporary := a.Scratch() && (parent == nil || !parent.Before.Exists || parent.Name == h.temp && isMadeUp(path.Base(a.Name)))
		return isLog || isTemporary || (parent == nil || !parent.isClear || isState(a.Name)) && h.waivedOutside(a.Name)
	case h.Reserved(a.rel) || h.Unstored(a.rel):
		h.ReadState = h.ReadState || isState(a.rel) && a.wasRead() && path.Base(a.rel) != ".gitignore"
		return true
	case h.Ignored(a.rel):
		return !a.Written() || !h.Declared(a.rel)
	}
	return false
}

// isMadeUp reports whether a name seems to hold a process's number or something random.
func isMadeUp(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) }) &&
		!strings.Contains(strings.ToLower(name), "lock") && !strings.HasSuffix(name, ".pid")
}

// madeBySibling reports whether another file's run has made a folder, which is there for this one as well.
func (h *hearing) madeBySibling(a *access) bool {
	return h.Sibling != nil && a.rel != "" && a.Changed && !a.Written() && h.Sibling(a.rel) && (a.Use == 0 || a.After.Mode.IsDir())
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
	return a.rel != "" && !InRepository(a.rel) && !h.NoRestore && !a.isRestless
}

// unsettled notes a path that the run both went by and changed.
func (h *hearing) unsettled(a *access) {
	switch {
	case a.isRestless:
	case h.NoRestore && a.rel != "":
		h.observe(question.Never(a.rel))
	default:
		h.fail(&UnsettledError{a.shown()})
	}
}

// InRepository reports whether a path is, or lies in, a .git.
func InRepository(path string) bool { return passesThrough(path, ".git") }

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
		case h.Wrote(a.rel) && (h.Sibling == nil || a.Written() || h.Declared(a.rel)):
			h.Basis, h.BuiltOn = effect.Incremental, a.rel
			return
		case a.judged() && h.Basis == effect.Fresh && h.Declared(a.rel) && !known.IsPlaceholder(path.Base(a.rel)):
			h.Basis, h.BuiltOn = effect.Beside, a.rel
		}
	}
}
