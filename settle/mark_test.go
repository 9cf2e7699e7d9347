package settle_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/fsclock/fsclock/settle"
)

func TestAVersion1MarkStillOpens(t *testing.T) {
	golden, err := os.ReadFile("testdata/mark-v1")
	if err != nil {
		t.Fatal(err)
	}
	tr := newTree(t, "dir/kept", "new")
	tr.write("dir/edited", "after")
	tr.write(".settle/mark-%52elease%201", string(golden))
	mark, err := tr.open(settle.Options{}).Mark("Release 1")
	tr.must(err)
	equal(t, "changes", fmt.Sprint(tr.scan(everything).Since(mark)), "[{M dir/edited} {D gone} {A new}]")
}

func TestADamagedMarkIsAnErrorAndAMissingOneSaysSo(t *testing.T) {
	tr := newTree(t, "a")
	ix := tr.open(settle.Options{})
	if _, err := ix.Mark("m"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing: %v", err)
	}
	tr.must(ix.SetMark("m", tr.scan(everything).Manifest()))
	if _, err := tr.open(settle.Options{Hash: settle.BLAKE3}).Mark("m"); err == nil {
		t.Error("a mark made with another hash was accepted")
	}
	whole, err := os.ReadFile(tr.path(".settle/mark-m"))
	tr.must(err)
	for size := range whole {
		tr.write(".settle/mark-m", string(whole[:size]))
		if _, err := ix.Mark("m"); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
}

func TestANarrowedScanMovesOnlyItsPartOfAMark(t *testing.T) {
	tr := newTree(t, "a.c", "a.h", "d/b.c", "d/b.h", "e/c.c")
	mark := tr.scan(everything).Manifest()
	tr.write("a.c", "edited")
	tr.write("a.h", "edited")
	tr.must(errors.Join(os.RemoveAll(tr.path("d")), os.RemoveAll(tr.path("e"))))

	sources := tr.scan(settle.Selection{Globs: []string{"**/*.c"}, Exclude: []string{"e"}})
	equal(t, "narrowed", fmt.Sprint(sources.Since(mark)), "[{M a.c} {D d/b.c}]")
	equal(t, "by name", fmt.Sprint(tr.scan(settle.Selection{Globs: []string{"e"}}).Since(mark)), "[{D e/c.c}]")
	equal(t, "the rest", fmt.Sprint(tr.scan(everything).Since(sources.Over(mark))), "[{M a.h} {D d/b.h} {D e/c.c}]")
}
