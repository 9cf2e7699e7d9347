package effect

import (
	"bytes"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/wire"
)

func FuzzRecord(f *testing.F) {
	date := settle.Time{Sec: -1, Nsec: 2}
	f.Add(new(Record{
		After:    []File{{Path: "a", State: State{Kind: settle.File, Perm: 0o644}, Size: 9, Rank: 1, Sparse: true}, {Path: "b", State: LinkTo("a"), Target: "a", Link: "a"}},
		Replaced: []File{{Path: "a", Mtime: date, OrLater: true, Source: true}},
		Above:    []File{{Path: "d", State: State{Kind: settle.Dir}, Found: true}},
		Lenders:  []File{{Path: "in", Dated: true, Date: date}},
		Umask:    0o022, Basis: Beside, BuiltOn: "a", Traced: true, Declared: "digest",
	}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := wire.NewReader(data)
		first := ReadRecord(reader)
		if reader.End() != nil {
			return
		}
		stored := first.Append(nil)
		reader = wire.NewReader(stored)
		if second := ReadRecord(reader); reader.End() != nil || !bytes.Equal(second.Append(nil), stored) {
			t.Errorf("%+v reads back as %+v", first, second)
		}
		// A stored list need not be sorted.
		visited := 0
		for a, b := range Pair(first.After, first.Replaced) {
			if visited++; a != nil && b != nil {
				visited++
			}
		}
		if visited != len(first.After)+len(first.Replaced) {
			t.Errorf("Pair visits %d files of %+v", visited, first)
		}
	})
}
