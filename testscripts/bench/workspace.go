//go:build linux && amd64

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// workspace is one shape's folder. Nothing but the tree is in tree/, so that
// settle and its peers check the same files and none sees another's state.
type workspace struct {
	shape shape
	dir   string
	files []string // relative to the tree
	lock  *os.File
}

func (w *workspace) path(names ...string) string {
	return filepath.Join(w.dir, filepath.Join(names...))
}

func (w *workspace) tree() string { return w.path("tree") }

// scratch names a file that lasts for one scenario.
func (w *workspace) scratch(name string) string { return w.path("scratch", name) }

func openWorkspace(dir string, shape shape) (w *workspace, err error) {
	// The suffix keeps us from clearing a folder of the user's that has a shape's name.
	w = &workspace{shape: shape, dir: filepath.Join(dir, shape.name+".bench")}
	if err := os.MkdirAll(w.path("done"), 0o777); err != nil {
		return nil, err
	}
	if w.lock, err = os.Open(w.dir); err != nil {
		return nil, err
	}
	if syscall.Flock(int(w.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, fmt.Errorf("another benchmark is using %s", w.dir)
	}
	err = w.once("tree", func() error {
		if err := os.RemoveAll(w.tree()); err != nil {
			return err
		}
		if err := buildTree(w.tree(), shape.build); err != nil {
			return err
		}
		return os.WriteFile(w.path("tree", ".gitignore"), []byte(ignoreRules), 0o666)
	})
	if err := errors.Join(err, w.reset()); err != nil {
		return nil, err
	}
	w.files, err = listFiles(w.tree())
	return w, err
}

// once does a slow step unless an earlier benchmark finished it.
func (w *workspace) once(name string, step func() error) error {
	if _, err := os.Stat(w.path("done", name)); err == nil {
		return nil
	}
	log.Printf("%s: preparing %s", w.shape.name, name)
	if err := step(); err != nil {
		return fmt.Errorf("preparing %s in %s: %w", name, w.dir, err)
	}
	// Otherwise the writeback would run during the timings.
	syscall.Sync()
	return os.WriteFile(w.path("done", name), nil, 0o666)
}

// reset undoes a scenario, even one that was killed.
func (w *workspace) reset() error {
	return errors.Join(
		w.undoEdits(),
		removeAll(w.path("tree", outputFolder)),
		removeAll(w.path("scratch")),
		os.Mkdir(w.path("scratch"), 0o777))
}

// removeAll overlaps its calls, since each may wait for the disk to discard a block.
func removeAll(dir string) error {
	var removals errgroup.Group
	removals.SetLimit(32)
	filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			removals.Go(func() error { return os.Remove(path) })
		}
		return err
	})
	removals.Wait()
	return os.RemoveAll(dir) // which reports what is left
}

// command runs an untimed step in dir.
func (w *workspace) command(dir string, argv ...string) ([]byte, error) {
	return launch{Argv: argv, Dir: dir}.output()
}

func listFiles(root string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, name)
		}
		return err
	})
	return files, err
}
