package outputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// Capture follows a command's outputs from before it starts until they are stored.
type Capture struct {
	set    Set
	claim  claim
	before map[string]earlier
	// repositories are the .git entries among the outputs, which no scan lists.
	repositories map[string]fs.FileInfo
	// Unmatched holds, after Collect, the globs that select nothing.
	Unmatched []string
}

// earlier is an output as the command found it.
type earlier struct {
	Content
	info fs.FileInfo
}

// Begin must come before the command starts, and be followed by End.
func (s Set) Begin(ctx context.Context) (*Capture, error) {
	capture := &Capture{set: s, before: map[string]earlier{}}
	if len(s.globs) == 0 {
		return capture, nil
	}
	capture.claim = s.claim()
	files, _, err := s.scan(ctx)
	for _, file := range files {
		capture.before[file.Path] = earlier{file.Content, s.tree.lstat(file.Path)}
	}
	capture.repositories = s.repositories(files)
	return capture, err
}

// repositories looks in the folders that hold these files, and in those that the globs spell.
func (s Set) repositories(files []File) map[string]fs.FileInfo {
	found, visited := map[string]fs.FileInfo{}, map[string]bool{}
	lookAbove := func(path string) {
		for folder := range parents(path) {
			if git := folder + "/.git"; !visited[folder] && s.Matches(git) {
				if info := s.tree.lstat(git); info != nil {
					found[git] = info
				}
			}
			visited[folder] = true
		}
	}
	for _, glob := range s.globs {
		lookAbove(glob + "/")
	}
	for _, file := range files {
		lookAbove(file.Path)
	}
	return found
}

// lstat returns nil on any failure.
func (t *Tree) lstat(path string) fs.FileInfo {
	info, err := os.Lstat(t.hostPath(path))
	if err != nil {
		return nil
	}
	os.SameFile(info, info) // Windows reads the file's ID on first use
	return info
}

// Collect lists the outputs after the command has ended.
func (c *Capture) Collect(ctx context.Context) ([]File, error) {
	files, unmatched, err := c.set.scan(ctx)
	if err != nil {
		return nil, err
	}
	c.Unmatched = unmatched
	for i := range files {
		if err := c.describe(&files[i]); err != nil {
			return nil, err
		}
	}
	c.markConsumed(files)
	for path, info := range c.set.repositories(files) {
		if was := (earlier{info: c.repositories[path]}); was.info == nil || was.rewritten(info) {
			return nil, fmt.Errorf("the command wrote %s, which no restore may touch", path)
		}
	}
	if !c.claim.alone() {
		return nil, errors.New("another settle process was writing the same outputs")
	}
	return files, nil
}

func (c *Capture) describe(file *File) error {
	ledger := c.set.tree.ledger
	info := c.set.tree.lstat(file.Path)
	switch {
	case info == nil:
		return fmt.Errorf("output %s vanished after the command ended", file.Path)
	case file.Kind == settle.Special:
		return fmt.Errorf("output %s is not a file, a folder or a symlink", file.Path)
	}
	file.Perm = info.Mode().Perm()
	before, existed := c.before[file.Path]
	if !existed {
		return nil
	}
	held, ours := ledger.lookup(file.Path, before.Content)
	switch {
	case before.Content == file.Content && !before.rewritten(info) && !(ours && held.owner == c.set.owner):
		file.Kept = true
	case ours:
		file.Origin = held.origin
	default:
		file.Origin = before.Digest
		// If the command has put back what settle had left, nothing of the edit remains.
		if held, same := ledger.lookup(file.Path, file.Content); same {
			file.Origin = held.origin
		}
	}
	if file.Kept && file.Kind == settle.Symlink && c.set.names(file.Path) {
		return fmt.Errorf("output %s is a symlink that the command may have written through; name its target instead", file.Path)
	}
	return nil
}

// markConsumed gives an origin to all that the command wrote, if it removed or
// changed someone's file. What it wrote may now be the only copy of that work.
func (c *Capture) markConsumed(files []File) {
	after := byPath(files)
	var consumed []byte
	for _, path := range slices.Sorted(maps.Keys(c.before)) {
		before := c.before[path]
		held, ours := c.set.tree.ledger.lookup(path, before.Content)
		now, remains := after[path]
		removed := !remains && (!ours || held.origin != settle.Digest{})
		overwritten := remains && !ours && now.Content != before.Content && now.Origin == before.Digest
		if before.Kind != settle.Dir && (removed || overwritten) {
			consumed = append(consumed, before.Digest[:]...)
		}
	}
	if consumed == nil {
		return
	}
	origin := settle.SHA256.Sum(consumed)
	for i, file := range files {
		before, existed := c.before[file.Path]
		if file.Kind != settle.Dir && before.Content != file.Content && (!existed || file.Origin != before.Digest) {
			files[i].Origin = origin
		}
	}
}

// rewritten may miss a write of the same bytes within one tick. The file then
// passes for someone else's, which is the safe side.
func (e earlier) rewritten(now fs.FileInfo) bool {
	if e.info == nil || e.Kind == settle.Dir {
		return false
	}
	return !os.SameFile(e.info, now) || !e.info.ModTime().Equal(now.ModTime())
}

// names reports whether a glob selects path itself, rather than a folder above it.
func (s Set) names(path string) bool {
	above := slices.Collect(parents(path))
	return len(above) == 0 || !s.Matches(above[len(above)-1])
}

// Keep enters the collected files in the ledger. Call it only once the result is
// stored, so that whatever a later restore replaces has a copy.
func (c *Capture) Keep(files []File) {
	for _, file := range files {
		delete(c.before, file.Path)
	}
	for removed := range c.before {
		c.set.tree.ledger.forget(removed)
	}
	shared := isShared(files)
	for _, file := range files {
		c.set.hold(file, shared)
	}
}

// End lets other processes store these outputs again.
func (c *Capture) End() { c.claim.release() }

func (s Set) hold(file File, shared bool) {
	if !file.Kept {
		s.tree.ledger.set(file.Path, holding{file.Content, file.Origin, s.owner, shared})
	}
}

func isShared(files []File) bool {
	return slices.ContainsFunc(files, func(file File) bool { return file.Kept && file.Kind != settle.Dir })
}
