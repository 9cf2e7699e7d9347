package outputs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsclock/fsclock/cmd/internal/wire"
	"github.com/fsclock/fsclock/settle"
)

// Tree is the root in which commands leave outputs. It is safe for concurrent use.
type Tree struct {
	index    *settle.Index
	ledger   *ledger
	reserved []string
	staging  staging

	opening sync.Once
	root    *os.Root
	rootErr error
}

// Open reads nothing yet. No restore writes at or below a reserved path.
func Open(index *settle.Index, reserved []string) *Tree {
	dir := filepath.Join(index.StateDir(), "outputs")
	if index.StateDir() != filepath.Join(index.Root(), stateFolder) { // other roots may share it
		sum := sha256.Sum256([]byte(index.Root()))
		dir = filepath.Join(dir, hex.EncodeToString(sum[:8]))
	}
	return &Tree{index: index, ledger: &ledger{dir: dir}, reserved: reserved}
}

// Close saves the ledger. If it cannot, later restores give way to the command.
func (t *Tree) Close() error {
	if t.root != nil {
		t.staging.close(t.root)
		t.root.Close()
	}
	return t.ledger.save()
}

// Sweep removes what killed runs left behind, and forgets outputs that are gone.
func (t *Tree) Sweep() error {
	root, err := t.confined()
	if err != nil {
		return err
	}
	t.staging.sweep(root, 0)
	sweepClaims(t.ledger.dir)
	t.ledger.prune(func(path string) bool {
		_, err := root.Lstat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	return nil
}

func (t *Tree) confined() (*os.Root, error) {
	t.opening.Do(func() { t.root, t.rootErr = os.OpenRoot(t.index.Root()) })
	return t.root, t.rootErr
}

func (t *Tree) hostPath(path string) string { return filepath.Join(t.index.Root(), path) }

// Set is the declared outputs of one command.
type Set struct {
	tree  *Tree
	globs []string
	owner owner
}

// Set returns the outputs that globs select, as left by the command that the other strings spell.
func (t *Tree) Set(globs []string, command ...string) Set {
	spelled := make([]byte, 0, 256)
	for _, part := range command {
		spelled = wire.AppendString(spelled, part)
	}
	sum := sha256.Sum256(spelled)
	return Set{tree: t, globs: globs, owner: owner(sum[:len(owner{})])}
}

// Matches reports whether path is a declared output.
func (s Set) Matches(path string) bool {
	return slices.ContainsFunc(s.globs, func(glob string) bool { return settle.MatchGlob(glob, path) })
}
