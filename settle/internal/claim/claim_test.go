package claim

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

func TestAKilledRunsClaimLapses(t *testing.T) {
	folder := statefile.NewFolder(disk.Native(), filepath.ToSlash(t.TempDir()))
	killed, later := Open(folder), Open(folder)
	defer later.Close()
	declared := Declaration{Globs: []string{"out"}}
	killed.Stake(declared, nil)
	if during := later.Stake(declared, nil); len(during.Others()) != 1 {
		t.Errorf("beside a live run, met %v", during.Others())
	}
	if err := killed.lock.Close(); err != nil {
		t.Fatal(err)
	}
	if after := later.Stake(declared, nil); len(after.Others()) != 0 {
		t.Errorf("after it was killed, met %v", after.Others())
	}
}

func TestRunsThatOverlapLeaveNothingBehind(t *testing.T) {
	folder := statefile.NewFolder(disk.Native(), filepath.ToSlash(t.TempDir()))
	ours, theirs := Open(folder), Open(folder)
	defer ours.Close()
	defer theirs.Close()
	traced := Declaration{Traced: true}
	for range 20 {
		first := ours.Stake(traced, nil)
		if err := os.WriteFile(first.Journal(), []byte("/out"), 0o600); err != nil {
			t.Fatal(err)
		}
		second, stranger := ours.Stake(traced, nil), theirs.Stake(traced, nil)
		first.Release()
		if met := second.Others(); !slices.ContainsFunc(met, func(r Rival) bool { return r.Sibling && slices.Contains(r.Written, "/out") }) {
			t.Fatalf("met %v, and not what an ended sibling wrote", met)
		}
		second.Release()
		stranger.Release()
	}
	if left := folder.Names(func(name string) bool { return strings.Contains(name, "+") }); len(left) > 4 {
		t.Errorf("%d notes are left, which every later run must list", len(left))
	}
}
