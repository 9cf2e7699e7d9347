package outputs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/fsclock/fsclock/settle"
)

// Capture follows a command's outputs from before it starts until they are stored.
type Capture struct {
	set    Set
	claim  claim
	before map[string]earlier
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
	return capture, err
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
