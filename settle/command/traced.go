package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/environ"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/transcript"
	"github.com/fsclock/fsclock/settle/internal/witness"
	"github.com/fsclock/fsclock/settle/trace"
)

// retryTracingAfter is for an obstacle that shows only when a command starts. It may be a passing one.
const retryTracingAfter = time.Hour

// observeTraced runs the command, and records what the trace shows beside what was declared.
func (e *execution) observeTraced() error {
	s, task := e.session, backstage.OfTask(e.task)
	declared, err := e.scanDeclared(e.declaredInputs())
	if err != nil {
		return err
	}
	for _, selection := range e.declaredInputs() {
		q := question.Over(question.Selection, selection)
		task.Record(task.Asker().Ask(q).Observation(q))
	}
	pending := e.expectDepfile()
	if e.run(); e.exit.Untraced != nil {
		s.hints.stopTracing(e.exit.Untraced.Error(), time.Now().Add(retryTracingAfter))
		return e.exit.Untraced
	}
	report := e.exit.Report
	if e.exit.Report = nil; report == nil {
		return nil
	}
	if s.watched != nil {
		s.watched.Reported(report)
	}

	heard, unheard := witness.Hear(e.witnessed(), report)
	e.value.outputs, err = e.capture.CollectTraced(e.task.Context(), heard.Changes, heard.Record, heard.Overwritten)
	e.value.unmatched = append(e.value.unmatched, e.declarations("-o", e.Outputs, e.capture.Unmatched)...)
	if heard.ReadState {
		s.hints.once("state", "the command read the cache in .settle, which never counts; have it leave that out, or move it with SETTLE_DIR")
	}
	if changed, ok := errors.AsType[*witness.ChangedError](unheard); ok {
		task.Changed(changed.Path)
	}
	if err := cmp.Or(e.unaccounted(report), unheard, err, e.capture.CheckAlone(heard.Unrestored)); err != nil || !e.deservesStoring() {
		return err
	}
	task.Record(heard.Seen...)
	e.value.outputs.NoteInputs(e.tracedTimes(report))
	// A trace does not show whether a path was spelled from the root or in full.
	if e.Pure {
		e.value.tied = fspath.Dir(s.root.resolved()) == "/" && heard.Climbs || e.wasToldTheRoot(report)
	} else {
		e.task.LookupEnv(rootVariable)
	}
	for _, path := range heard.Streams {
		e.task.LookupEnv(redirectPrefix + path + ")")
	}
	for _, variable := range s.environment.Unkeyed() {
		if heard.Opened[fspath.Real(s.root.abs(variable.Value))] {
			e.task.LookupEnv(variable.Name)
		}
	}
	if e.Depfile != "" {
		return e.recordDependencies(pending)
	}
	e.noteUndeclared(heard.Read, declared)
	return nil
}

func (e *execution) witnessed() witness.Run {
	s := e.session
	run := witness.Run{
		Places:    s.tracing.places(),
		Asker:     backstage.OfTask(e.task).Asker(),
		ByContent: len(e.Inputs) > 0 || e.Pure,
		Declares:  len(e.Inputs)+len(e.Outputs) > 0,
		Stands:    s.tree.Stands,
		Subjects:  e.files(),
		NoRestore: e.batch != nil,
		Declared:  e.scope.Covers,
		Unstored:  e.unstored().Covers,
		Wrote:     s.tree.Wrote,
		Earlier:   e.scope.Written(),
		Owns:      s.tree.Owns,
		Knows:     s.tree.Knows,
		IsStream:  s.screen.isRedirectedTo,
		Print: func(to io.Writer) error {
			return transcript.Play(e.value.spooled.Reader(), e.value.spooled.Size(), to, to)
		},
		Named: func(path string) bool {
			return slices.ContainsFunc(s.environment.Unkeyed(), func(v environ.Variable) bool { return fspath.Real(s.root.abs(v.Value)) == path })
		},
	}
	if e.perFile() && e.batch == nil {
		running := e.capture.Siblings()
		run.Sibling = func(path string) bool {
			_, isSubject := slices.BinarySearch(s.subjects, path)
			return running[path] && !isSubject || s.tree.Made(path)
		}
	}
	return run
}

// unstored is what "!" takes out of the outputs, less the sources that it spares from a wildcard.
func (j job) unstored() glob.Set {
	except := j.outputs().Except
	if spared, some := j.spared(); some {
		except = slices.DeleteFunc(except, func(text string) bool { return slices.Contains(spared.Globs, text) })
	}
	return glob.NewSet(except)
}

// unaccounted returns the first thing that the run did and that no result can stand for.
func (e *execution) unaccounted(report *trace.Report) error {
	for _, gap := range report.Gaps {
		if gap.Kind == trace.GapPrivileged {
			e.session.hints.stopTracing("it is not traced, since it runs the privileged program "+gap.Subject, time.Time{})
			e.session.hints.add(gap.String() + "; this command runs untraced from now on, so run it again")
			return &Obstacle{Cause: gap.String()}
		}
	}
	for _, gap := range report.Gaps {
		if gap.Kind == trace.GapTerminal && !hasTerminal() { // as a compiler tries, for its width
			e.task.LookupEnv(ownedVariable)
			continue
		}
		if isPath := gap.Kind == trace.GapSpecial || gap.Kind == trace.GapSocket || gap.Kind == trace.GapLock; !isPath || !e.session.tracing.places().Waives(gap.Subject) {
			return &Obstacle{gap.String(), "if that cannot affect the result, say what can with --no-trace -i GLOB"}
		}
	}
	for _, descriptor := range report.Inherited {
		if descriptor.Used {
			return &Obstacle{fmt.Sprintf("it used descriptor %d, which it inherited", descriptor.Number), "have the command open the file itself"}
		}
	}
	return nil
}

// recordDependencies adds the depfile's files. The trace has vouched for those that were read.
func (e *execution) recordDependencies(pending pendingDepfile) error {
	if e.exit.Code != 0 {
		return nil
	}
	accesses, err := e.dependencies(pending)
	task := backstage.OfTask(e.task)
	for _, access := range accesses {
		q := question.About(question.File, access.Path)
		reply := task.Asker().Afresh(q)
		err = cmp.Or(err, reply.Err)
		task.Record(reply.Observation(q))
	}
	return err
}

// noteUndeclared warns of a command line that would be stale where it cannot be traced.
func (e *execution) noteUndeclared(read []string, declared []*settle.Snapshot) {
	if len(e.Inputs) == 0 {
		return
	}
	narrowed, tool := glob.NewSet(e.Exclude), e.session.root.relative(e.path)
	files := map[string]bool{}
	for _, file := range e.files() {
		files[file] = true
	}
	read = slices.DeleteFunc(read, func(path string) bool {
		return files[path] || path == tool || e.scope.Covers(path) || narrowed.Covers(path) || e.session.tree.Knows(path) ||
			slices.ContainsFunc(declared, func(s *settle.Snapshot) bool { _, found := s.Lookup(path); return found })
	})
	if len(read) == 0 {
		return
	}
	others := ""
	if len(read) > 1 {
		others = fmt.Sprintf(" and %d more", len(read)-1)
	}
	e.session.hints.once("undeclared", "the command read "+read[0]+others+", which -i does not name; that counts here, but would not where commands cannot be traced")
}
