package statefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
)

const (
	tempPrefix, tempDigits = ".tmp-settle-", 16
	// leftoverAge is how long a temporary file must have lain unwritten to count
	// as abandoned. Removing a live one only fails that one write.
	leftoverAge = time.Minute
)

// TempName returns an unused name, of the form that Sweep removes.
func TempName() string { return fmt.Sprintf("%s%0*x", tempPrefix, tempDigits, rand.Uint64()) }

func isTempName(name string) bool {
	digits, ok := strings.CutPrefix(name, tempPrefix)
	return ok && len(digits) == tempDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

// Replace gives name the bytes that fill writes, all at once or not at all.
// Missing folders in name are made.
func (f *Folder) Replace(name string, fill func(io.Writer) error) error {
	return f.replace(name, false, fill)
}

func (f *Folder) replace(name string, durable bool, fill func(io.Writer) error) error {
	dir, err := f.Make()
	if err != nil {
		return err
	}
	defer dir.Close()
	f.swept.Do(func() { f.sweep(dir) })
	if err := replace(dir, name, durable, fill); err != nil || !durable {
		return err
	}
	// The folder itself may be new. Its parent need not be ours to open.
	if parent, err := f.fsys.OpenDir(fspath.Dir(f.Path())); err == nil {
		parent.Sync()
		parent.Close()
	}
	holder, err := dir.OpenDir(fspath.Dir(name), false)
	if err != nil {
		return err
	}
	defer holder.Close()
	return holder.Sync()
}

func replace(dir disk.Dir, name string, durable bool, fill func(io.Writer) error) error {
	temp := TempName()
	file, err := dir.Create(temp, 0o666)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil && durable {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		dir.Remove(temp)
		return err
	}
	return Install(dir, temp, name)
}

// Install renames a temporary file, making any missing folders in name. If it
// cannot, it removes the file.
func Install(dir disk.Dir, temp, name string) error {
	err := dir.Rename(temp, name)
	if errors.Is(err, fs.ErrNotExist) {
		for parent := range fspath.Parents(name) {
			dir.Mkdir(parent, fs.ModePerm) // the rename reports any failure that matters
		}
		err = dir.Rename(temp, name)
	}
	if err != nil {
		dir.Remove(temp)
	}
	return err
}

// Sweep removes the temporary files of writers that were killed.
func (f *Folder) Sweep() {
	if dir, err := f.Open(); err == nil {
		defer dir.Close()
		f.sweep(dir)
	}
}

func (f *Folder) sweep(dir disk.Dir) {
	f.state.tighten()
	for _, name := range f.Abandoned(dir) {
		dir.Remove(name)
	}
}

// Abandoned lists the temporary names in the open folder that no one has written for a while.
func (f *Folder) Abandoned(dir disk.Dir) []string {
	return slices.DeleteFunc(namesIn(dir, isTempName), func(name string) bool {
		stat, err := dir.Lstat(name)
		return err != nil || f.fsys.Clock().Now.Sub(stat.Mtime.Time()).Abs() <= leftoverAge
	})
}

// namesIn passes over a failed listing: a later run gets what this one misses.
func namesIn(dir disk.Dir, wanted func(name string) bool) (names []string) {
	dir.List(func(name string, _ fs.FileMode) {
		if wanted(name) {
			names = append(names, strings.Clone(name))
		}
	})
	return names
}
