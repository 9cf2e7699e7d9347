package fsmodel

import "fmt"

// An outcome is what one run of the subject gave.
type outcome struct {
	output     string
	err        error
	inputsRead int
}

// agrees counts any two failures as the same: neither serves anything stale.
func (o outcome) agrees(other outcome) bool {
	if o.err != nil || other.err != nil {
		return o.err != nil && other.err != nil
	}
	return o.output == other.output
}

func (o outcome) String() string {
	if o.err != nil {
		return "error: " + o.err.Error()
	}
	return o.output
}

// stop keeps the first cause that is not nil.
func (e *explorer) stop(cause error) {
	if e.stopped == nil {
		e.stopped = cause
	}
}

func (e *explorer) where() string {
	if len(e.trail.Events) == 0 {
		return ""
	}
	return fmt.Sprintf(" after %v", e.trail.Events)
}

// editor applies actions to w. The caller has w to itself.
func (e *explorer) editor(w *world) *FS { return &FS{world: w, process: &e.outside} }

// take returns a spare value, or else a new one.
func take[T any](spare *[]*T) (value *T) {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	value, *spare = (*spare)[last], (*spare)[:last]
	return value
}

func (e *explorer) copyOf(source *world) *world {
	w := take(&e.spare)
	w.copyFrom(source)
	return w
}

func (e *explorer) recycle(w *world) { e.spare = append(e.spare, w) }

// after returns a copy of w in which m was made, or nil if it does not apply.
func (e *explorer) after(w *world, m move, inRun bool) *world {
	if m.action == Finish && len(w.pending) == 0 { // the usual case, so spare the copy
		return nil
	}
	next := e.copyOf(w)
	if m.action.endsRun() {
		next.endProcess(inRun)
	}
	if e.editor(next).apply(m.action, m.path) != nil {
		e.recycle(next)
		return nil
	}
	return next
}

// applyTrail applies the trail's events at one place. Each applied to a copy of that state.
func (e *explorer) applyTrail(w *world, run, call int) {
	for _, event := range e.trail.Events {
		if event.Run == run && event.Call == call {
			_ = e.editor(w).apply(event.Action, event.Path)
		}
	}
}

func (e *explorer) finishEdits(w *world) {
	for len(w.pending) > 0 {
		e.editor(w).finish(0)
	}
}

// runWithoutState gives the output that a run in w ought to give.
func (e *explorer) runWithoutState(w *world) (want outcome) {
	clean := e.copyOf(w)
	defer e.recycle(clean)
	clean.closeHandles()
	clean.forgetState()
	e.live(clean, func(l *life) { want = l.run(nil) })
	return want
}
