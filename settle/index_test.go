package settle_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle"
)

var everything settle.Selection

func TestAWarmRunOpensNothingAndWritesNothing(t *testing.T) {
	tr := newTree(t, "a", "d/b", "d/e/c", "empty/")
	tr.settle()
	cold, stats := tr.run(settle.Options{}, everything)
	equal(t, "cold", stats, settle.Stats{Files: 3, Read: 3, Bytes: 9})

	spy := newSpy()
	warm, stats := tr.run(settle.Options{Disk: spy}, everything)
	equal(t, "warm", stats, settle.Stats{Files: 3, Reused: 3})
	equal(t, "steps", spy.log(), nil)
	equal(t, "digest", warm.Digest(), cold.Digest())
}

func TestOneEditReadsOneFileAndLeavesALargeIndexAlone(t *testing.T) {
	tr := newTree(t)
	for i := range 200 {
		tr.write(fmt.Sprintf("d%d/f%d", i%20, i), "x")
	}
	tr.settle()
	before, _ := tr.run(settle.Options{}, everything)
	base, err := os.ReadFile(tr.indexFile())
	tr.must(err)

	tr.write("d3/f3", "y")
	tr.settle()
	after, stats := tr.run(settle.Options{}, everything)
	equal(t, "read", stats.Read, 1)
	equal(t, "changes", settle.Diff(before, after), []settle.Change{{Op: settle.Modified, Path: "d3/f3"}})
	if now, _ := os.ReadFile(tr.indexFile()); string(now) != string(base) {
		t.Error("the whole index was rewritten")
	}
	_, stats = tr.run(settle.Options{}, everything)
	equal(t, "read next time", stats.Read, 0)
}

func (tr tree) indexFile() string {
	tr.Helper()
	files, _ := filepath.Glob(tr.path(".settle/index-*"))
	if len(files) == 0 {
		tr.Fatal("no index was saved")
	}
	return files[0]
}

func TestAPartialScanPrunesAndKeepsTheRest(t *testing.T) {
	tr := newTree(t, "docs/a.md", "src/a.go", "src/a.txt", "src/deep/b.go")
	tr.settle()
	spy := newSpy()
	tr.run(settle.Options{Disk: spy, NoState: true, Trust: settle.TrustNone}, settle.Selection{Globs: []string{"s*/*.go"}})
	equal(t, "steps", spy.log(), []string{"list .", "list src", "open a.go"})

	tr.run(settle.Options{}, everything)
	tr.write("src/new.go", "")
	tr.settle()
	tr.run(settle.Options{}, settle.Selection{Globs: []string{"src/*.go"}})
	_, stats := tr.run(settle.Options{}, everything)
	equal(t, "stats", stats, settle.Stats{Files: 5, Reused: 5})
}

func TestSingleFilesAndScansShareWhatTheyLearn(t *testing.T) {
	tr := newTree(t, "root/a", "root/d/b", "root/d/c", "outside")
	tr.root = tr.path("root")
	tr.settle()
	ix := tr.open(settle.Options{})
	content, entry, err := ix.ReadFile(t.Context(), "./d//b")
	tr.must(err)
	equal(t, "entry", entry, settle.Entry{Path: "d/b", Kind: settle.File, Size: 8, Digest: sha256.Sum256(content)})
	tr.must(ix.Files(t.Context(), []string{tr.path("a"), "../outside", "missing", "a/b"}, func(i int, _ settle.Entry, err error) {
		if errors.Is(err, fs.ErrNotExist) != (i >= 2) {
			t.Errorf("path %d: %v", i, err)
		}
	}))
	tr.must(ix.Save())

	snapshot, stats := tr.run(settle.Options{}, settle.Selection{Paths: []string{".", "../outside"}})
	equal(t, "paths", pathsOf(snapshot), "../outside a d/b d/c")
	equal(t, "reused", stats.Reused, 3)

	ix = tr.open(settle.Options{})
	_, err = ix.File(t.Context(), "d/c")
	tr.must(err)
	equal(t, "read", ix.Stats().Read, 0)
	if record, ok := ix.Recorded("d/c"); !ok || record.Digest != sha256.Sum256([]byte("root/d/c")) || !record.Verdict.Settled() {
		t.Errorf("recorded: %+v", record)
	}
	listing, err := ix.List(t.Context(), "d")
	tr.must(err)
	equal(t, "listing", listing, []settle.DirEntry{{Name: "b", Kind: settle.File}, {Name: "c", Kind: settle.File}})
}

func TestALongLivedIndexReadsAnEditOnce(t *testing.T) {
	tr := newTree(t, "a", "b")
	tr.settle()
	tr.run(settle.Options{}, everything)
	ix := tr.open(settle.Options{})
	tr.write("a", "A")
	tr.settle()
	for range 3 {
		_, err := ix.Scan(t.Context(), everything)
		tr.must(err)
	}
	equal(t, "read", ix.Stats().Read, 1)
}

func TestAClockStepCostsOneRead(t *testing.T) {
	tr := newTree(t, "a")
	tr.settle()
	spy := newSpy()
	if spy.Clock().Boot == 0 {
		t.Skip("this system cannot see a step once the clock has caught up")
	}
	spy.freezeFolders = true
	tr.run(settle.Options{Disk: spy}, everything)
	spy.steppedBack = time.Second
	for _, wantRead := range []int64{1, 0} {
		_, stats := tr.run(settle.Options{Disk: spy}, everything)
		equal(t, "read", stats.Read, wantRead)
	}
}

func TestTwoProcessesKeepEachOthersEntries(t *testing.T) {
	tr := newTree(t, "a/1", "b/2")
	tr.settle()
	first, second := tr.open(settle.Options{}), tr.open(settle.Options{})
	for ix, path := range map[*settle.Index]string{first: "a", second: "b"} {
		_, err := ix.Scan(t.Context(), settle.Selection{Paths: []string{path}})
		tr.must(errors.Join(err, ix.Save()))
	}
	_, stats := tr.run(settle.Options{}, everything)
	equal(t, "reused", stats.Reused, 2)
}

func TestOneIndexServesManyGoroutines(t *testing.T) {
	tr := newTree(t)
	for i := range 1500 { // enough to be split between workers
		tr.write(fmt.Sprintf("d%d/f%d", min(i%9, 1), i), fmt.Sprint(i))
	}
	want := tr.scan(everything).Digest()
	ix := tr.open(settle.Options{Workers: 4})
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			_, fileErr := ix.File(t.Context(), fmt.Sprintf("d1/f%d", i+1))
			snapshot, err := ix.Scan(t.Context(), everything)
			if err = errors.Join(fileErr, err, ix.Save()); err != nil || snapshot.Digest() != want {
				t.Errorf("goroutine %d: wrong digest, or %v", i, err)
			}
		})
	}
	group.Wait()
}

func TestAnUnusableIndexIsOneWarningAndAColdRun(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":     func(b []byte) []byte { return nil },
		"truncated": func(b []byte) []byte { return b[:len(b)/2] },
		"corrupt":   func(b []byte) []byte { b[len(b)-30] ^= 1; return b },
		"foreign":   func(b []byte) []byte { return []byte("SQLite format 3\x00 and more besides") },
		"newer":     func(b []byte) []byte { b[len("settle index sha256\n")]++; return b },
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, "a", "d/b")
			tr.settle()
			want, _ := tr.run(settle.Options{}, everything)
			data, err := os.ReadFile(tr.indexFile())
			tr.must(err)
			tr.must(os.WriteFile(tr.indexFile(), damage(data), 0o666))

			warnings := 0
			opts := settle.Options{Warn: func(error) { warnings++ }}
			for _, wantRead := range []int64{2, 0} {
				got, stats := tr.run(opts, everything)
				equal(t, "digest", got.Digest(), want.Digest())
				equal(t, "read", stats.Read, wantRead)
				equal(t, "warnings", warnings, 1)
			}
		})
	}
}

func TestAFullDiskCostsOnlySpeed(t *testing.T) {
	tr := newTree(t, "a")
	tr.settle()
	spy := newSpy()
	spy.before = failing("create", syscall.ENOSPC)
	ix := tr.open(settle.Options{Disk: spy})
	snapshot, err := ix.Scan(t.Context(), everything)
	tr.must(err)
	equal(t, "digest", snapshot.Digest(), tr.scan(everything).Digest())
	if err := ix.Save(); ix.Stats().Unsettled == 0 && !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Save: %v", err)
	}
}

func failing(step string, err error) func(string) error {
	return func(taken string) error {
		if taken == step {
			return err
		}
		return nil
	}
}

func TestAScanFailsRatherThanLeaveSomethingOut(t *testing.T) {
	tr := newTree(t, "a", "d/secret")
	for step, want := range map[string]string{"open secret": "d/secret", "list d": "d"} {
		spy := newSpy()
		spy.before = failing(step, fs.ErrPermission)
		snapshot, err := tr.open(settle.Options{Disk: spy}).Scan(t.Context(), everything)
		if failure, ok := errors.AsType[*fs.PathError](err); !ok || failure.Path != want || snapshot != nil {
			t.Errorf("failing %q: %v", step, err)
		}
	}
	_, err := tr.open(settle.Options{}).Scan(t.Context(), settle.Selection{Paths: []string{"a", "nope"}})
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "nope") {
		t.Errorf("a missing path: %v", err)
	}
}

func TestACancelledScanKeepsWhatItHashed(t *testing.T) {
	tr := newTree(t, "a", "b", "c", "d")
	tr.settle()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	spy := newSpy()
	spy.before = func(step string) error {
		if step == "open c" {
			cancel()
		}
		return nil
	}
	ix := tr.open(settle.Options{Disk: spy, Workers: 1})
	if _, err := ix.Scan(ctx, everything); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	tr.must(ix.Save())
	snapshot, stats := tr.run(settle.Options{}, everything)
	equal(t, "reused", stats.Reused, 2)
	equal(t, "digest", snapshot.Digest(), tr.scan(everything).Digest())
}

func TestVerifyNamesTheStampsThatLied(t *testing.T) {
	tr := newTree(t, "honest", "liar", "d/a")
	tr.settle()
	spy := newSpy()
	spy.freeze = true
	tr.run(settle.Options{Disk: spy}, everything)
	tr.write("liar", "LIAR")
	tr.must(os.Rename(tr.path("d/a"), tr.path("d/b")))

	ix := tr.open(settle.Options{Disk: spy, Verify: true})
	snapshot, err := ix.Scan(t.Context(), everything)
	tr.must(errors.Join(err, ix.Save()))
	equal(t, "lies", ix.Lies(), []string{"d/", "liar"})
	equal(t, "digest", snapshot.Digest(), tr.scan(everything).Digest())
	mended, _ := tr.run(settle.Options{Disk: spy}, everything)
	equal(t, "digest afterwards", mended.Digest(), snapshot.Digest())
}

func TestAStateFolderInsideTheTreeIsNotAnInput(t *testing.T) {
	tr := newTree(t, "a")
	want := tr.scan(everything).Digest()
	for range 2 {
		got, _ := tr.run(settle.Options{StateDir: tr.path("build/state")}, everything)
		equal(t, "digest", got.Digest(), want)
	}
}

func TestRecordsOfDeletedFoldersAreDropped(t *testing.T) {
	tr := newTree(t, "keep", "doomed-folder/inner/a")
	tr.settle()
	tr.run(settle.Options{}, everything)
	tr.must(os.RemoveAll(tr.path("doomed-folder")))
	tr.settle()
	tr.run(settle.Options{}, everything)
	if data, _ := os.ReadFile(tr.indexFile()); strings.Contains(string(data), "doomed-folder") {
		t.Error("the index still holds the folder")
	}
}
