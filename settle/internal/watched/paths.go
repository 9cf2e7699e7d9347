package watched

import (
	"path/filepath"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/witness"
	"github.com/fsclock/fsclock/settle/trace"
)

const readOrRun = trace.Read | trace.Executed

// addExecutable adds the program, and every place where another of its name might be found.
func (in *Inputs) addExecutable() {
	if in.Name == filepath.Base(in.Name) {
		for _, folder := range filepath.SplitList(in.SearchPath) {
			in.addThroughLinks(filepath.Join(folder, in.Name), question.Entry)
		}
	}
	in.addThroughLinks(in.Executable, question.Bytes)
}

// addThroughLinks adds a path as it is now, and what it leads to.
func (in *Inputs) addThroughLinks(path string, kind question.Kind) {
	folder, name := filepath.Split(disk.Join(in.Root, filepath.ToSlash(path)))
	entry := filepath.Join(fspath.Real(folder), name)
	in.paths.Add(filepath.ToSlash(entry), kind, nil)
	if kind == question.Bytes {
		in.paths.Add(filepath.ToSlash(fspath.Real(entry)), kind, nil)
	}
}

// takeNews marks at once what the command is writing. The rest needs a look, so it waits for addNews.
func (in *Inputs) takeNews() {
	if in.feed == nil {
		return
	}
	const replaced = trace.Created | trace.Removed | trace.Renamed | trace.Overwritten
	for _, p := range in.feed.Take() {
		if !p.Written() || p.Before.Mode.IsDir() && (p.Use&replaced == 0 || in.cannotGo(p)) {
			in.news = append(in.news, p)
			continue
		}
		in.paths.Own(p.Name, p.Use&readOrRun != 0 && p.Before.Mode.IsRegular() && in.maybeSource(p.Name))
	}
}

// cannotGo reports whether the command has tried to remove a folder that still holds something.
func (in *Inputs) cannotGo(folder trace.Path) bool {
	return folder.Use&(trace.Created|trace.Renamed) == 0 &&
		slices.ContainsFunc(folder.Entries, func(e trace.Entry) bool { return !in.paths.Owns(disk.Join(folder.Name, e.Name)) })
}

// maybeSource reports whether a file that the command rewrites, as a formatter does, may be one that people edit.
func (in *Inputs) maybeSource(path string) bool {
	return !witness.InRepository(fspath.Relative(in.Root, path)) && !in.waives(path)
}

// reclaim has those of the command's own paths count that the next run would go by, as the report shows.
// What it wrote counts as it left it, so none of this can set it off.
func (in *Inputs) reclaim() {
	for _, p := range in.traced {
		if !p.Written() && in.paths.Owns(p.Name) {
			in.news = append(in.news, p)
		}
	}
	for _, p := range in.news {
		in.paths.Disown(p.Name)
	}
	in.addNews()
	for _, p := range in.traced {
		switch isNew := !p.Before.Exists; {
		case !p.Written() || !p.After.Exists || !in.paths.Owns(p.Name) || !in.maybeSource(p.Name):
		case p.After.Mode.IsDir() && isNew: // the trace does not say what was looked for in it
			in.paths.Share(p.Name)
			in.paths.AddListing(in.ctx, p.Name, map[string]settle.Kind{})
		case isNew && p.Use&trace.Revisited != 0, p.Use&trace.BuiltOn != 0 && p.Use&readOrRun != 0:
			in.paths.Own(p.Name, true)
		}
	}
	in.paths.Ended()
}

func (in *Inputs) addNews() {
	for _, p := range in.news {
		if in.paths.Owns(p.Name) || in.Places.Waives(p.Name) {
			continue
		}
		seen, kind := witness.StateOf(p.Before), question.Entry
		if seen.Kind == settle.File && p.Use&readOrRun != 0 {
			kind = question.Bytes
		} else if seen.Kind == settle.File && p.Use&trace.Statted != 0 {
			kind = question.Stamp
		}
		if in.paths.Add(p.Name, kind, &seen); p.Use&trace.Listed != 0 {
			kinds := make(map[string]settle.Kind, len(p.Entries))
			for _, entry := range p.Entries {
				kinds[entry.Name] = question.KindOf(entry.Kind)
			}
			in.paths.AddListing(in.ctx, p.Name, kinds)
		}
	}
	in.news = nil
}

// addResult adds what the result depends on, unless the feed has told all that. It
// reports whether the command may have read files that no one saw.
func (in *Inputs) addResult() (blind bool) {
	if !in.began.IsZero() && in.feed != nil {
		return !in.whole
	}
	for _, file := range in.Record.After {
		in.paths.Own(disk.Join(in.Root, file.Path), false)
	}
	for _, file := range in.Record.Replaced {
		in.paths.Own(disk.Join(in.Root, file.Path), file.Source)
	}
	// As in reclaim, a path counts if the run found nothing there, and so does what others put in its folders.
	for _, file := range in.Record.After {
		path, found := disk.Join(in.Root, file.Path), effect.Find(in.Record.Replaced, file.Path)
		switch {
		case !in.Record.Traced:
		case file.Kind == settle.Dir && (found == nil || found.Kind == 0):
			in.paths.Share(path)
			in.paths.AddListing(in.ctx, path, nil)
		case found != nil && found.Kind == 0:
			in.paths.Own(path, true)
		case file.Kind == settle.Dir && !found.Emptied && !found.Moved:
			in.paths.Share(path)
		}
	}
	in.paths.Ended()

	seen := slices.DeleteFunc(slices.Clone(in.Seen), func(o question.Observation) bool { return !in.addQuestion(o.Question) })
	// The paths were taken as they are now, which may already differ from what the result holds for.
	for _, difference := range in.asker.Replay(seen) {
		if difference.Now.Err == nil {
			for _, change := range difference.Changes() {
				in.paths.Missed(change.Op, in.absolute(change.Path))
			}
		}
	}
	return in.feed == nil || len(seen) == 0
}

// hidesReads reports whether another process may have read files for the command.
func (in *Inputs) hidesReads(gap trace.Gap) bool {
	switch gap.Kind {
	case trace.GapSpecial, trace.GapTerminal, trace.GapSignals, trace.GapProcess, trace.GapLock:
		return false
	}
	return gap.Kind != trace.GapSocket || !in.Places.Waives(gap.Subject)
}

// addQuestion reports whether the question is about paths. The trees cover those about selections.
func (in *Inputs) addQuestion(q question.Question) bool {
	switch q.Kind {
	case question.File, question.Content:
		in.addThroughLinks(q.Name, question.Bytes)
	case question.Bytes, question.TimedBytes:
		in.paths.Add(in.absolute(q.Topic()), question.Bytes, nil)
	case question.Stamp:
		in.paths.Add(in.absolute(q.Topic()), question.Stamp, nil)
	case question.Entry, question.Absence:
		in.paths.Add(in.absolute(q.Topic()), question.Entry, nil)
	case question.Names:
		in.paths.AddListing(in.ctx, in.absolute(q.Topic()), nil)
	case question.Program:
		for _, folder := range in.Places.Searched() {
			in.paths.Add(disk.Join(folder, q.Name), question.Entry, nil)
		}
	case question.Above:
		for folder := in.Root; folder != "/"; {
			folder = fspath.Dir(folder)
			in.paths.Add(disk.Join(folder, q.Name), question.Entry, nil)
		}
	default:
		return false
	}
	return true
}

// absolute takes a path from the root, which has no symlink for ".." to cross, or a topic in the home folder.
func (in *Inputs) absolute(path string) string {
	if rest, inHome := fspath.Below("~", path); inHome && in.Places != nil && in.Places.Pure {
		return disk.Join(in.Places.Home(), rest)
	}
	if !disk.IsAbs(path) {
		path = filepath.ToSlash(filepath.Join(in.Root, path))
	}
	return path
}
