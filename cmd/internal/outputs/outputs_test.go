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
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fsclock/fsclock/settle"
)

// bench is a root inside a folder, and a store in memory.
type bench struct {
	*testing.T
	outer, root string
	tree        *Tree
	blobs       map[settle.Digest][]byte
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, outer: t.TempDir(), blobs: map[settle.Digest][]byte{}}
	b.root = filepath.Join(b.outer, "root")
	b.check(os.Mkdir(b.root, 0o777))
	index, err := settle.Open(b.root, settle.Options{StateDir: t.TempDir()})
	b.check(err)
	b.tree = Open(index, []string{"out/facts"})
	t.Cleanup(func() { b.check(b.tree.Close()) })
	return b
}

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
func (b *bench) run(set Set, command func()) []File {
	capture, err := set.Begin(b.Context())
	b.check(err)
	defer capture.End()
	command()
	files, err := capture.Collect(b.Context())
	b.check(err)
	for _, text := range b.files() {
		b.blobs[sha256.Sum256([]byte(text))] = []byte(text)
	}
	capture.Keep(files)
	return files
}

func (b *bench) source(file File) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b.blobs[file.Digest])), nil
}

func (b *bench) restore(set Set, files []File) error {
	plan, err := set.Plan(b.Context(), files)
	if err != nil {
		return err
	}
	return plan.Restore(b.source)
}

func plainFile(path string) File {
	return File{Path: path, Content: Content{Kind: settle.File, Digest: sha256.Sum256(nil)}, Perm: 0o644}
}

func link(path, target string) File {
	return File{Path: path, Content: linkTo(target), Target: target}
}

func TestForgedRecordsTouchNothing(t *testing.T) {
	b := newBench(t)
	b.write("src/main.c", "work")
	b.write(".git/config", "repository")
	before := b.files()
	for _, test := range []struct {
		glob  string
		files []File
	}{
		{"out", []File{plainFile("src/new.c")}},
		{"out", []File{plainFile("outer")}},
		{"out", []File{plainFile("out/../src/new.c")}},
		{"out", []File{plainFile("out/../../escaped")}},
		{"out", []File{plainFile("out/facts")}},
		{"out", []File{plainFile("out//x")}},
		{"out", []File{plainFile("out/x"), plainFile("out/x")}},
		{"out", []File{link("out/l", "../src"), plainFile("out/l/new.c")}},
		{"out", []File{{Path: "out/pipe", Content: Content{Kind: settle.Special}}}},
		{"**/x", []File{plainFile(filepath.ToSlash(b.outer) + "/x")}},
		{"**/x", []File{plainFile("../x")}},
		{"**/x", []File{plainFile(".git/hooks/x")}},
		{"**/x", []File{plainFile("sub/.GIT/x")}},
		{"**/x", []File{plainFile(".git./x")}},
		{"**/x", []File{plainFile(".g\u200cit/x")}},
		{"**/x", []File{plainFile("GIT~1/x")}},
		{"**/x", []File{plainFile(".settle/x")}},
		{"src", []File{plainFile("src/main.c")}},
		{"src", nil},
	} {
		if err := b.restore(b.tree.Set([]string{test.glob}), test.files); err == nil {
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
		if err := b.restore(b.tree.Set([]string{"out/new"}), []File{plainFile("out/new")}); err == nil || len(b.files()) != 1 {
			t.Errorf("out -> %s: error %v, files %v", target, err, b.files())
		}
	}
}

func TestASymlinkIsAnOutputItself(t *testing.T) {
	b := newBench(t)
	b.write("releases/1/file", "work")
	set := b.tree.Set([]string{"current"})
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
		set := b.tree.Set([]string{"out"})
		first := b.run(set, func() {
			b.write("out/replaced", "one")
			b.write("out/missing", "one")
		})
		b.run(set, func() {
			b.check(os.Remove(filepath.Join(b.root, "out/missing")))
			b.write("out/replaced", "two")
			b.write("out/leftover", "two")
		})
		plan, err := set.Plan(t.Context(), first)
		b.check(err)
		b.write(name, "own")
		if err := plan.Restore(b.source); err == nil || b.files()[name] != "own" {
			t.Errorf("%s: error %v, files %v", name, err, b.files())
		}
	}
}

func TestPlanForOutputsNamedOutright(t *testing.T) {
	b := newBench(t)
	names := []string{"out/edited", "out/linked", "out/missing", "out/same"}
	stored := map[string][]File{}
	for _, name := range names {
		stored[name] = b.run(b.tree.Set([]string{name}), func() { b.write(name, "one") })
	}
	b.write("out/edited", "own")
	b.check(os.Remove(filepath.Join(b.root, "out/missing")))
	b.check(os.Remove(filepath.Join(b.root, "out/linked")))
	b.symlink("same", "out/linked")

	got := map[string]int{} // the files to write, for each plan that is not refused
	for _, name := range names {
		if plan, err := b.tree.Set([]string{name}).Plan(t.Context(), stored[name]); err == nil {
			got[name], _ = plan.Steps()
		}
	}
	if want := map[string]int{"out/missing": 1, "out/same": 0}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFailedSourceLeavesNoPartOfAFile(t *testing.T) {
	b := newBench(t)
	plan, err := b.tree.Set([]string{"out"}).Plan(t.Context(), []File{plainFile("out")})
	b.check(err)
	reader, writer := io.Pipe()
	go func() {
		writer.Write([]byte("half"))
		writer.CloseWithError(errors.New("connection lost"))
	}()
	if err := plan.Restore(func(File) (io.ReadCloser, error) { return reader, nil }); err == nil || len(b.files()) > 0 {
		t.Errorf("error %v, files %v", err, b.files())
	}
}

func TestRestoreWithoutAStagingFolder(t *testing.T) {
	b := newBench(t)
	b.write(".settle", "not a folder")
	b.check(b.restore(b.tree.Set([]string{"out/x"}), []File{plainFile("out/x")}))
	if got := slices.Sorted(maps.Keys(b.files())); !slices.Equal(got, []string{".settle", "out/x"}) {
		t.Errorf("got %q", got)
	}
}

func TestOverlappingClaims(t *testing.T) {
	set := newBench(t).tree.Set([]string{"out"})
	first, second := set.claim(), set.claim()
	if first.alone() {
		t.Error("the first writer missed the second")
	}
	first.release()
	third := set.claim()
	if second.alone() || third.alone() {
		t.Error("a later writer missed an earlier one")
	}
	second.release()
	third.release()
	last := set.claim()
	defer last.release()
	if !last.alone() {
		t.Error("a lone writer saw company")
	}
}

func TestLedgersMerge(t *testing.T) {
	dir := t.TempDir()
	content := plainFile("").Content
	one, two := &ledger{dir: dir}, &ledger{dir: dir}
	one.set("a", holding{Content: content, shared: true})
	two.set("b", holding{Content: content, origin: settle.Digest{1}, owner: owner{2}})
	if err := errors.Join(one.save(), two.save()); err != nil {
		t.Fatal(err)
	}
	want := map[string]holding{"a": one.changed["a"], "b": two.changed["b"]}
	if got := maps.Collect(readLedger(dir).all); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	three := &ledger{dir: dir}
	three.forget("a")
	three.set("0", want["a"])
	if _, held := three.lookup("a", content); held || three.save() != nil {
		t.Error("a forgotten path is still held, or the save failed")
	}
	if got := maps.Collect(readLedger(dir).all); !maps.Equal(got, map[string]holding{"0": want["a"], "b": want["b"]}) {
		t.Errorf("got %v", got)
	}
	data := readLedger(dir).with(nil)
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1
		if len(decodeLedger(damaged).entries)+len(decodeLedger(data[:i]).entries) > 0 {
			t.Fatalf("damage at byte %d went unseen", i)
		}
	}
}

func FuzzLedger(f *testing.F) {
	sample := storedLedger{}.with(map[string]holding{"a": {Content: linkTo("b"), origin: settle.Digest{1}}})
	f.Add(sample[len(ledgerMagic) : len(sample)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		held := maps.Collect(decodeLedger(seal(append([]byte(ledgerMagic), body...))).all)
		if len(held) > len(body) {
			t.Errorf("%d entries from %d bytes", len(held), len(body))
		}
	})
}

func TestManyFilesAreRestoredSideBySide(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	b := newBench(t)
	set := b.tree.Set([]string{"out"})
	stored := b.run(set, func() {
		for i := range 99 {
			b.write(fmt.Sprintf("out/%d/%d/f", i%3, i), fmt.Sprint(i))
		}
	})
	want := b.files()
	b.check(os.RemoveAll(filepath.Join(b.root, "out")))
	b.check(b.restore(set, stored))
	if got := b.files(); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
