package witness

import (
	"path"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/trace"
)

// timing is what a run may have made of times.
type timing struct {
	timed    bool // it cares about them
	compares bool // it ran a program that is known to
	// newestSource is the latest time that a stat showed of anything which the run left alone,
	// and newestOutput that of an earlier output which it only stat-ed.
	newestSource, newestOutput int64
}

func (h *hearing) judgeTimes(report *trace.Report) {
	h.compares = slices.ContainsFunc(report.Programs, func(p trace.Program) bool { return known.CopiesTimes(p.Name) })
	cares := h.compares
	var newestFolder, lastRun int64
	for i := range h.accesses {
		a := &h.accesses[i]
		switch {
		case a.Use&trace.Statted == 0 || a.Written():
		case a.wasFile():
			h.newestSource = max(h.newestSource, a.Before.ModTime)
		case h.sawTimeOf(a):
			newestFolder = max(newestFolder, a.Before.ModTime)
		}
		if a.rel != "" && h.Wrote(a.rel) {
			lastRun = max(lastRun, a.Before.ChangeTime)
		}
		judged := a.rel != "" && a.judged()
		if judged && h.Knows(a.rel) { // as by a make whose output someone has edited, or that runs under `each`
			h.timed, h.newestOutput = true, max(h.newestOutput, a.Before.ModTime)
		}
		archives := a.Written() && a.After.Exists && known.IsArchive(path.Base(a.Name))
		cares = cares || archives || a.Use&trace.TimesSet != 0 || judged && !known.InDependencies(a.rel)
	}
	if h.compares || newestFolder > lastRun { // or else the folder may owe its time to the last run
		h.newestSource = max(h.newestSource, newestFolder)
	}
	h.timed = h.timed || h.Basis != effect.Fresh || cares && !h.ByContent
	h.Strict = h.timed
}

// wentByAge reports whether a file may have been written only for being older than its source, as it no longer is.
func (h *hearing) wentByAge(a *access) bool {
	return (a.wasFile() || a.Before.Exists && a.Use&trace.TimesSet != 0) && a.Use&trace.Statted != 0 && a.After.ModTime > a.Before.ModTime &&
		a.Before.ModTime < h.newestSource && (h.timed || !a.wasRead())
}

// wentBySize reports whether the run may have shown or compared a size that the file no longer has.
func (h *hearing) wentBySize(a *access) bool {
	return h.compares && a.wasFile() && a.Use&trace.Statted != 0 && !a.wasRead() && a.After.Exists && a.After.Size != a.Before.Size
}

// folderTime notes a folder's own time, if the run may have gone by it as make does by a prerequisite's.
func (h *hearing) folderTime(a *access) {
	onlyStatted := a.Use&(trace.Searched|trace.Listed) == 0 && !h.ByContent && !known.InDependencies(a.shown())
	switch {
	case !h.timed && !onlyStatted:
	case h.sawTimeOf(a):
		h.see(question.Stamp, a, StateOf(a.Before))
	case !h.showsTime(a) || !h.movedTime(a) || h.Stands || h.Sibling != nil:
	case a.Before.ModTime <= h.newestOutput:
		h.unsettled(a) // the next run finds the folder newer than that output
	case !h.compares && a.rel != "" && a.rel != "." && !h.Knows(a.rel):
		h.unsettled(a) // someone's folder, whose time no later run finds
	}
}

// sawTimeOf reports whether a stat showed the run a folder's time, and the next may find the same.
func (h *hearing) sawTimeOf(a *access) bool {
	return h.showsTime(a) && !h.movedTime(a) && !h.remade[a.rel]
}

func (h *hearing) showsTime(a *access) bool {
	return a.Before.Mode.IsDir() && a.Use&trace.Statted != 0 && !h.isLandmark(a) && !h.mayHoldWaived(a)
}

// movedTime reports whether the run, or another file's, has moved a folder's time.
func (h *hearing) movedTime(a *access) bool {
	moved := a.After.ModTime != a.Before.ModTime
	return moved && h.touched[a.Name] || h.Sibling != nil && (moved || h.touched[a.Name] || a.rel == ".")
}

// isLandmark reports whether a folder is one that changes all the time, and that every shell and compiler stats.
func (h *hearing) isLandmark(a *access) bool {
	return a.rel != "." && (fspath.Within(a.Name, h.Root) || a.Name == h.home || a.Name == h.temp)
}

// mayHoldWaived reports whether files that do not count may come and go in a folder. In .git its locks do,
// and most tools stat it only to find the repository.
func (h *hearing) mayHoldWaived(a *access) bool {
	if path.Base(a.Name) == ".git" {
		return !h.compares || a.Use&trace.Searched != 0
	}
	folder := a.rel
	if folder == "." {
		folder = ""
	}
	return h.leadsToWaived(a.Name) || a.rel != "" && (h.ignored.Reaches(folder) || h.reserved.Reaches(folder))
}
