package disktest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

type row struct {
	name  string
	check func(*fixture)
}

func table() []row {
	return []row{
		{"read what was written", readsWhatWasWritten},
		{"name and handle agree", nameAndHandleAgree},
		{"list", lists},
		{"paths", takesPaths},
		{"absent names", reportsAbsence},
		{"taken names", refusesTakenNames},
		{"rename", renames},
		{"remove", removes},
		{"touch", touches},
		{"symlinks", leavesSymlinksUnfollowed},
		{"open writer", neverDeniesAWriter},
		{"unnamed file", leavesNoTraceOfUnnamedFile},
		{"owner", ownsWhatItCreates},
		{"clock", keepsTime},
	}
}

func readsWhatWasWritten(f *fixture) {
	f.want(f.dir.Writable(), "a new directory is not writable")
	created, err := f.dir.Create("a", 0o666)
	f.must(err)
	_, err = io.WriteString(created, "0123456789")
	f.must(errors.Join(err, created.Sync(), created.Close(), f.dir.Sync()))

	file, part := f.open("a"), make([]byte, 4)
	n, err := file.ReadAt(part, 8)
	f.want(string(part[:n]) == "89" && err == io.EOF, "ReadAt past the end: %q, %v", part[:n], err)
	all, err := io.ReadAll(file)
	f.want(string(all) == "0123456789" && err == nil, "Read after ReadAt: %q, %v", all, err)
}

func nameAndHandleAgree(f *fixture) {
	f.write("a", "text")
	f.write("b", "text")
	f.must(f.dir.Mkdir("sub", 0o777))
	a, b, file := f.lstat("a"), f.lstat("b"), f.open("a")
	f.want(a.Size == 4 && a.Mode.IsRegular() && f.lstat("sub").Mode.IsDir(), "a file is %+v, a directory %+v", a, f.lstat("sub"))
	f.want(a.Inode == 0 || a.Inode != b.Inode || a.InodeHi != b.InodeHi, "two files share the ID %d", a.Inode)

	byHandle, err := file.Stat()
	f.want(byHandle == a && err == nil, "by handle %+v, %v; by name %+v", byHandle, err, a)
	byHandle, _, err = disk.StatDirect(file)
	f.want(byHandle == a && err == nil, "by StatDirect %+v, %v; by name %+v", byHandle, err, a)
	byHandle, err = f.keep(f.dir.OpenDir("sub", false)).Stat()
	f.want(byHandle == f.lstat("sub") && err == nil, "a directory by handle %+v, %v; by name %+v", byHandle, err, f.lstat("sub"))

	want, err := file.Mount()
	f.must(err)
	for _, name := range []string{".", "a", "sub"} {
		got, err := f.dir.Mount(name)
		f.want(got == want && err == nil, "the mount of %q is %+v, %v; of an open file %+v", name, got, err, want)
	}
}

func lists(f *fixture) {
	f.wantListing(f.dir, listing{})
	want := listing{"sub": fs.ModeDir, ".hidden": 0, "with space": 0, "日本": 0}
	for i := range 400 { // more than one buffer's worth
		want[fmt.Sprint(strings.Repeat("n", 150), i)] = 0
	}
	for name, typ := range want {
		if typ.IsDir() {
			f.must(f.dir.Mkdir(name, 0o777))
		} else {
			f.write(name, "")
		}
	}
	f.wantListing(f.dir, want)
	f.wantListing(f.dir, want)
}

func takesPaths(f *fixture) {
	f.must(errors.Join(f.dir.Mkdir("sub", 0o777), f.dir.Mkdir("sub/deep", 0o777)))
	f.write("sub/deep/a", "text")
	abs, err := f.fsys.Abs(f.path)
	f.must(err)
	f.want(disk.IsAbs(abs), "%q is not absolute", abs)
	for _, name := range []string{"sub/deep/a", "./sub/../sub/deep/a", abs + "/sub/deep/a"} {
		f.want(f.read(name) == "text" && f.lstat(name) == f.lstat("sub/deep/a"), "%q is another file", name)
	}
	deep := f.keep(f.fsys.OpenDir(f.path + "/sub/deep"))
	f.wantListing(f.keep(deep.OpenDir("../..", true)), listing{"sub": fs.ModeDir})
}

func reportsAbsence(f *fixture) {
	f.write("file", "")
	for _, name := range []string{"missing", "missing/below", "file/below"} {
		_, lstatErr := f.dir.Lstat(name)
		_, openErr := f.dir.Open(name)
		_, openDirErr := f.dir.OpenDir(name, true)
		_, readlinkErr := f.dir.Readlink(name)
		for i, err := range []error{lstatErr, openErr, openDirErr, readlinkErr, f.dir.Remove(name), f.dir.Rename(name, "new")} {
			f.want(disk.IsAbsent(err), "call %d on %q: %v, want it absent", i, name, err)
		}
	}
	_, err := f.dir.OpenDir("file", true)
	f.want(errors.Is(err, disk.ErrNotDir), "OpenDir of a file: %v", err)
	_, err = f.dir.Readlink("file")
	f.want(err != nil, "Readlink of a file succeeded")
}

func refusesTakenNames(f *fixture) {
	f.write("file", "kept")
	f.must(f.dir.Mkdir("sub", 0o777))
	_, err := f.dir.Create("file", 0o666)
	f.want(errors.Is(err, fs.ErrExist) && f.read("file") == "kept", "Create of a taken name: %v", err)
	err = f.dir.Mkdir("sub", 0o777)
	f.want(errors.Is(err, fs.ErrExist), "Mkdir of a taken name: %v", err)
}

func renames(f *fixture) {
	f.must(f.dir.Mkdir("sub", 0o777))
	f.write("sub/a", "old")
	f.write("b", "new")
	reader := f.open("sub/a")
	f.must(f.dir.Rename("b", "sub/a"))
	old, err := io.ReadAll(reader)
	f.want(string(old) == "old" && err == nil, "the open reader got %q, %v", old, err)
	f.want(f.read("sub/a") == "new", "the name still leads to the old file")
	f.wantListing(f.dir, listing{"sub": fs.ModeDir})
}

func removes(f *fixture) {
	f.must(f.dir.Mkdir("sub", 0o777))
	f.write("sub/a", "")
	f.want(f.dir.Remove("sub") != nil, "removed a directory that was not empty")
	f.must(errors.Join(f.dir.Remove("sub/a"), f.dir.Remove("sub")))
	f.wantListing(f.dir, listing{})
}

func touches(f *fixture) {
	f.write("a", "")
	want := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC) // an even second, which even FAT can hold
	f.must(f.dir.Touch("a", want))
	got := f.lstat("a").Mtime
	f.want(got == disk.TimeOf(want), "the time is %v, want %v", got.Time(), want)
}

func leavesSymlinksUnfollowed(f *fixture) {
	f.must(f.dir.Mkdir("sub", 0o777))
	f.write("sub/a", "text")
	f.symlink("sub/a", "to-file")
	f.symlink("sub", "to-dir")
	f.symlink("missing", "dangling")
	f.wantListing(f.dir, listing{"sub": fs.ModeDir, "to-file": fs.ModeSymlink, "to-dir": fs.ModeSymlink, "dangling": fs.ModeSymlink})
	f.want(f.lstat("dangling").Mode.Type() == fs.ModeSymlink, "Lstat gives %v", f.lstat("dangling").Mode)

	target, err := f.dir.Readlink("to-file")
	f.want(filepath.ToSlash(target) == "sub/a" && err == nil, "Readlink: %q, %v", target, err)
	_, err = f.dir.Open("to-file")
	f.want(err != nil && !disk.IsAbsent(err), "Open of a symlink: %v", err)
	_, err = f.dir.Create("dangling", 0o666)
	f.want(errors.Is(err, fs.ErrExist), "Create through a symlink: %v", err)
	_, err = f.dir.OpenDir("to-dir", false)
	f.want(errors.Is(err, disk.ErrNotDir), "OpenDir without follow: %v", err)

	f.wantListing(f.keep(f.dir.OpenDir("to-dir", true)), listing{"a": 0})
	f.must(f.dir.Remove("to-dir"))
	f.want(f.read("sub/a") == "text", "removing a symlink harmed its target")
}

func neverDeniesAWriter(f *fixture) {
	writer, err := f.dir.Create("a", 0o666)
	f.must(err)
	reader := f.open("a")
	f.want(reader.Writers() != disk.WritersNone, "an open writer went unseen")
	f.must(writer.Close())
	f.want(reader.Writers() != disk.WritersPresent, "a closed writer is still seen")
}

func leavesNoTraceOfUnnamedFile(f *fixture) {
	file, err := f.dir.CreateUnnamed()
	if errors.Is(err, errors.ErrUnsupported) {
		f.wantListing(f.dir, listing{})
		return
	}
	f.must(err)
	_, err = io.WriteString(file, "x")
	f.wantListing(f.dir, listing{})
	f.must(errors.Join(err, file.Close()))
}

func ownsWhatItCreates(f *fixture) {
	f.write("a", "text")
	owner, user := f.lstat("a").Owner, f.fsys.Env().User
	f.want(user < 0 || owner == uint32(user), "the owner is %d, not %d", owner, user)
}

func keepsTime(f *fixture) {
	before := f.fsys.Clock()
	f.must(f.fsys.Sleep(f.Context(), 20*time.Millisecond))
	after := f.fsys.Clock()
	f.want(after.Now.After(before.Now), "the clock went from %v to %v", before.Now, after.Now)
	f.want(!after.Floor.After(after.Now), "the floor %v is ahead of %v", after.Floor, after.Now)
	f.want(f.fsys.DirtyFor() > 0, "data is said never to be dirty")

	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	err := f.fsys.Sleep(ctx, time.Hour)
	f.want(errors.Is(err, context.Canceled), "Sleep after cancellation: %v", err)
}
