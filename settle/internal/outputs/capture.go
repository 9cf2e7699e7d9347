package outputs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/claim"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/ledger"
)

// Capture follows a command's outputs from before it starts until they are stored.
type Capture struct {
	scope  *Scope
	claim  claim.Claim
	began  time.Time
	before []effect.File
	// repositories are the .git entries among the outputs, which no scan lists.
	repositories map[string]disk.Stat
	deeds        map[string]ledger.Deed // for the ledger, once the run has ended

	// Unmatched holds, after Collect, the globs that select nothing.
	Unmatched []string
}

// Begin must come before the command starts, and be followed by End.
func (s *Scope) Begin(ctx context.Context, traced bool) (c *Capture, err error) {
	// The run's span should be as short as can be known, so it begins after any scan.
	defer func() { c.began = s.tree.fsys.Clock().Now }()
	if traced {
		return s.beginTraced(ctx)
	}
	c = &Capture{scope: s}
	if len(s.Globs) == 0 {
		return c, nil
	}
	c.claim = s.claim(claim.Declaration{Globs: s.Globs, Except: s.Except})
	if c.before, _, err = s.scan(ctx); err == nil && s.tree.Clean {
		c.before, err = s.clean(ctx, c.before)
	}
	if err == nil {
		c.repositories, err = s.repositories(c.before)
	}
	return c, err
}

// Claim names this run to the settle processes that its command starts: see Options.Callers.
func (c *Capture) Claim() string { return c.claim.Name }

// repositories looks in the folders that hold these files, and in those that the globs spell.
func (s *Scope) repositories(files []effect.File) (map[string]disk.Stat, error) {
	root, err := s.tree.openRoot()
	if err != nil {
		return nil, err
	}
	found, visited := map[string]disk.Stat{}, map[string]bool{}
	lookAbove := func(path string) {
		for folder := range fspath.Parents(path) {
			if git := folder + "/.git"; !visited[folder] && s.Covers(git) {
				if stat, err := root.Lstat(git); err == nil {
					found[git] = disk.Stat{Mtime: stat.Mtime, Inode: stat.Inode, InodeHi: stat.InodeHi}
				}
			}
			visited[folder] = true
		}
	}
	for _, text := range s.Globs {
		lookAbove(text + "/")
	}
	for _, file := range files {
		if lookAbove(file.Path); file.Kind == settle.Dir { // it may hold nothing else
			lookAbove(file.Path + "/")
		}
	}
	return found, nil
}

// Collect says what the run did, after the command has ended. The depfile, if
// any, is an output that the command writes and does not build on.
func (c *Capture) Collect(ctx context.Context, depfile string) (effect.Record, error) {
	if len(c.scope.Globs) == 0 {
		return effect.Record{}, nil
	}
	after, unmatched, err := c.scope.scan(ctx)
	if err != nil {
		return effect.Record{}, err
	}
	c.Unmatched = unmatched
	record := effect.Record{After: after, Umask: effect.Umask()}
	var written []string
	var stamped []*effect.File
	for was, now := range effect.Pair(c.before, after) {
		if was != nil && now != nil && was.State == now.State {
			// A write of the same bytes within one tick passes for none, which is the safe side.
			now.Found, now.Kept = true, was.Seen.ID == now.Seen.ID && was.Mtime == now.Mtime
		} else if was != nil {
			record.Replaced = append(record.Replaced, *was)
		}
		if was != nil && was.Kind != settle.Dir && was.Path != depfile {
			if basis := c.basis(was, now); basis > record.Basis {
				record.Basis, record.BuiltOn = basis, was.Path
			}
		}
		if now != nil && (!now.Kept || now.Seen.Mtime != was.Seen.Mtime) {
			stamped = append(stamped, now)
		}
		if file := cmp.Or(now, was); file.Kind != settle.Dir && !file.Kept {
			written = append(written, file.Path)
		}
	}
	if err := c.CheckAlone(written); err != nil {
		return effect.Record{}, err
	}
	c.forgetOwnFolders(after, written)
	c.noteDeeds(&record)
	if err := c.checkRestorable(after); err != nil {
		return effect.Record{}, err
	}
	dropNeedless(&record)
	for i := range after {
		file := &after[i]
		file.OrLater = len(written) > 0 && file.Kept && file.Mtime != settle.Time{} && c.scope.tree.title(file) == ledger.Foreign
	}
	err = c.complete(&record, stamped, c.scope.Covers)
	return record, err
}

// complete adds what a restore needs to be exact. The run gave the stamped files their times.
func (c *Capture) complete(record *effect.Record, stamped []*effect.File, isOutput func(path string) bool) (err error) {
	for _, file := range stamped {
		if isPrivileged(file) && record.Basis != effect.Incremental {
			return fmt.Errorf("output %s is setuid or setgid, and a restore cannot give it its owner", file.Path)
		}
	}
	c.date(stamped)
	noteLinks(record.After)
	record.Setgid = c.scope.tree.isSetgid()
	record.Above, err = c.scope.above(record.After, isOutput)
	return err
}

func isPrivileged(file *effect.File) bool {
	return file.Kind == settle.File && file.Perm&(fs.ModeSetuid|fs.ModeSetgid) != 0
}

// forgetOwnFolders counts as new each folder that the command made earlier and wrote
// into again. So a run after `rm out/*` serves after `rm -r out` too.
func (c *Capture) forgetOwnFolders(after []effect.File, written []string) {
	previous := ""
	for _, path := range written {
		for parent := range fspath.Parents(path) {
			if fspath.Within(parent, previous) {
				continue
			}
			if folder := effect.Find(after, parent); folder != nil && folder.Found && c.scope.tree.title(folder) == ledger.Own {
				folder.Found, folder.Kept = false, false
			}
		}
		previous = path
	}
}

// basis is what the run may have taken from a file that it began with.
func (c *Capture) basis(was, now *effect.File) effect.Basis {
	switch {
	case c.scope.tree.title(was) != ledger.Foreign:
		return effect.Incremental
	case now != nil && (now.Kept || !now.Found) && !c.scope.inPlace(was.Path) && !known.IsPlaceholder(path.Base(was.Path)):
		return effect.Beside
	}
	return effect.Fresh
}

// dropNeedless leaves only the times and the earlier files that a Plan compares.
func dropNeedless(record *effect.Record) {
	if record.Basis == effect.Incremental {
		record.Replaced = nil
		return
	}
	for i := range record.After {
		if record.Basis == effect.Fresh || !record.After[i].Kept {
			record.After[i].Mtime = settle.Time{}
		}
	}
	for i := range record.Replaced {
		if record.Basis == effect.Fresh {
			record.Replaced[i].Mtime = settle.Time{}
		}
	}
}

// CheckAlone fails if another run may have written one of these paths meanwhile.
func (c *Capture) CheckAlone(written []string) error {
	if len(written) == 0 {
		return nil
	}
	for _, rival := range c.claim.Others() {
		declared, traced := c.scope.tree.Scope(Declaration{Globs: rival.Globs, Except: rival.Except}), c.scope.tree.writtenBy(rival)
		i := slices.IndexFunc(written, func(path string) bool { return traced[path] || declared.Covers(path) })
		switch {
		case i >= 0 && rival.Sibling:
			return fmt.Errorf("another file's command was writing %s too", written[i])
		case i >= 0:
			return fmt.Errorf("another settle process may have been writing %s", written[i])
		}
	}
	return nil
}

func (c *Capture) checkRestorable(after []effect.File) error {
	for _, file := range after {
		switch above, _ := disk.Split(file.Path); {
		case file.Kind == settle.Special:
			return fmt.Errorf("output %s is not a file, a folder or a symlink", file.Path)
		case file.Kind == settle.Symlink && file.Kept && (above == "." || !c.scope.Covers(above)) && c.scope.tree.title(&file) == ledger.Foreign:
			return fmt.Errorf("output %s is a symlink that the command may have written through; name its target instead", file.Path)
		}
	}
	repositories, err := c.scope.repositories(after)
	for path, stat := range repositories {
		if was, existed := c.repositories[path]; !existed || was != stat {
			return fmt.Errorf("the command wrote %s, which no restore may touch", path)
		}
	}
	return err
}

func (s *Scope) above(files []effect.File, isOutput func(path string) bool) (folders []effect.File, err error) {
	root, err := s.tree.openRoot()
	previous, usual := "", fs.ModePerm&^effect.Umask()
	if s.tree.isSetgid() {
		usual |= fs.ModeSetgid
	}
	for _, file := range files {
		for parent := range fspath.Parents(file.Path) {
			if err != nil || fspath.Within(parent, previous) || isOutput(parent) {
				continue
			}
			var stat disk.Stat
			if stat, err = root.Lstat(parent); stat.Mode.IsDir() && stat.Mode&disk.ModeBits != usual {
				folders = append(folders, effect.File{Path: parent, State: effect.State{Kind: settle.Dir, Perm: stat.Mode & disk.ModeBits}})
			}
		}
		previous = file.Path
	}
	slices.SortFunc(folders, effect.ByPath)
	return folders, err
}

// noteDeeds works out the command's title to each path that the run changed.
func (c *Capture) noteDeeds(record *effect.Record) {
	tree, deeds := c.scope.tree, map[string]ledger.Deed{}
	overwritten := map[settle.Digest]bool{}
	for _, was := range record.Replaced {
		if was.Kind != settle.Dir && !tree.title(&was).IsOwn() {
			record.Consumed = record.Consumed || effect.Find(record.After, was.Path) == nil
			overwritten[was.Digest] = true
		}
	}
	for was, now := range effect.Pair(c.before, record.After) {
		switch {
		case now == nil:
			deeds[was.Path] = ledger.Deed{}
		case was == nil:
			deeds[now.Path] = ledger.Deed{State: now.State, Title: ledger.Own}
		case !now.Kept:
			title := c.scope.titleOver(was)
			if title == ledger.Own && c.scope.tree.startsWith(now, was) {
				title = ledger.Extended
			}
			deeds[now.Path] = ledger.Deed{State: now.State, Title: title}
		}
	}
	c.deeds = deeds
	c.consume(record, overwritten)
}

// consume keeps the outputs from being the command's own if they may hold the only copy of
// someone's file: one that the run removed, or one whose earlier content is now in a backup.
// A backup may be packed, so once a source has been read and changed, any new file may be one.
func (c *Capture) consume(record *effect.Record, overwritten map[settle.Digest]bool) {
	for _, was := range record.Replaced {
		if now := effect.Find(record.After, was.Path); now != nil && now.Digest == was.Digest {
			delete(overwritten, was.Digest) // it is still there
		}
	}
	isBackup := func(file effect.File) bool { return !file.Found && file.Size > 0 && overwritten[file.Digest] }
	record.Consumed = record.Consumed || slices.ContainsFunc(record.After, isBackup)
	changedSource := slices.ContainsFunc(record.Replaced, func(was effect.File) bool {
		return overwritten[was.Digest] && (!c.scope.Covers(was.Path) || c.scope.inPlace(was.Path))
	})
	for path, held := range c.deeds {
		if held.Title.IsOwn() && (record.Consumed || changedSource && held.Kind == settle.File && effect.Find(c.before, path) == nil) {
			c.deeds[path] = ledger.Deed{State: held.State, Title: ledger.Derived}
		}
	}
}

// titleOver is the command's title to what it writes in place of a file.
func (s *Scope) titleOver(was *effect.File) ledger.Title {
	switch {
	case s.tree.title(was).IsOwn():
		return ledger.Own
	case s.inPlace(was.Path):
		return ledger.Foreign
	}
	return ledger.Derived
}

// startsWith reports whether a file may be an earlier one with something added.
func (t *Tree) startsWith(now, was *effect.File) bool {
	if was.Kind != settle.File || now.Kind != settle.File || was.Size == 0 || now.Size <= was.Size {
		return false
	}
	file, err := t.Read(now)
	if err != nil {
		return true
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyN(hash, file, was.Size)
	return err != nil || settle.Digest(hash.Sum(nil)) == was.Digest
}

// Read opens an output, and notes whether it is Sparse.
func (t *Tree) Read(file *effect.File) (io.ReadCloser, error) {
	root, err := t.openRoot()
	if err != nil {
		return nil, err
	}
	content, err := root.Open(file.Path)
	file.Sparse = err == nil && disk.HasHoles(content, file.Size)
	return content, err
}

// NoteRead says that the run read an output, which it may thus have built on.
func (c *Capture) NoteRead(path string) {
	if held := c.deeds[path]; held.Title == ledger.Own && effect.Find(c.before, path) != nil {
		c.deeds[path] = ledger.Deed{State: held.State, Title: ledger.Extended}
	}
}

// Variant names what the run began with, or is empty if that was nothing. Files
// that are inputs too are left out, since the inputs tell those runs apart.
func (c *Capture) Variant(record effect.Record) string {
	switch {
	case record.Basis == effect.Incremental:
		return "incremental"
	case record.Traced && len(record.Replaced) == 0 && record.Leftovers == "":
		return ""
	case record.Traced: // by what it saw at the paths that it wrote
		return fmt.Sprintf("%.8x", sha256.Sum256(effect.AppendFiles([]byte(record.Leftovers), record.Replaced)))
	}
	found := slices.DeleteFunc(slices.Clone(c.before), func(file effect.File) bool {
		return effect.Find(record.Replaced, file.Path) == nil && !effect.Find(record.After, file.Path).Found || c.scope.inPlace(file.Path)
	})
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", sumOf(found))
}

// Inputs is what became of a run's inputs, as far as can be told with no trace.
type Inputs uint8

const (
	Held Inputs = iota
	// Changed ones may have been copied among the outputs, so nothing new is the command's own.
	Changed
	// Lost ones are gone or empty, so nothing that it wrote is.
	Lost
)

// End enters what was collected in the ledger.
func (c *Capture) End(inputs Inputs) {
	for path, held := range c.deeds {
		if held.Title.IsOwn() && (inputs == Lost || inputs == Changed && effect.Find(c.before, path) == nil) {
			held.Title = ledger.Derived
		}
		held.For = ledger.SubjectOf(c.scope.File)
		c.scope.tree.ledger.Set(path, held)
	}
	c.claim.Release()
}

func (s *Scope) clean(ctx context.Context, present []effect.File) (left []effect.File, err error) {
	root, err := s.tree.openRoot()
	if err != nil {
		return nil, err
	}
	// No clean touches a .git, and a repository without its files would pass for a whole one.
	repositories, err := s.tree.Scope(Declaration{Globs: []string{"**"}}).repositories(present)
	var whole glob.Set
	for git := range repositories {
		whole.Add(path.Dir(git))
	}
	inRepository := func(file effect.File) bool { return whole.Covers(file.Path) }
	spared := slices.DeleteFunc(slices.Clone(present), func(file effect.File) bool { return !inRepository(file) })
	if err == nil {
		left, err = s.tree.writer.Clean(ctx, root, slices.DeleteFunc(present, inRepository))
	}
	return sortedSet(append(left, spared...)), err
}
