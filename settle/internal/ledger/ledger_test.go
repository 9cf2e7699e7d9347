package ledger

import (
	"errors"
	"maps"
	"path/filepath"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

func TestLedgersMerge(t *testing.T) {
	folder := statefile.NewFolder(disk.Native(), filepath.ToSlash(t.TempDir()))
	open := func() *Ledger { return Open(folder, "") }
	a, b := Deed{State{Kind: settle.Symlink, Digest: settle.Digest{1}}, Own, 7}, Deed{State{Kind: settle.File, Perm: 0o644}, Derived, 7}
	one, two, three := open(), open(), open()
	one.Set("a", a)
	two.Set("b", b)
	if err := errors.Join(one.Save(), two.Save()); err != nil {
		t.Fatal(err)
	}
	three.Set("a", Deed{})
	three.Set("0", a)
	if err := three.Save(); err != nil {
		t.Fatal(err)
	}
	if got := maps.Collect(readLedger(folder, three.name).all); !maps.Equal(got, map[string]Deed{"0": a, "b": b}) {
		t.Errorf("got %v", got)
	}
}

func FuzzLedger(f *testing.F) {
	sample, _ := storedLedger{}.with(map[string]Deed{"a": {State{Kind: settle.Symlink, Digest: settle.Digest{1}}, Own, 7}})
	f.Add(sample)
	f.Fuzz(func(t *testing.T, body []byte) {
		if held := maps.Collect(decodeLedger(body).all); len(held) > len(body) {
			t.Errorf("%d entries from %d bytes", len(held), len(body))
		}
	})
}
