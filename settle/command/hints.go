package command

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/memo"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/witness"
)

// hints gathers what is worth telling the user once, across runs.
type hints struct {
	mu   sync.Mutex
	memo *memo.Memo // nil if there is no state
	new  []string
	// culprits holds the flags that would waive the reasons which all of this session's misses share.
	culprits  []string
	jobs, ran int
}

func (h *hints) add(hint string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.new, hint) {
		h.new = append(h.new, hint)
	}
}

func (h *hints) once(topic, hint string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.memo.FirstTime(topic) {
		h.new = append(h.new, hint)
	}
}

func (h *hints) stopTracing(why string, until time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.memo.StopTracing(why, until)
}

// count notes one outcome. The execution is nil for a hit.
func (h *hints) count(done *cache.Result[result], e *execution) {
	if h.jobs++; e == nil {
		return
	}
	var culprits []string
	if e.deservesStoring() && e.session.watched == nil { // there, one file is often edited many times on end
		culprits = e.culprits(done)
	}
	if h.ran++; h.ran == 1 {
		h.culprits = culprits
	}
	h.culprits = slices.DeleteFunc(h.culprits, func(culprit string) bool { return !slices.Contains(culprits, culprit) })
}

// culprits spells each path and variable behind a miss as the flag that waives it. Edits
// too make a command run again and again, so a path needs some sign that no person changes it.
func (e *execution) culprits(done *cache.Result[result]) (flags []string) {
	const excluding = "--exclude "
	if unsettled, ok := errors.AsType[*witness.UnsettledError](e.obstacle); ok && !(path.IsAbs(unsettled.Path) && e.session.maybeSource(unsettled.Path)) {
		return []string{excluding + unsettled.Path}
	}
	if done.NotStored != nil {
		return nil // its reasons compare with an older run, and would be the same every time
	}
	for _, reason := range e.related(done.Reasons()) {
		mismatch, isMismatch := errors.AsType[*outputs.MismatchError](reason.Err)
		switch {
		case reason.Cause == cache.VariableChanged && reason.Name != rootVariable && !isAboutStreams(reason.Name):
			flags = append(flags, "--ignore-env "+reason.Name)
		case reason.Name == e.file && e.perFile(), glob.NewSet(e.Inputs).Covers(reason.Name) && !slices.Contains(e.Inputs, "."):
		case slices.Contains([]cache.Cause{cache.FileAdded, cache.FileChanged, cache.FileRemoved}, reason.Cause) && !e.session.maybeSource(reason.Name):
			flags = append(flags, excluding+reason.Name)
		case isMismatch && e.session.tracing != nil && (e.session.tree.Wrote(mismatch.Path) || isScratch(mismatch.Path)):
			flags = append(flags, excluding+mismatch.Path)
		}
	}
	return flags
}

// isScratch reports whether a name is of a kind that only programs write.
func isScratch(name string) bool {
	return slices.Contains([]string{".log", ".pid", ".tmp"}, path.Ext(name))
}

// maybeSource reports whether a path may be one that a person edits: in the root, beside it or in the home folder.
func (s *Session) maybeSource(name string) bool {
	if !path.IsAbs(name) || s.tracing == nil {
		return !isScratch(name)
	}
	near := fspath.Within(fspath.Dir(s.root.resolved()), name) || fspath.Within(s.tracing.Home(), name)
	return near && !isScratch(name) && !strings.Contains(name, "/.")
}

// conclude names what has spoiled every job, several runs on end.
func (h *hints) conclude() {
	if h.memo == nil || h.jobs == 0 {
		return
	}
	if h.ran < h.jobs {
		h.culprits = nil
	}
	if lasting := h.memo.Blame(h.culprits); len(lasting) > 0 {
		_, name, _ := strings.Cut(lasting[0], " ")
		h.once(lasting[0], fmt.Sprintf("%s has made the command run %d times in a row; if it cannot affect the result, add %s", name, memo.Streak, lasting[0]))
	}
	h.memo.Save()
	h.jobs, h.ran, h.culprits = 0, 0, nil
}

// Hints returns, after Run, advice on the command line. Each is given once, not at every run.
func (s *Session) Hints() []string { return s.hints.new }
