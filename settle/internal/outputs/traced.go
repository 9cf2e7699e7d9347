package outputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/claim"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/question"
)

// Saw is how much a traced run learned of a path before it wrote there.
type Saw uint8

const (
	SawNothing Saw = iota
	SawKind        // what kind of thing was there, or that nothing was
	SawContent
)

// Change is a path in the root that a traced run wrote.
type Change struct {
	Path        string
	Existed     bool
	Saw         Saw
	Found, Left question.State
	// Emptied is a folder that the run would remove whatever it held. Moved is any other that it removed or renamed.
	Emptied, Moved bool
	// Shared is a new folder that is no output itself, since other runs write there too.
	Shared bool
	// KeptPerm is a file that was written over in place, and so has the permissions that it had.
	KeptPerm bool
}

func (s *Scope) beginTraced(ctx context.Context) (c *Capture, err error) {
	c = &Capture{scope: s, claim: s.claim(claim.Declaration{Traced: true})}
	if s.tree.Clean {
		var present []effect.File
		if present, err = s.ownOutputs(ctx); err == nil {
			_, err = s.clean(ctx, present)
		}
	}
	s.tree.holding.Do(func() {
		s.tree.held = map[string]ledger.Title{}
		for _, file := range s.tree.written(ctx) {
			s.tree.held[file.Path] = s.tree.title(&file)
		}
	})
	return c, err
}

// written returns what is now at the paths that the command has written.
func (t *Tree) written(ctx context.Context) (present []effect.File) {
	for _, path := range t.ledger.Paths() {
		if file, err := t.look(ctx, path); err == nil {
			present = append(present, file)
		}
	}
	return present
}

// ownOutputs returns what a clean would consider: the declared outputs, or else all that the command has written.
func (s *Scope) ownOutputs(ctx context.Context) ([]effect.File, error) {
	if !s.tree.Stands {
		return s.tree.written(ctx), nil
	}
	present, _, err := s.scan(ctx)
	return present, err
}

// Wrote reports whether a path was as the command had left it, when this process first ran it.
func (t *Tree) Wrote(path string) bool { return t.held[path] != ledger.Foreign }

// Written yields the paths that the command wrote for this file in earlier processes, whoever changed them since.
func (s *Scope) Written() iter.Seq[string] { return s.tree.ledger.WrittenFor(ledger.SubjectOf(s.File)) }

// leftovers is for Record.Leftovers. A listing in `each` hides all that the command has written, so
// nothing else would show that the run found, or did not find, what it had made for an earlier content.
func (s *Scope) leftovers(ctx context.Context, record *effect.Record) string {
	if s.File == "" {
		return ""
	}
	var files []effect.File
	for path := range s.Written() {
		if effect.Find(record.After, path) == nil && effect.Find(record.Replaced, path) == nil {
			if file, err := s.tree.look(ctx, path); err == nil && file.Kind != settle.Dir {
				files = append(files, file)
			}
		}
	}
	if files == nil {
		return ""
	}
	return sumOf(files)
}

// HasWritten reports whether the command wrote anything in an earlier process.
func (t *Tree) HasWritten() bool { return !t.ledger.WasEmpty() }

// Owns reports whether, when this process first ran the command, a clean would have removed a path.
func (t *Tree) Owns(path string) bool { return t.held[path].IsOwn() }

// Knows reports whether the command has written a path at any time.
func (t *Tree) Knows(path string) bool { return t.ledger.Has(path) }

// Made reports whether the command created what it last left at a path, rather than changed someone's file.
func (t *Tree) Made(path string) bool { return t.ledger.LastTitle(path).IsOwn() }

// Journal returns the file to which the tracer must add each path before it is written, or "".
func (c *Capture) Journal() string { return c.claim.Journal() }

// Siblings returns the paths that this process's other runs wrote while this one ran.
func (c *Capture) Siblings() map[string]bool {
	paths := map[string]bool{}
	for _, rival := range c.claim.Others() {
		if rival.Sibling {
			maps.Copy(paths, c.scope.tree.writtenBy(rival))
		}
	}
	return paths
}

// writtenBy returns the paths in the root that a traced rival has set out to write.
func (t *Tree) writtenBy(rival claim.Rival) map[string]bool {
	paths := map[string]bool{}
	for _, path := range rival.Written {
		if rel, inside := fspath.Below(t.RealRoot(), path); inside {
			paths[rel] = true
		}
	}
	return paths
}

// CollectTraced is Collect for the changes that a trace lists, sorted by path. It completes a record that
// says what the run built on, went by and consumed. Overwritten has the earlier contents of others' files.
func (c *Capture) CollectTraced(ctx context.Context, changes []Change, record effect.Record, overwritten map[settle.Digest]bool) (effect.Record, error) {
	record.Traced, record.Umask = true, effect.Umask()
	c.deeds = map[string]ledger.Deed{}
	var written []string
	var failure error
	emptied := glob.Set{}
	for _, change := range changes {
		left, err := c.left(ctx, change)
		if err != nil {
			failure = err
			continue
		}
		c.deeds[change.Path] = ledger.Deed{State: left.State, Title: c.titleAfter(change, left)}
		if change.Existed {
			c.before = append(c.before, effect.File{Path: change.Path})
		}
		if change.Shared {
			continue
		}
		inherits := change.KeptPerm && left.Perm != 0o666&^effect.Umask() && left.Kind != 0
		foreign := change.Existed && !c.scope.tree.Wrote(change.Path)
		if change.Saw == SawContent || inherits || change.Saw == SawKind && (foreign || !emptied.Covers(change.Path)) {
			found := fileOf(change)
			if inherits {
				found.Perm = left.Perm
			}
			found.Source = change.Saw == SawContent && (foreign || c.scope.inPlace(change.Path)) || foreign && !c.scope.Covers(change.Path)
			left.Found = change.Saw == SawContent && found.State == left.State
			record.Replaced = append(record.Replaced, found)
		}
		if change.Emptied {
			emptied.Add(change.Path)
		}
		if left.Kind != 0 {
			record.After = append(record.After, left)
		}
		if left.Kind != settle.Dir {
			written = append(written, change.Path)
		}
	}
	c.consume(&record, overwritten)
	declared, unmatched, err := c.scope.scan(ctx)
	if err := errors.Join(failure, err, c.CheckAlone(written)); err != nil {
		return effect.Record{}, err
	}
	if c.Unmatched = unmatched; record.Basis == effect.Incremental {
		record.Declared = sumOf(declared)
	}
	record.Leftovers = c.scope.leftovers(ctx, &record)
	var stamped []*effect.File
	for _, change := range changes {
		if left := effect.Find(record.After, change.Path); left != nil && (left.Kind != settle.Dir || left.Seen.Mtime != change.Found.Stat.Mtime) {
			stamped = append(stamped, left)
		}
	}
	err = c.complete(&record, stamped, func(path string) bool { return effect.Find(record.After, path) != nil })
	return record, err
}

// left returns what the run left at a path. Its Kind is zero if that was nothing.
func (c *Capture) left(ctx context.Context, change Change) (effect.File, error) {
	now, err := c.scope.tree.look(ctx, change.Path)
	if errors.Is(err, fs.ErrNotExist) {
		now, err = effect.File{}, nil
	}
	switch want := change.Left; {
	case err != nil:
		return effect.File{}, err
	case now.Kind == settle.Special:
		return effect.File{}, fmt.Errorf("output %s is not a file, a folder or a symlink", change.Path)
	case now.Kind != want.Kind || now.Kind == settle.File && (now.Size != want.Stat.Size || now.Mtime != want.Stat.Mtime):
		return effect.File{}, fmt.Errorf("output %s changed after the command ended", change.Path)
	}
	now.Mtime = settle.Time{}
	return now, nil
}

func fileOf(change Change) effect.File {
	found := effect.File{Path: change.Path, State: effect.State{Kind: change.Found.Kind}, Unread: change.Saw != SawContent, Emptied: change.Emptied}
	switch {
	case found.Kind == settle.Dir && !change.Emptied:
		found.Perm, found.Moved = change.Found.Stat.Mode&disk.ModeBits, change.Moved
	case found.Unread:
		found.Size = min(change.Found.Stat.Size, 1)
	case found.Kind == settle.Symlink:
		found.State = effect.LinkTo(change.Found.Target)
	default:
		found.Perm, found.Digest = change.Found.Stat.Mode&disk.ModeBits, change.Found.Digest
	}
	return found
}

func (c *Capture) titleAfter(change Change, left effect.File) ledger.Title {
	read := change.Saw == SawContent
	switch was := c.scope.tree.held[change.Path]; {
	case left.Kind == 0:
		return ledger.Foreign
	case change.Existed && was == ledger.Foreign && (read || left.Kind == settle.Dir):
		return ledger.Foreign // as a formatter leaves a source
	case change.Existed && !was.IsOwn():
		return ledger.Derived
	case read:
		return ledger.Extended
	}
	return ledger.Own
}

// sumOf stands for what is at some paths, whatever its times.
func sumOf(files []effect.File) string {
	hash := sha256.New()
	var line []byte
	for _, file := range files {
		line = ledger.AppendState(append(append(line[:0], file.Path...), 0), file.State)
		hash.Write(line)
	}
	return string(hash.Sum(nil))
}
