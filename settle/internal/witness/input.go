package witness

import (
	"io/fs"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/trace"
)

// file is one whose content counts.
type file struct {
	*access
	kind   question.Kind
	mustBe *[32]byte // if set, the digest that it had when the run read it
}

// input notes a path that the run only looked at.
func (h *hearing) input(a *access) {
	if !a.Input() || h.lookup(a) {
		return
	}
	switch {
	case a.wasRead() || a.judged() && h.ByContent && !h.timed:
		h.files = append(h.files, file{access: a, kind: h.contentKind(), mustBe: a.Sum})
		if a.rel != "" && !InRepository(a.rel) {
			h.Read = append(h.Read, a.rel)
		}
	case a.judged():
		h.see(question.Stamp, a, StateOf(a.Before))
	case a.Before.Mode.IsDir():
		h.folder(a)
	case h.compares && h.timed && a.Use&trace.Statted != 0 && a.Before.Exists: // a symlink has a time of its own
		h.see(question.Stamp, a, StateOf(a.Before))
		fallthrough
	default:
		h.see(question.Entry, a, StateOf(a.Before))
	}
}

func (h *hearing) contentKind() question.Kind {
	if h.timed {
		return question.TimedBytes
	}
	return question.Bytes
}

func (h *hearing) folder(a *access) {
	h.folderTime(a)
	switch {
	case a.Use&trace.Listed != 0:
		h.listing(a)
		return
	case h.remade[a.rel] && (h.Stands || h.Sibling != nil) && (h.Wrote(a.rel) || h.Sibling != nil && h.Sibling(a.rel)):
		return // the command makes it when it is missing, so the result serves after a clean
	case a.Use&trace.Statted != 0 && h.timed && !h.isLandmark(a):
		h.listingNow(a)
	}
	if !fspath.Within(a.Name, h.Root) && (!a.evident || a.Use&(trace.Statted|trace.Checked) != 0) {
		h.see(question.Entry, a, StateOf(a.Before))
	}
}

// listing leaves out the run's outputs, which carry what it saw of them themselves.
func (h *hearing) listing(a *access) {
	entries := make([]settle.DirEntry, len(a.Entries))
	for i, entry := range a.Entries {
		entries[i] = settle.DirEntry{Name: entry.Name, Kind: question.KindOf(entry.Kind)}
	}
	if !h.restores(a) {
		// What the run left here must stay, so it cannot also have been missing.
		for _, b := range a.cameOrWent {
			h.unsettled(b)
		}
	}
	if h.Sibling != nil && a.rel != "" {
		entries = slices.DeleteFunc(entries, func(e settle.DirEntry) bool { return h.Sibling(disk.Join(a.rel, e.Name)) })
	}
	for _, name := range h.names(a) {
		q := question.NamesIn(name, a.outputs)
		h.observe(h.Asker.NamesSeen(q, a.Before.Mode, entries))
	}
}

// listingNow stands for a folder's time, which the run saw and which moves with its entries.
func (h *hearing) listingNow(a *access) {
	for _, name := range h.names(a) {
		h.ask(question.NamesIn(name, a.outputs))
	}
	now, err := h.Asker.LookAt(question.StatEntry, a.Name)
	mayHaveMovedIt := h.touched[a.Name] || h.Sibling != nil // the run, or a sibling
	if err != nil || now.Stat.Mtime != timeOf(a.Before.ModTime) && !mayHaveMovedIt {
		h.fail(&ChangedError{a.shown()})
	}
}

// includeSubjects counts each through symlinks. If the run read one, that read is vouched for under its real name.
func (h *hearing) includeSubjects() {
	for _, subject := range h.Subjects {
		if a := h.byName[disk.Join(h.Root, subject)]; a == nil || !a.wasRead() && !a.Written() {
			h.ask(question.About(question.File, subject))
		}
	}
}

// digestFiles finds the content of the files as the run left them, which for an input is how it found them.
func (h *hearing) digestFiles() {
	paths, states := make([]string, len(h.files)), make([]question.State, len(h.files))
	errs := make([]error, len(h.files))
	for i, f := range h.files {
		paths[i] = f.shown()
	}
	h.Asker.LookAtAll(question.Bytes.Look(), paths, func(i int, now question.State, err error) { states[i], errs[i] = now, err })
	for i, f := range h.files {
		left := StateOf(f.After)
		switch now := states[i]; {
		case errs[i] != nil && f.mustBe == nil: // the command could not read it either
			h.see(question.Stamp, f.access, left)
		case question.Stamp.Answer(now) != question.Stamp.Answer(left):
			h.fail(&ChangedError{f.shown()})
		case f.mustBe != nil && *f.mustBe != now.Digest && f.Written():
			h.unsettled(f.access)
		case f.mustBe != nil && *f.mustBe != now.Digest:
			h.fail(&ChangedError{f.shown()})
		default:
			h.see(f.kind, f.access, now)
		}
	}
}

func (h *hearing) see(kind question.Kind, a *access, state question.State) {
	if state.Kind == 0 {
		kind = question.Absence
	}
	for _, name := range h.names(a) {
		h.observe(question.Observation{Question: question.About(kind, name), Answer: kind.Answer(state)})
	}
}

// ask takes an answer as it is now.
func (h *hearing) ask(q question.Question) {
	if h.asked[q] {
		return
	}
	reply := h.Asker.Afresh(q)
	h.fail(reply.Err)
	h.observe(reply.Observation(q))
}

func (h *hearing) observe(seen question.Observation) {
	if seen.Kind.Look() == question.NoLook { // only these can come twice
		h.asked[seen.Question] = true
	}
	h.Seen = append(h.Seen, seen)
}

// StateOf is what a traced call found, less the digest.
func StateOf(s trace.State) (state question.State) {
	if !s.Exists {
		return state
	}
	state = question.State{Kind: question.KindOf(s.Mode), Target: s.Target}
	state.Stat = settle.Stat{Size: s.Size, Mtime: timeOf(s.ModTime), Ctime: timeOf(s.ChangeTime), Mode: s.Mode & (fs.ModeType | disk.ModeBits)}
	state.Stat.ID.Low = s.Inode
	return state
}

func timeOf(nanoseconds int64) settle.Time { return disk.TimeOf(time.Unix(0, nanoseconds)) }
