package outputs

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// Plan is the steps that make the outputs what a result says. The zero Plan has none.
type Plan struct {
	set     Set
	shared  bool
	correct []File
	remove  []File // children first
	folders []replacement
	write   []replacement
	link    []replacement // last, so that a failed restore leaves none to write through
}

// replacement puts a file where old is, or where nothing is if old is nil.
type replacement struct {
	File
	old *Content
}

// Plan compares the outputs with wanted, and changes nothing. It fails if
// restoring them could destroy work, or would write anywhere else.
func (s Set) Plan(ctx context.Context, wanted []File) (Plan, error) {
	present, _, err := s.scan(ctx)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{set: s, shared: isShared(wanted)}
	if slices.EqualFunc(present, wanted, func(a, b File) bool { return a.Path == b.Path && a.Content == b.Content }) {
		plan.correct = wanted
		return plan, nil
	}
	if err := checkShape(wanted); err != nil {
		return Plan{}, err
	}
	unwanted := byPath(present)
	for _, file := range wanted {
		now, exists := unwanted[file.Path]
		delete(unwanted, file.Path)
		if err := plan.want(file, now, exists); err != nil {
			return Plan{}, err
		}
	}
	for _, file := range present {
		if _, leftover := unwanted[file.Path]; leftover {
			if err := plan.drop(file); err != nil {
				return Plan{}, err
			}
		}
	}
	slices.SortFunc(plan.remove, func(a, b File) int { return len(b.Path) - len(a.Path) })
	return plan, nil
}

// checkShape refuses a list that no scan could have made.
func checkShape(files []File) error {
	leaves := map[string]bool{}
	for i, file := range files {
		if i > 0 && files[i-1].Path >= file.Path {
			return fmt.Errorf("the result names %q out of order", file.Path)
		}
		for parent := range parents(file.Path) {
			if leaves[parent] {
				return fmt.Errorf("the result names %q below a symlink or a file", file.Path)
			}
		}
		leaves[file.Path] = file.Kind != settle.Dir
	}
	return nil
}

func (p *Plan) want(file, now File, exists bool) error {
	if exists && now.Content == file.Content {
		p.correct = append(p.correct, file)
		return nil
	}
	if err := p.set.check(file.Path); err != nil {
		return err
	}
	if file.Kept && file.Kind != settle.Dir {
		return fmt.Errorf("%s, which the command left alone, has changed", file.Path)
	}
	step := replacement{File: file}
	switch {
	case !exists && file.Origin != settle.Digest{}:
		return fmt.Errorf("%s is gone, and the command may have made it from what was there", file.Path)
	case !exists:
	case now.Kind == settle.Dir || file.Kind == settle.Dir: // no rename does this
		if err := p.drop(now); err != nil {
			return err
		}
	default:
		held, ours := p.set.tree.ledger.lookup(now.Path, now.Content)
		editedByAnother := held.origin != settle.Digest{} && held.owner != p.set.owner
		if !ours || held.origin != file.Origin || editedByAnother {
			return inTheWay(now.Path, ours)
		}
		step.old = &now.Content
	}
	switch file.Kind {
	case settle.Dir:
		p.folders = append(p.folders, step)
	case settle.Symlink:
		p.link = append(p.link, step)
	default:
		p.write = append(p.write, step)
	}
	return nil
}

func (p *Plan) drop(file File) error {
	held, ours := p.set.tree.ledger.lookup(file.Path, file.Content)
	if !ours || held.origin != (settle.Digest{}) {
		return inTheWay(file.Path, ours)
	}
	if held.shared && held.owner != p.set.owner {
		return fmt.Errorf("%s is the output of another command", file.Path)
	}
	p.remove = append(p.remove, file)
	return p.set.check(file.Path)
}

func inTheWay(path string, ours bool) error {
	if ours {
		return fmt.Errorf("%s may hold an edit that the stored result lacks", path)
	}
	return fmt.Errorf("%s is not as settle left it", path)
}

// Steps counts the files that Restore would write and remove.
func (p *Plan) Steps() (written, removed int) {
	return len(p.folders) + len(p.write) + len(p.link), len(p.remove)
}

// parents yields the folders above path, outermost first.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}
