package outputs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/effect"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// bench is a root inside a folder, and a store in memory.
type bench struct {
	*testing.T
	outer, root, state string
	tree               *Tree
	blobs              map[settle.Digest][]byte
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, outer: t.TempDir(), state: t.TempDir(), blobs: map[settle.Digest][]byte{}}
	b.root = filepath.Join(b.outer, "root")
	b.check(os.Mkdir(b.root, 0o777))
	b.tree = b.open(Options{Reserved: []string{"out/facts"}}, disk.Native())
	return b
}

// open stands for another process.
func (b *bench) open(opts Options, fsys disk.FS) *Tree {
	index, err := settle.Open(b.root, settle.Options{StateDir: b.state, Disk: fsys, Trust: settle.TrustNone})
	b.check(err)
	tree := Open(index, statefile.Locate(fsys, index.Root(), b.state).OwnPrivate("outputs"), opts)
	b.Cleanup(func() { b.check(tree.Close()) })
	return tree
}

func (b *bench) scope(globs ...string) *Scope { return b.tree.Scope(Declaration{Globs: globs}) }

func (b *bench) remove(name string) { b.check(os.RemoveAll(filepath.Join(b.root, name))) }

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(name, text string) {
	b.check(os.MkdirAll(filepath.Dir(filepath.Join(b.root, name)), 0o777))
	b.check(os.WriteFile(filepath.Join(b.root, name), []byte(text), 0o666))
}

func (b *bench) symlink(target, name string) {
	if err := os.Symlink(target, filepath.Join(b.root, name)); err != nil {
		b.Skip("no symlinks:", err)
	}
}

// files reads every regular file in and around the root.
func (b *bench) files() map[string]string {
	found := map[string]string{}
	b.check(fs.WalkDir(os.DirFS(b.outer), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, readErr := os.ReadFile(filepath.Join(b.outer, name))
			found[strings.TrimPrefix(name, "root/")], err = string(data), readErr
		}
		return err
	}))
	return found
}

// run stores what command leaves.
func (b *bench) run(set *Scope, command func()) effect.Record {
	capture, err := set.Begin(b.Context(), false)
	b.check(err)
	defer capture.End(Held)
	command()
	record, err := capture.Collect(b.Context(), "")
	b.check(err)
	for _, text := range b.files() {
		b.blobs[sha256.Sum256([]byte(text))] = []byte(text)
	}
	return record
}

func (b *bench) source(file *effect.File) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b.blobs[file.Digest])), nil
}

func (b *bench) restore(set *Scope, record effect.Record) error {
	plan, err := set.Plan(b.Context(), record)
	if err != nil {
		return err
	}
	return plan.Restore(b.Context(), 4, b.source)
}

func plainFile(path string) effect.File {
	return effect.File{Path: path, State: effect.State{Kind: settle.File, Perm: 0o644, Digest: sha256.Sum256(nil)}}
}

func hardLink(path, first string) effect.File {
	file := plainFile(path)
	file.Link = first
	return file
}

func link(path, target string) effect.File {
	return effect.File{Path: path, State: effect.LinkTo(target), Target: target}
}

func TestForgedRecordsTouchNothing(t *testing.T) {
	b := newBench(t)
	b.write("src/main.c", "work")
	b.write(".git/config", "repository")
	before := b.files()
	for _, test := range []struct {
		glob  string
		files []effect.File
	}{
		{"out", []effect.File{plainFile("src/new.c")}},
		{"out", []effect.File{plainFile("outer")}},
		{"out", []effect.File{plainFile("out/../src/new.c")}},
		{"out", []effect.File{plainFile("out/../../escaped")}},
		{"out", []effect.File{plainFile("out/facts")}},
		{"out", []effect.File{plainFile("out//x")}},
		{"out", []effect.File{plainFile("out/x"), plainFile("out/x")}},
		{"out", []effect.File{link("out/l", "../src"), plainFile("out/l/new.c")}},
		{"out", []effect.File{{Path: "out/pipe", State: effect.State{Kind: settle.Special}}}},
		{"**/x", []effect.File{plainFile(filepath.ToSlash(b.outer) + "/x")}},
		{"**/x", []effect.File{plainFile("../x")}},
		{"**/x", []effect.File{plainFile(".git/hooks/x")}},
		{"**/x", []effect.File{plainFile("sub/.GIT/x")}},
		{"**/x", []effect.File{plainFile(".git./x")}},
		{"**/x", []effect.File{plainFile(".g\u200cit/x")}},
		{"**/x", []effect.File{plainFile("GIT~1/x")}},
		{"**/x", []effect.File{plainFile(".settle/x")}},
		{"src", []effect.File{plainFile("src/main.c")}},
		{"src", nil},
		{"out", []effect.File{hardLink("out/x", "src/main.c")}},
		{"out", []effect.File{hardLink("out/x", "out/x")}},
		{"out", []effect.File{plainFile(".git/config"), hardLink("out/x", ".git/config")}},
		{"out", []effect.File{{Path: "out/x", State: effect.State{Kind: settle.File, Perm: fs.ModeSetuid | 0o755, Digest: sha256.Sum256(nil)}}}},
	} {
		if err := b.restore(b.scope(test.glob), effect.Record{After: test.files}); err == nil {
			t.Errorf("-o %s: restored %+v", test.glob, test.files)
		}
		if diff := cmp.Diff(before, b.files()); diff != "" {
			t.Fatalf("-o %s, %+v:\n%s", test.glob, test.files, diff)
		}
	}
}

func TestNoRestoreThroughASymlink(t *testing.T) {
	for _, target := range []string{"src", ".."} {
		b := newBench(t)
		b.write("src/main.c", "work")
		b.symlink(target, "out")
		if err := b.restore(b.scope("out/new"), effect.Record{After: []effect.File{plainFile("out/new")}}); err == nil || len(b.files()) != 1 {
			t.Errorf("out -> %s: error %v, files %v", target, err, b.files())
		}
	}
}

func TestASymlinkIsAnOutputItself(t *testing.T) {
	b := newBench(t)
	b.write("releases/1/file", "work")
	set := b.scope("current")
	files := b.run(set, func() { b.symlink("releases/1", "current") })
	b.check(os.Remove(filepath.Join(b.root, "current")))
	b.check(b.restore(set, files))
	if target, err := os.Readlink(filepath.Join(b.root, "current")); filepath.ToSlash(target) != "releases/1" {
		t.Errorf("got %q, %v", target, err)
	}
}

func TestWorkSavedAfterThePlanSurvives(t *testing.T) {
	for _, name := range []string{"out/replaced", "out/leftover", "out/missing"} {
		b := newBench(t)
		b.tree.Clean = true // or the leftover would stop the plan
		set := b.scope("out")
		first := b.run(set, func() {
			b.write("out/replaced", "one")
			b.write("out/missing", "one")
		})
		b.run(set, func() {
			b.write("out/replaced", "two")
			b.write("out/leftover", "two")
		})
		plan, err := set.Plan(t.Context(), first)
		b.check(err)
		b.write(name, "own")
		if err := plan.Restore(t.Context(), 1, b.source); err == nil || b.files()[name] != "own" {
			t.Errorf("%s: error %v, files %v", name, err, b.files())
		}
	}
}

func TestPlanForOutputsNamedOutright(t *testing.T) {
	b := newBench(t)
	names := []string{"out/edited", "out/linked", "out/missing", "out/same"}
	stored := map[string]effect.Record{}
	for _, name := range names {
		stored[name] = b.run(b.scope(name), func() { b.write(name, "one") })
	}
	b.write("out/edited", "own")
	b.check(os.Remove(filepath.Join(b.root, "out/missing")))
	b.check(os.Remove(filepath.Join(b.root, "out/linked")))
	b.symlink("same", "out/linked")

	got := map[string]int{} // the files to write, for each plan that is not refused
	for _, name := range names {
		if plan, err := b.scope(name).Plan(t.Context(), stored[name]); err == nil {
			got[name], _ = plan.Steps()
		}
	}
	if want := map[string]int{"out/missing": 1, "out/same": 0}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFailedSourceLeavesNoPartOfAFile(t *testing.T) {
	b := newBench(t)
	file := plainFile("out")
	file.Size, file.Digest = 8, sha256.Sum256([]byte("halfhalf"))
	plan, err := b.scope("out").Plan(t.Context(), effect.Record{After: []effect.File{file}})
	b.check(err)
	reader, writer := io.Pipe()
	go func() {
		writer.Write([]byte("half"))
		writer.CloseWithError(errors.New("connection lost"))
	}()
	if err := plan.Restore(t.Context(), 1, func(*effect.File) (io.ReadCloser, error) { return reader, nil }); err == nil || len(b.files()) > 0 {
		t.Errorf("error %v, files %v", err, b.files())
	}
}

func TestRestoreWithoutAStagingFolder(t *testing.T) {
	b := newBench(t)
	b.write(".settle", "not a folder")
	b.check(b.restore(b.scope("out/x"), effect.Record{After: []effect.File{plainFile("out/x")}}))
	if got := slices.Sorted(maps.Keys(b.files())); !slices.Equal(got, []string{".settle", "out/x"}) {
		t.Errorf("got %q", got)
	}
}

func TestRunsExcludeEachOtherByWhatTheyWrite(t *testing.T) {
	for _, test := range []struct {
		first, second string
		nested, alone bool
	}{
		{first: "out", second: "out/**"},
		{first: "out/*", second: "{out,other}"},
		{first: "**/*.a", second: "**/*.b", alone: true},
		{first: "out", second: "out", nested: true, alone: true},
	} {
		b := newBench(t)
		first, err := b.scope(test.first).Begin(t.Context(), false)
		b.check(err)
		var opts Options
		if test.nested {
			opts.Callers = []string{first.Claim()}
		}
		other := b.open(opts, disk.Native())
		second, err := other.Scope(Declaration{Globs: []string{test.second}}).Begin(t.Context(), false)
		b.check(err)
		b.write("out/x.a", "one")
		b.write("out/x.b", "two")
		_, secondErr := second.Collect(t.Context(), "")
		second.End(Held)
		b.check(other.Close()) // the first must learn of a run that came and went
		_, firstErr := first.Collect(t.Context(), "")
		first.End(Held)
		if (firstErr == nil) != test.alone || (secondErr == nil) != test.alone {
			t.Errorf("%+v: %v; %v", test, firstErr, secondErr)
		}
		b.run(b.scope(test.first), func() { b.write("out/x.a", "alone") })
	}
}

// editingDisk calls edit as soon as a file has been opened to be read.
type editingDisk struct {
	disk.FS
	edit func(name string)
}

type editingDir struct {
	disk.Dir
	edit func(name string)
}

func (d editingDisk) OpenDir(path string) (disk.Dir, error) {
	dir, err := d.FS.OpenDir(path)
	return editingDir{dir, d.edit}, err
}

func (d editingDir) Open(name string) (disk.File, error) {
	defer d.edit(name)
	return d.Dir.Open(name)
}

func TestASaveDuringTheLastReadSurvives(t *testing.T) {
	b := newBench(t)
	saving := false
	b.tree = b.open(Options{}, editingDisk{disk.Native(), func(name string) {
		if saving && name == "out" {
			b.write("next", "own work")
			b.check(b.tree.root.Rename("next", "out"))
		}
	}})
	first := b.run(b.scope("out"), func() { b.write("out", "one") })
	b.run(b.scope("out"), func() { b.write("out", "two") })
	plan, err := b.scope("out").Plan(t.Context(), first)
	b.check(err)
	saving = true
	if err := plan.Restore(t.Context(), 1, b.source); err == nil || b.files()["out"] != "own work" {
		t.Errorf("error %v, files %v", err, b.files())
	}
}

func TestAFolderThatAppearsDuringTheRestoreIsFilled(t *testing.T) {
	b := newBench(t)
	set := b.scope("out/*.o")
	stored := b.run(set, func() {
		b.write("out/a.o", "one")
		b.write("out/b.o", "two")
	})
	b.remove("out")
	plan, err := set.Plan(t.Context(), stored)
	b.check(err)
	b.check(plan.Restore(t.Context(), 1, func(file *effect.File) (io.ReadCloser, error) {
		b.write("out/theirs", "work")
		return b.source(file)
	}))
	if diff := cmp.Diff(map[string]string{"out/a.o": "one", "out/b.o": "two", "out/theirs": "work"}, b.files()); diff != "" {
		t.Error(diff)
	}
}

func TestManyFilesAreRestoredSideBySide(t *testing.T) {
	b := newBench(t)
	set := b.scope("out")
	stored := b.run(set, func() {
		for i := range 99 {
			b.write(fmt.Sprintf("out/%d/%d/f", i%3, i), fmt.Sprint(i))
		}
	})
	want := b.files()
	b.remove("out")
	b.check(b.restore(set, stored))
	if got := b.files(); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
