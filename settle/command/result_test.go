package command

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/effect"
)

func sampleResult() result {
	return result{code: 3, streams: "\x04hi", details: &details{
		outputs: effect.Record{
			After: []effect.File{
				{Path: "a", State: effect.State{Kind: settle.File, Perm: 0o755, Digest: settle.Digest{1}}, Size: 5, Rank: 9, Sparse: true},
				{Path: "b", State: effect.State{Kind: settle.Symlink, Digest: settle.Digest{3}}, Target: "a", Found: true, Kept: true, Mtime: settle.Time{Sec: 7, Nsec: 8}},
				{Path: "c", Link: "a", Dated: true, Date: settle.Time{Sec: 5, Nsec: 6}},
			},
			Lenders: []effect.File{{Path: "d", Dated: true}},
			Setgid:  true,
			Umask:   0o22, Basis: effect.Beside, BuiltOn: "b",
		},
		unmatched: []string{"*.h"},
		tied:      true,
	}}
}

// Remotes hold results in this form. To change it, raise version.
func TestStoredForm(t *testing.T) {
	digest := func(first string) string { return first + strings.Repeat("00", 31) }
	want := "03" + "03046869" + "03" + "03" +
		"0161" + "01" + "ed03" + digest("01") + "05" + "00" + "8012" + "09" +
		"0162" + "03" + "00" + digest("03") + "00" + "0161" + "07" + "0708" +
		"0163" + "00" + "00" + digest("00") + "00" + "00" + "800c" + "0506" + "0161" +
		"00" + "00" + "01" + "0164" + "00" + "00" + digest("00") + "00" + "00" + "8004" + "0000" +
		"12" + "11" + "0162" +
		"01" + "032a2e68"
	data, _ := sampleResult().MarshalBinary()
	if got := hex.EncodeToString(data); got != want || version != "4" {
		t.Errorf("version %s is stored as\n%s, want\n%s", version, got, want)
	}
	var back result
	if err := back.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(back, sampleResult()) {
		t.Errorf("got %+v, %v", back, err)
	}
	for size := range data {
		if back.UnmarshalBinary(data[:size]) == nil {
			t.Errorf("the first %d bytes passed for a result", size)
		}
	}
}

func FuzzResult(f *testing.F) {
	sample, _ := sampleResult().MarshalBinary()
	f.Add(sample)
	traced := sampleResult()
	traced.outputs.Traced, traced.outputs.Strict, traced.outputs.Declared = true, true, "digest"
	traced.outputs.Replaced = []effect.File{{Path: "a", Unread: true, Emptied: true}, {Path: "b", Moved: true, Source: true}}
	sample, _ = traced.MarshalBinary()
	f.Add(sample)
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second result
		if first.UnmarshalBinary(data) != nil {
			return
		}
		again, _ := first.MarshalBinary()
		if err := second.UnmarshalBinary(again); err != nil || !first.Equal(second) {
			t.Errorf("%+v reads back as %+v, %v", first, second, err)
		}
	})
}
