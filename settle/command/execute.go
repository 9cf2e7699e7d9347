package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/outputs"
)

// execution is one run of the command.
type execution struct {
	job
	session *Session
	task    *cache.Task
	path    string
	value   result
	scope   *outputs.Scope   // nil if there are no outputs
	capture *outputs.Capture // likewise
	// declared is what the inputs of an untraced run were before it.
	declared []*settle.Snapshot

	started bool
	wrote   [2]bool // to stdout, to stderr
	exit    child.Exit
	err     error // the command could not start, or its output could not be written
	// obstacle is what kept a result that deserved storing from being stored.
	obstacle error
}

// do is the rule's body. Whatever goes wrong with the cache, it runs the command once.
//
//settlevet:ignore the command's inputs are declared through ObserveAccesses, and the rest is in the rule's key
func (s *Session) do(task *cache.Task) (result, error) {
	e := &execution{job: s.job(task.Subject()), session: s, task: task, path: s.tool.path}
	if e.batch == nil && e.Batched() {
		task.Decline("it waits for a batch")
		return result{}, nil
	} else if e.batch != nil {
		backstage.OfTask(task).StoreAs(e.part)
	}
	e.value.details = &details{execution: e, spooled: s.spools.New()}
	if e.path == "" {
		if e.path, e.err = s.find(e.args()[0]); e.err != nil {
			return e.value, e.err
		}
	}
	if s.tree != nil && (s.caching() || e.Clean) {
		e.scope = s.tree.Scope(e.outputs())
		e.capture, e.obstacle = e.scope.Begin(task.Context(), e.traced())
	}
	switch {
	case e.obstacle != nil:
	case s.caching():
		e.obstacle = e.record()
	default:
		e.work()
	}
	if !e.started {
		e.run()
	}
	if e.capture != nil {
		e.capture.End(e.fateOfInputs())
	}
	e.judge()
	e.task, e.scope, e.capture, e.declared = nil, nil, nil, nil // the result may wait a long time for its turn
	return e.value, publicError(e.err)
}

// fateOfInputs looks at the declared inputs again only if one has changed.
func (e *execution) fateOfInputs() outputs.Inputs {
	if e.session.caching() && !backstage.OfTask(e.task).InputChanged() {
		return outputs.Held
	}
	for _, snapshot := range e.declared {
		for entry := range snapshot.All() {
			if now, err := os.Lstat(e.session.root.abs(entry.Path)); entry.Size > 0 && (err != nil || now.Size() == 0) {
				return outputs.Lost
			}
		}
	}
	return outputs.Changed
}

func (e *execution) traced() bool { return e.session.tracing != nil && e.session.caching() }

func (e *execution) judge() {
	e.value.code = uint32(e.exit.Code)
	switch {
	case e.session.disabled != nil:
		e.task.Decline(e.session.disabled.Cause)
	case e.exit.Killed:
		e.task.Decline("the command was killed")
	case e.exit.Code != 0 && !e.CacheFailures:
		e.task.Decline("the command failed, and --cache-failures is not set")
	case e.obstacle != nil:
		e.task.Decline(e.obstacle.Error())
	case e.exit.Code != 0:
		e.task.Fail(fmt.Sprintf("exit status %d", e.exit.Code))
	}
}

func (e *execution) deservesStoring() bool {
	return e.err == nil && !e.exit.Killed && (e.exit.Code == 0 || e.CacheFailures)
}

// record runs the command under watch and gathers its result, or says what prevents that.
func (e *execution) record() error {
	s := e.session
	observe := e.observe
	if e.traced() {
		observe = e.observeTraced
	}
	switch err := observe(); {
	case err != nil || !e.deservesStoring():
		return err
	case e.exit.Lingering:
		return &Obstacle{"the command left a process behind that still holds its output open", "redirect that process's output"}
	case !s.tool.unchanged(e.task.Context(), s.cache.Index()):
		return fmt.Errorf("the executable %s changed while the command ran", s.tool.path)
	case e.batch != nil:
		return e.attachBatch()
	}
	return e.attach()
}

// inputsWith adds the executable, if it is in the root or differs by file.
func (s *Session) inputsWith(executable string, j job) cache.Inputs {
	inputs := j.inputs()
	if tool := s.root.relative(executable); s.tool.path == "" || filepath.IsLocal(tool) {
		inputs.Files = append(inputs.Files, tool)
	}
	return inputs
}

// expect is the rule's guess at its questions, where the command line gives them all.
func (s *Session) expect(file string) []cache.Question {
	if s.command.Depfile != "" || s.tool.path == "" || !s.caching() || s.tracing != nil || s.command.Batched() {
		return nil
	}
	return s.inputsWith(s.tool.path, s.job(file)).Questions()
}

func (e *execution) observe() error {
	s := e.session
	inputs := s.inputsWith(e.path, e.job)
	isStream := func(path string) bool { return s.screen.isRedirectedTo(s.root.abs(path)) }
	inputs.Writes = func(path string) bool { return e.scope != nil && e.scope.MayWrite(path) || isStream(path) }
	snapshots, err := e.scanDeclared(inputs.Selections)
	if err != nil {
		return err
	}
	e.declared = snapshots
	inputs.Timed = func() (bool, []string) {
		if e.value.outputs.Basis == effect.Fresh {
			return false, nil
		}
		// The times of what a run writes would never be the same again.
		written := slices.Clone(e.scope.Globs)
		for _, snapshot := range snapshots {
			for entry := range snapshot.All() {
				if entry.Kind == settle.File && entry.Size == 0 && isStream(entry.Path) {
					written = append(written, settle.EscapeGlob(entry.Path))
				}
			}
		}
		return true, written
	}
	if e.Depfile == "" && e.batch == nil {
		backstage.OfTask(e.task).EndsWithWork()
	}
	err = e.task.ObserveAccesses(inputs, e.work)
	e.value.outputs.NoteInputs(e.declaredTimes(inputs.Files, snapshots))
	return err
}

func (e *execution) scanDeclared(selections []settle.Selection) (snapshots []*settle.Snapshot, err error) {
	for _, selection := range selections {
		snapshot, err := backstage.OfTask(e.task).Scan(selection)
		if err != nil {
			return nil, &Obstacle{err.Error(), "--exclude leaves it out"}
		}
		snapshots = append(snapshots, snapshot)
		e.value.unmatched = append(e.value.unmatched, e.declarations("-i", e.Inputs, snapshot.Unmatched())...)
	}
	return snapshots, nil
}

// work runs the command, collects its outputs, and returns what its depfile lists.
func (e *execution) work() (dependencies []cache.Access, err error) {
	pending := e.expectDepfile()
	if e.run(); e.capture != nil {
		e.value.outputs, err = e.capture.Collect(e.task.Context(), e.depfile())
		e.value.unmatched = append(e.value.unmatched, e.declarations("-o", e.Outputs, e.capture.Unmatched)...)
	}
	switch {
	case !e.deservesStoring() || !e.session.caching():
		return nil, nil
	case err != nil || e.Depfile == "":
		return nil, err
	case e.exit.Code != 0:
		return nil, errors.New("the depfile of a failed command may be incomplete")
	}
	return e.dependencies(pending)
}
