package restore

import (
	"io/fs"
	"strings"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

const stagingPath = statefile.FolderName + "/staging"

// staging is where files are built before they move into place. It is in the
// root's .settle even when the state is elsewhere: that is on the outputs' mount,
// and what a killed restore leaves there is neither an input nor an output.
type staging struct {
	opening      sync.Once
	used, usable bool
	stat         disk.Stat
}

// openStaging makes the folder, if it can be had.
func (w *Writer) openStaging(root disk.Dir) *staging {
	s := &w.staging
	s.opening.Do(func() {
		w.Sweep()
		_, err := realFolder(root, statefile.FolderName, fs.ModePerm)
		if err == nil {
			s.stat, err = realFolder(root, stagingPath, 0o700)
		}
		s.usable = err == nil
	})
	return s
}

// serves reports whether files for a folder may be built here. A setgid folder gives its group to those that are made in it.
func (s *staging) serves(folder disk.Stat) bool {
	return s.usable && folder.Device == s.stat.Device && (folder.Mode^s.stat.Mode)&fs.ModeSetgid == 0
}

// Sweep removes what killed restores left. It renames that first, so that
// a restore which is merely slow fails, and does not land half a folder.
func (w *Writer) Sweep() {
	w.staging.used = true
	folder := statefile.NewFolder(w.Disk, w.RootPath).Below(statefile.FolderName).Below("staging")
	dir, err := folder.Open()
	if err != nil {
		return
	}
	defer dir.Close()
	for _, name := range folder.Abandoned(dir) {
		if doomed := statefile.TempName(); dir.Rename(name, doomed) == nil {
			removeAll(dir, doomed)
		}
	}
}

// removeAll follows no symlink. What it cannot remove is left to a later sweep.
func removeAll(parent disk.Dir, name string) {
	if dir, err := parent.OpenDir(name, false); err == nil {
		var names []string
		dir.List(func(name string, _ fs.FileMode) { names = append(names, strings.Clone(name)) })
		for _, name := range names {
			removeAll(dir, name)
		}
		dir.Close()
	}
	parent.Remove(name)
}

// Close waits for the clock to pass the times that restores gave, and removes the staging folder and .settle if they are empty.
func (w *Writer) Close(root disk.Dir) {
	w.awaitStamps()
	isFolder := func(path string) bool {
		stat, err := root.Lstat(path)
		return err == nil && stat.Mode.IsDir()
	}
	if w.staging.used && isFolder(statefile.FolderName) && isFolder(stagingPath) && root.Remove(stagingPath) == nil {
		root.Remove(statefile.FolderName)
	}
}
