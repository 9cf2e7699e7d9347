package outputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/claim"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/restore"
)

// Plan is the steps that make the outputs what a record says. The zero Plan has none.
type Plan struct {
	restore.Job
	scope *Scope
}

// Plan compares the outputs with a record, and changes nothing. It fails unless
// the record applies, as the package comment puts it.
func (s *Scope) Plan(ctx context.Context, record effect.Record) (Plan, error) {
	record.SetgidHere = s.tree.isSetgid()
	plan, err := s.plan(ctx, record)
	if written, removed := plan.Steps(); record.Consumed && written+removed > 0 {
		return Plan{}, errors.New("it took the place of someone's file, which a restore that failed would lose")
	}
	if err == nil {
		err = plan.addStamps()
	}
	return plan, err
}

func (s *Scope) plan(ctx context.Context, record effect.Record) (Plan, error) {
	if record.Basis == effect.Incremental && s.tree.Clean {
		return Plan{}, fmt.Errorf("it built on %s", record.BuiltOn)
	}
	if record.Traced {
		return s.planTraced(ctx, record)
	}
	present, _, err := s.scan(ctx)
	if err != nil {
		return Plan{}, err
	}
	markSplit(&record, present)
	moved := firstDifference(&record, present)
	switch {
	case moved == "" && s.tree.Freshen:
		return Plan{restore.Job{Record: new(record), Present: present}, s}, nil
	case moved == "":
		return Plan{}, nil
	case record.Basis == effect.Incremental:
		return Plan{}, fmt.Errorf("%s is not as that run left it, and the run built on earlier outputs", moved)
	}
	return s.planOver(present, record)
}

// firstDifference returns a path that is not as the run left it, or "".
func firstDifference(record *effect.Record, present []effect.File) string {
	for now, left := range effect.Pair(present, record.After) {
		if now == nil || left == nil || !isAs(now, record.Wanted(left), left) {
			return cmp.Or(now, left).Path
		}
	}
	return ""
}

// isAs reports whether a file is in that state, and has the time of a recorded one if that counts.
func isAs(file *effect.File, state effect.State, recorded *effect.File) bool {
	return file != nil && file.State == state && !(file.Split && recorded.Link != "") && (recorded.Mtime == settle.Time{} || file.Mtime == recorded.Mtime ||
		recorded.OrLater && file.Mtime.Time().After(recorded.Mtime.Time()))
}

func (s *Scope) planOver(present []effect.File, record effect.Record) (Plan, error) {
	if err := checkShape(&record); err != nil {
		return Plan{}, err
	}
	for _, was := range record.Replaced {
		if !isAs(effect.Find(present, was.Path), was.State, &was) {
			return Plan{}, &MismatchError{was.Path}
		}
	}
	plan := Plan{restore.Job{Record: &record, Present: present}, s}
	for now, left := range effect.Pair(present, record.After) {
		if err := plan.add(now, left); err != nil {
			return Plan{}, err
		}
	}
	slices.Reverse(plan.Remove)
	return plan, nil
}

// checkShape refuses lists that no scan could have made.
func checkShape(record *effect.Record) error {
	for _, files := range [][]effect.File{record.After, record.Replaced, record.Above} {
		for i, file := range files {
			if file.Path == "" || i > 0 && files[i-1].Path >= file.Path {
				return fmt.Errorf("the result names %q out of order", file.Path)
			}
			for parent := range fspath.Parents(file.Path) {
				if i > 0 && len(files[i-1].Path) > len(parent) && fspath.Within(parent, files[i-1].Path) {
					continue
				}
				if above := effect.Find(files[:i], parent); above != nil && !mayHold(above, &file) {
					return fmt.Errorf("the result names %q below a symlink or a file", file.Path)
				}
			}
		}
	}
	return nil
}

// mayHold reports whether a file can lie below another. A traced run may have found both missing.
func mayHold(above, file *effect.File) bool {
	return above.Kind == settle.Dir || above.Kind == 0 && file.Kind == 0
}

// add plans one path, at which now is there and the run left left. Either may be nil.
func (p *Plan) add(now, left *effect.File) error {
	switch {
	case left != nil && isAs(now, p.Record.Wanted(left), left):
		if left.Found || left.Kind == settle.Dir {
			return nil
		}
		return p.mayDisplace(now, left) // a clean would leave someone else's, which the command may go by
	case left != nil && left.Found:
		return &MismatchError{left.Path}
	}
	if now != nil {
		if err := p.mayDisplace(now, left); err != nil {
			return err
		}
	}
	return p.step(now, left)
}

// step plans to put left in the place of now.
func (p *Plan) step(now, left *effect.File) error {
	if err := p.scope.check(cmp.Or(left, now).Path, p.Record); err != nil {
		return err
	}
	// No rename puts a folder in a file's place, or a file in a folder's.
	if now != nil && (left == nil || (now.Kind == settle.Dir) != (left.Kind == settle.Dir)) {
		if now.Kind != settle.Dir && !p.scope.tree.title(now).IsOwn() { // if the restore then failed, the command would run without it
			return fmt.Errorf("it would remove %s, which is not the command's own", now.Path)
		}
		p.Remove, now = append(p.Remove, *now), nil
	}
	if left == nil {
		return nil
	}
	next := restore.Step{File: *left, Old: now}
	switch next.State, next.Seen = p.Record.Wanted(left), (effect.Sighting{}); {
	case isPrivileged(left):
		return fmt.Errorf("the result would make %s setuid or setgid", left.Path)
	case left.Link != "":
		p.Links = append(p.Links, next)
		return p.checkLink(left)
	case left.Kind == settle.Dir:
		p.Folders = append(p.Folders, next)
	case left.Kind == settle.Symlink:
		p.Links = append(p.Links, next)
	case p.Files == nil:
		p.Files = append(make([]restore.Step, 0, len(p.Record.After)), next) // growing the list took most of a large plan's time
	default:
		p.Files = append(p.Files, next)
	}
	return nil
}

func (p *Plan) mayDisplace(now, left *effect.File) error {
	if effect.Find(p.Record.Replaced, now.Path) != nil {
		return nil // the command would do the same
	}
	switch title := p.scope.tree.title(now); {
	case p.scope.tree.Clean && title.IsOwn():
		return nil
	case left == nil:
		return fmt.Errorf("it lacks %s, which the command may leave", now.Path)
	case title == ledger.Foreign:
		return restore.InTheWay(now.Path)
	case title != ledger.Own:
		return fmt.Errorf("%s may hold something that the stored result lacks", now.Path)
	}
	return nil
}

// MismatchError names an output that is not as a stored run found it.
type MismatchError struct{ Path string }

func (e *MismatchError) Error() string { return e.Path + " is not as that run found it" }

// Steps counts the files that Restore would write and remove.
func (p Plan) Steps() (written, removed int) {
	return len(p.Folders) + len(p.Files) + len(p.Links), len(p.Remove)
}

// Idle reports whether Restore has nothing to do.
func (p Plan) Idle() bool {
	written, removed := p.Steps()
	return written+removed+len(p.Stamps) == 0
}

// claim declares what Restore will write.
func (p Plan) claim() claim.Claim {
	declared := claim.Declaration{Globs: p.scope.Globs, Except: p.scope.Except}
	if p.Record.Traced {
		declared = claim.Declaration{}
		var whole glob.Set // the new folders, each of which stands for all that it holds
		for _, steps := range [][]restore.Step{p.Folders, p.Files, p.Links, p.Stamps} {
			for i := range steps {
				if step := &steps[i]; (step.Kind != settle.Dir || step.Old == nil) && !whole.Covers(step.Path) {
					if declared.Globs = append(declared.Globs, settle.EscapeGlob(step.Path)); step.Kind == settle.Dir {
						whole.Add(step.Path)
					}
				}
			}
		}
	}
	return p.scope.claim(declared)
}

// addStamps plans new times for the outputs that are right already. Beside restored
// ones they would be out of order, and for a caller that goes by times, out of date.
func (p *Plan) addStamps() error {
	if written, removed := p.Steps(); p.Record == nil || written+removed == 0 && !p.scope.tree.Freshen {
		return nil
	}
	for now, left := range effect.Pair(p.Present, p.Record.After) {
		if now == nil || left == nil || left.Link != "" || left.Rank == 0 && !left.Dated || now.State != p.Record.Wanted(left) {
			continue
		}
		if err := p.scope.check(left.Path, p.Record); err != nil {
			return err
		}
		p.Stamps = append(p.Stamps, restore.Step{File: *left, Old: now})
	}
	return nil
}

// Restore carries out the plan, with up to that many goroutines. Each file arrives
// whole, by rename. After an error some may be in place, and the command must run.
func (p Plan) Restore(ctx context.Context, workers int, source restore.Source) error {
	if p.Idle() {
		return nil
	}
	tree := p.scope.tree
	root, err := tree.openRoot()
	if err != nil {
		return err
	}
	claim := p.claim()
	defer claim.Release()
	p.Source, p.TitleOver, p.For = source, p.scope.compile().titleOver, ledger.SubjectOf(p.scope.File)
	return tree.writer.Restore(ctx, root, workers, new(p.Job))
}
