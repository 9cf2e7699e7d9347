package outputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/restore"
)

// tracedPlanner decides whether a traced record applies. It does if each path that
// the run looked at before writing is as it found it. Where outputs are declared, it
// also stands while they are as it left them, and a fresh one takes the command's own for absent.
type tracedPlanner struct {
	Plan
	// overOwn is set once an own output has been taken for absent.
	overOwn bool
	emptied glob.Set
}

func (s *Scope) planTraced(ctx context.Context, record effect.Record) (Plan, error) {
	if !s.tree.Clean && s.leftovers(ctx, &record) != record.Leftovers {
		return Plan{}, errors.New("what earlier runs left for this file is not as that run found it")
	}
	p := tracedPlanner{Plan: Plan{restore.Job{Record: &record}, s}}
	if err := p.lookAround(ctx); err != nil {
		return Plan{}, err
	}
	markSplit(&record, p.Present)
	// Most hits end here, without the ledger.
	if firstDifference(&record, p.Present) == "" && !s.tree.Clean && (p.allFound(false) || s.tree.Stands && p.stands(ctx)) {
		return p.Plan, nil
	}
	if err := checkShape(&record); err != nil {
		return Plan{}, err
	}
	for i := range record.Replaced {
		if err := p.checkFound(&record.Replaced[i]); err != nil {
			return Plan{}, err
		}
	}
	if err := p.addLeftovers(ctx); err != nil {
		return Plan{}, err
	}
	markSplit(&record, p.Present)
	for now, left := range effect.Pair(p.Present, record.After) {
		if err := p.add(now, left); err != nil {
			return Plan{}, err
		}
	}
	if written, removed := p.Steps(); written+removed > 0 && record.Basis == effect.Incremental {
		return Plan{}, errors.New("the outputs are not as that run left them, and it built on earlier ones")
	}
	slices.Reverse(p.Remove)
	return p.Plan, nil
}

// lookAround finds what is at the record's paths, and in the folders of which the run saw everything.
func (p *tracedPlanner) lookAround(ctx context.Context) error {
	var whole glob.Set
	var folders []string
	absent := ""
	for found, left := range effect.Pair(p.Record.Replaced, p.Record.After) {
		path := cmp.Or(found, left).Path
		if absent != "" && fspath.Within(absent, path) && found == nil || whole.Covers(path) {
			continue
		}
		now, err := p.scope.tree.look(ctx, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			absent = path
		case err != nil:
			return err
		case now.Kind == settle.Dir && found != nil && (found.Kind == 0 || found.Emptied || found.Moved):
			whole.Add(path)
			folders = append(folders, glob.Escape(path))
		default:
			p.Present = append(p.Present, now)
		}
		if found != nil && found.Emptied {
			p.emptied.Add(path)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	scope := p.scope.tree.Scope(Declaration{Globs: folders, Except: p.scope.Except})
	inside, _, err := scope.scan(ctx)
	if err != nil {
		return err
	}
	repositories, err := scope.repositories(inside)
	for git := range repositories {
		if p.emptied.Covers(git) {
			return fmt.Errorf("the command would remove %s, which no restore may touch", git)
		}
	}
	p.addPresent(slices.DeleteFunc(inside, func(file effect.File) bool { return p.scope.tree.Ignored(file.Path) && !p.scope.Covers(file.Path) }))
	return err
}

func (p *tracedPlanner) addPresent(files []effect.File) {
	p.Present = sortedSet(append(p.Present, files...))
}

// stands takes outputs that are as the run left them for enough, unless a clean would remove more.
func (p *tracedPlanner) stands(ctx context.Context) bool {
	if !p.allFound(true) {
		return false
	}
	isRecorded := func(text string) bool {
		left := effect.Find(p.Record.After, text)
		return left != nil && left.Kind == settle.File && glob.Escape(text) == text
	}
	if p.Record.Basis != effect.Incremental && !slices.ContainsFunc(p.scope.Globs, func(text string) bool { return !isRecorded(text) }) {
		return true // as for most files of `each`, which need no second stat
	}
	declared, _, err := p.scope.scan(ctx)
	if err != nil || p.Record.Basis == effect.Incremental {
		return err == nil && p.Record.Declared == sumOf(declared)
	}
	return !slices.ContainsFunc(declared, func(file effect.File) bool {
		return file.Kind != settle.Dir && effect.Find(p.Record.After, file.Path) == nil && p.scope.tree.title(&file) != ledger.Foreign
	})
}

func (p *tracedPlanner) allFound(onlySources bool) bool {
	return !slices.ContainsFunc(p.Record.Replaced, func(found effect.File) bool {
		return (found.Source || !onlySources) && !matches(&found, effect.Find(p.Present, found.Path))
	})
}

// matches reports whether a path is as a traced run found it.
func matches(found, now *effect.File) bool {
	switch {
	case now == nil:
		return found.Kind == 0
	case !found.Unread:
		return now.State == found.State
	}
	return now.Kind == found.Kind && (found.Perm == 0 || found.Perm == now.Perm) && (now.Kind != settle.File || min(now.Size, 1) == found.Size)
}

func (p *tracedPlanner) checkFound(found *effect.File) error {
	now := effect.Find(p.Present, found.Path)
	asClean := p.scope.tree.Clean || p.scope.tree.Stands && p.Record.Basis == effect.Fresh
	switch {
	case matches(found, now):
		return nil
	case found.Kind == 0 && asClean && p.isDisposable(now):
		p.overOwn = true
		return nil
	}
	return &MismatchError{found.Path}
}

func (p *tracedPlanner) isDisposable(now *effect.File) bool {
	title := p.scope.tree.title(now)
	return title == ledger.Own || title == ledger.Extended && p.scope.tree.Clean
}

// addLeftovers brings in the own outputs that a clean would have removed, and that the record knows nothing of.
func (p *tracedPlanner) addLeftovers(ctx context.Context) error {
	if !p.overOwn && !p.scope.tree.Clean {
		return nil
	}
	present, err := p.scope.ownOutputs(ctx)
	p.addPresent(slices.DeleteFunc(present, func(file effect.File) bool {
		return file.Kind == settle.Dir || !p.scope.tree.title(&file).IsOwn()
	}))
	return err
}

func (p *tracedPlanner) add(now, left *effect.File) error {
	path := cmp.Or(left, now).Path
	found := effect.Find(p.Record.Replaced, path)
	same := left != nil && isAs(now, p.Record.Wanted(left), left)
	if now != nil {
		if err := p.mayDisplace(now, left, found, same); err != nil {
			return err
		}
	}
	if same {
		return nil
	}
	return p.step(now, left)
}

func (p *tracedPlanner) mayDisplace(now, left, found *effect.File, same bool) error {
	title, clean := p.scope.tree.title(now), p.scope.tree.Clean
	switch {
	case !same && left != nil && !p.scope.tree.Stands && !clean && now.Kind == settle.File && hasOtherNames(p.scope.tree.RealRoot()+"/"+now.Path):
		return fmt.Errorf("%s has another hard link, which the command may write through", now.Path)
	case found != nil && !found.Unread, clean && p.isDisposable(now):
		return nil // the command, or the clean, would do the same
	case p.emptied.Covers(now.Path):
		if title != ledger.Foreign || now.Kind == settle.Dir && left != nil || same {
			return nil
		}
	case left == nil && (found == nil || found.Kind == 0):
		return fmt.Errorf("it lacks %s, which the command may leave", now.Path)
	case now.Kind == settle.Dir && (left == nil || left.Kind == settle.Dir):
		return nil // a folder goes only once it is empty
	case p.takenForAbsent(now.Path):
		if p.isDisposable(now) {
			return nil
		}
	case same:
		return nil
	case found != nil && p.Record.Strict:
		return fmt.Errorf("that run may have gone by the time of %s", now.Path)
	case title != ledger.Foreign && (left == nil || now.Kind == left.Kind && now.Perm == left.Perm):
		return nil // the command would write over it unread, and keep its permissions
	}
	return restore.InTheWay(now.Path)
}

// takenForAbsent reports whether the run found nothing at a path, or at a folder above it.
func (p *tracedPlanner) takenForAbsent(path string) bool {
	for above := range fspath.Parents(path + "/") {
		if found := effect.Find(p.Record.Replaced, above); found != nil && found.Kind == 0 {
			return true
		}
	}
	return false
}
