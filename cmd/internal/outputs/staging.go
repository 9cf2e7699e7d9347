package outputs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"
	"time"
)

const (
	stateFolder   = ".settle"
	stagingFolder = stateFolder + "/staging"
	// abandonedAfter is how long a staged file goes unwritten before another
	// restore removes it. A wrong guess only fails that file's restore.
	abandonedAfter = 10 * time.Minute
)

var errNoStaging = errors.New("cannot make a temporary file")

// staging is where files are built before they move into place. It is in the
// root's .settle even when the state is elsewhere: that is on the outputs' mount,
// and what a killed restore leaves there is neither an input nor an output.
type staging struct {
	opening sync.Once
	used    bool
}

// open returns the folder. If it could not be made, creating a file there says so.
func (s *staging) open(root *os.Root) string {
	s.opening.Do(func() {
		s.sweep(root, abandonedAfter)
		root.MkdirAll(stagingFolder, fs.ModePerm)
	})
	return stagingFolder
}

func (s *staging) sweep(root *os.Root, age time.Duration) {
	s.used = true
	entries, _ := fs.ReadDir(root.FS(), stagingFolder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			root.Remove(path.Join(stagingFolder, entry.Name()))
		}
	}
}

// close removes the folders if they are empty.
func (s *staging) close(root *os.Root) {
	if !s.used || root.Remove(stagingFolder) != nil {
		return
	}
	if info, err := root.Lstat(stateFolder); err == nil && info.IsDir() {
		root.Remove(stateFolder)
	}
}

func stagedName() string { return ".settle-" + rand.Text() }
