package outputs

import (
	"io/fs"
	"sync"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/claim"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/glob"
	"github.com/fsclock/fsclock/settle/internal/ledger"
	"github.com/fsclock/fsclock/settle/internal/restore"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// Options describe the command whose outputs a Tree handles.
type Options struct {
	// Command tells its outputs from those of other commands.
	Command string
	// Reserved holds globs for what is never an output.
	Reserved []string
	// Clean makes the command's own outputs disposable: a run begins by removing them.
	Clean bool
	// Freshen gives new times to the outputs of a hit that are right already, for a caller that goes by times.
	Freshen bool
	// Callers are the claims of the settle processes under which this one runs.
	Callers []string
	// Stands says that outputs are declared, so that a traced result stands while they are as it left them.
	Stands bool
	// RealRoot gives the root with no symlink, as a trace spells it.
	RealRoot func() string
	// Ignored reports whether a traced command's write to a path is no output, unless it is declared.
	Ignored func(path string) bool
}

// Tree is the root in which one command leaves outputs. It is safe for concurrent use.
type Tree struct {
	Options
	index    *settle.Index
	fsys     disk.FS
	reserved glob.Set
	state    *statefile.Folder
	ledger   *ledger.Ledger
	claims   *claim.Board
	writer   restore.Writer
	isSetgid func() bool // of the root

	holding sync.Once
	held    map[string]ledger.Title // the titles to the command's files before this process first ran it

	opening sync.Once
	root    disk.Dir
	rootErr error
}

// Open reads nothing yet. The folder is for this package's own state about this root.
func Open(index *settle.Index, state *statefile.Folder, opts Options) *Tree {
	t := &Tree{Options: opts, index: index, fsys: state.Disk(), state: state, reserved: glob.NewSet(opts.Reserved)}
	t.ledger, t.claims = ledger.Open(state, opts.Command), claim.Open(state.Below("claims"))
	t.writer = restore.Writer{Disk: t.fsys, RootPath: index.Root(), Ledger: t.ledger, Look: t.look}
	t.isSetgid = sync.OnceValue(func() bool {
		stat, _ := t.fsys.Lstat(index.Root() + "/.")
		return stat.Mode&fs.ModeSetgid != 0
	})
	return t
}

// Close saves the ledger. If it cannot, later restores give way to the command.
func (t *Tree) Close() error {
	err := t.ledger.Save()
	t.claims.Close()
	if t.root != nil {
		t.writer.Close(t.root)
		t.root.Close()
	}
	return err
}

// Sweep removes what killed runs left behind, and forgets outputs that are gone.
func (t *Tree) Sweep() error {
	root, err := t.openRoot()
	if err != nil {
		return err
	}
	t.writer.Sweep()
	t.claims.Sweep()
	ledger.Prune(t.state, func(path string) bool {
		_, err := root.Lstat(path)
		return disk.IsAbsent(err)
	})
	return nil
}

func (t *Tree) openRoot() (disk.Dir, error) {
	t.opening.Do(func() { t.root, t.rootErr = t.fsys.OpenDir(t.index.Root()) })
	return t.root, t.rootErr
}

func (t *Tree) title(file *effect.File) ledger.Title { return t.ledger.Title(file.Path, file.State) }

// Declaration says which paths are a run's outputs.
type Declaration struct {
	Globs  []string
	Except []string
	// InPlace holds those of Globs that are inputs too, as a formatter's files are.
	InPlace []string
	// File is the one of `each` that the run is for, if any.
	File string
}

// Scope is a Declaration in a Tree, for one goroutine.
type Scope struct {
	Declaration
	tree *Tree
	sets *struct{ globs, except, inPlace glob.Set } // a plain hit needs none
}

// Scope reads nothing yet.
func (t *Tree) Scope(declared Declaration) *Scope { return &Scope{Declaration: declared, tree: t} }

func (s *Scope) compile() *Scope {
	if s.sets == nil {
		s.sets = &struct{ globs, except, inPlace glob.Set }{glob.NewSet(s.Globs), glob.NewSet(s.Except), glob.NewSet(s.InPlace)}
	}
	return s
}

func (s *Scope) claim(declared claim.Declaration) claim.Claim {
	return s.tree.claims.Stake(declared, s.tree.Callers)
}

// Covers reports whether path is an output.
func (s *Scope) Covers(path string) bool {
	return s.compile().sets.globs.Covers(path) && !s.leavesOut(path)
}

// MayWrite reports whether the command is declared to write path, as an output or not.
func (s *Scope) MayWrite(path string) bool {
	return s.compile().sets.globs.Covers(path) || s.sets.except.Covers(path)
}

func (s *Scope) leavesOut(path string) bool {
	return len(s.Except) > 0 && s.compile().sets.except.Covers(path) || len(s.tree.Reserved) > 0 && s.tree.reserved.Covers(path)
}

func (s *Scope) inPlace(path string) bool { return s.compile().sets.inPlace.Covers(path) }
