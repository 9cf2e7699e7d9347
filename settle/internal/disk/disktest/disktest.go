// Package disktest holds the conformance table that every back end must pass.
package disktest

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// Run checks a back end. For each row, open returns it with an empty directory on it.
func Run(t *testing.T, open func(t *testing.T) (fsys disk.FS, emptyDir string)) {
	for _, row := range table() {
		t.Run(row.name, func(t *testing.T) {
			f := &fixture{T: t}
			f.fsys, f.path = open(t)
			f.dir = f.keep(f.fsys.OpenDir(f.path))
			row.check(f)
		})
	}
}

type fixture struct {
	*testing.T
	fsys disk.FS
	path string
	dir  disk.Dir
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) want(holds bool, format string, args ...any) {
	f.Helper()
	if !holds {
		f.Errorf(format, args...)
	}
}

func (f *fixture) keep(dir disk.Dir, err error) disk.Dir {
	f.Helper()
	f.must(err)
	f.Cleanup(func() { dir.Close() })
	return dir
}

func (f *fixture) open(name string) disk.File {
	f.Helper()
	file, err := f.dir.Open(name)
	f.must(err)
	f.Cleanup(func() { file.Close() })
	return file
}

func (f *fixture) write(name, text string) {
	f.Helper()
	file, err := f.dir.Create(name, 0o666)
	f.must(err)
	_, err = io.WriteString(file, text)
	f.must(errors.Join(err, file.Close()))
}

func (f *fixture) read(name string) string {
	f.Helper()
	file, err := f.dir.Open(name)
	f.must(err)
	data, err := io.ReadAll(file)
	f.must(errors.Join(err, file.Close()))
	return string(data)
}

func (f *fixture) lstat(name string) disk.Stat {
	f.Helper()
	stat, err := f.dir.Lstat(name)
	f.must(err)
	byPath, err := f.fsys.Lstat(disk.Join(f.path, name))
	f.want(byPath == stat && err == nil, "Lstat by path gives %+v, %v, not %+v", byPath, err, stat)
	return stat
}

func (f *fixture) symlink(target, name string) {
	f.Helper()
	if err := f.dir.Symlink(target, name); err != nil {
		f.Skip("cannot make a symlink:", err)
	}
}

type listing = map[string]fs.FileMode

func (f *fixture) wantListing(dir disk.Dir, want listing) {
	f.Helper()
	got, visits := listing{}, 0
	f.must(dir.List(func(name string, typ fs.FileMode) {
		got[strings.Clone(name)] = typ
		visits++
	}))
	f.want(maps.Equal(got, want) && visits == len(want), "listed %v in %d visits, want %v", got, visits, want)
}
