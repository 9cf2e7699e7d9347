package fsmodel

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/spf13/afero"
)

func (c Config) withDefaults() Config {
	c.Profile, c.Bounds = cmp.Or(c.Profile, Linux250Hz), cmp.Or(c.Bounds, DefaultBounds())
	if c.Setup == nil {
		c.Setup = twoFiles
	}
	if c.Actions == nil {
		c.Actions = DefaultActions()
	}
	return c
}

func twoFiles(fsys *FS) error {
	return errors.Join(
		fsys.MkdirAll("/work/sub", 0o755),
		afero.WriteFile(fsys, "/work/a.txt", []byte("a1"), 0o644),
		afero.WriteFile(fsys, "/work/sub/b.txt", []byte("b1"), 0o644))
}

// build returns a world whose inputs have just been written.
func (c Config) build() (*FS, error) {
	if b := c.Bounds; b.Runs < 1 || min(b.Edits, b.Ticks, b.Crashes) < 0 {
		return nil, fmt.Errorf("bounds %v: need at least one run, and nothing negative", b)
	}
	fsys := New(c.Profile).Outside()
	for _, dir := range slices.Sorted(maps.Keys(c.Mounts)) {
		if err := fsys.Mount(dir, c.Mounts[dir]); err != nil {
			return nil, err
		}
	}
	if err := fsys.MkdirAll("/tmp", 0o777); err != nil {
		return nil, err
	}
	if err := c.Setup(fsys); err != nil {
		return nil, fmt.Errorf("setup: %w", err)
	}
	fsys.closeHandles()
	return fsys, nil
}

// editable lists the files that edits may aim at.
func (c Config) editable(fsys *FS) ([]string, error) {
	files := c.Files
	for _, name := range files {
		if _, err := fsys.find(name, false); err != nil {
			return nil, fmt.Errorf("file to edit %s: %w", name, err)
		}
	}
	if files == nil {
		fsys.walk(fsys.root(), "", func(name string, n *node) bool {
			if n.mode.IsRegular() || n.mode&fs.ModeSymlink != 0 {
				files = append(files, name)
			}
			return true
		})
	}
	if len(files) == 0 {
		return nil, errors.New("there is no file to edit")
	}
	return files, nil
}

// A move is an event without its place in a schedule.
type move struct {
	action Action
	path   string
}

func (c Config) moves(files []string) ([]move, error) {
	moves := []move{{action: Finish}}
	for _, action := range c.Actions {
		targets := files
		switch {
		case !action.known():
			return nil, fmt.Errorf("unknown action %q", action)
		case action == Finish:
			continue
		case action == Tick:
			targets = append([]string{"/"}, slices.Sorted(maps.Keys(c.Mounts))...)
		case !action.takesPath():
			targets = []string{""}
		}
		for _, target := range targets {
			moves = append(moves, move{action, target})
		}
	}
	return moves, nil
}

// walk visits what lies in dir, and below each entry for which visit returns true.
func (w *world) walk(dir *node, dirName string, visit func(name string, n *node) bool) {
	for _, e := range dir.entries {
		if n, name := w.nodes[e.slot], dirName+"/"+e.name; visit(name, n) {
			w.walk(n, name, visit)
		}
	}
}

// inputs fingerprints what a run with no state could base its output on.
func (w *world) inputs() (h fingerprint) {
	w.walk(w.root(), "", func(name string, n *node) bool {
		if !n.own {
			h.addString(name)
			h.add(uint64(n.mode))
			h.addBytes(n.data)
			if !n.mode.IsDir() {
				h.addTime(n.mtime)
			}
		}
		return !n.own
	})
	return h
}

// forgetState removes all that the subject made, and what the kernel has cached.
func (w *world) forgetState() {
	for _, n := range w.nodes {
		n.cached = nil
		n.entries = slices.DeleteFunc(slices.Clone(n.entries), func(e entry) bool {
			return w.nodes[e.slot].own
		})
	}
}
