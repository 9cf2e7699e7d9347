package runner

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/settle"
)

func sampleResult() result {
	return result{
		code:    3,
		streams: "\x04hi",
		outputs: []outputs.File{
			{Path: "a", Content: outputs.Content{Kind: settle.File, Exec: true, Digest: settle.Digest{1}}, Size: 5, Perm: 0o755, Origin: settle.Digest{2}},
			{Path: "b", Content: outputs.Content{Kind: settle.Symlink, Digest: settle.Digest{3}}, Target: "a", Kept: true},
		},
		unmatched: []string{"*.h"},
	}
}

// Remotes hold results in this form. To change it, raise Version.
func TestStoredForm(t *testing.T) {
	digest := func(first string) string { return first + strings.Repeat("00", 31) }
	want := "03" + "03046869" + "02" +
		"0161" + "0c" + digest("01") + digest("02") + "05" + "ed03" + "00" +
		"0162" + "12" + digest("03") + "00" + "00" + "0161" +
		"01" + "032a2e68"
	data, _ := sampleResult().MarshalBinary()
	if got := hex.EncodeToString(data); got != want || Version != "1" {
		t.Errorf("version %s is stored as\n%s, want\n%s", Version, got, want)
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
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second result
		if first.UnmarshalBinary(data) != nil {
			return
		}
		again, _ := first.MarshalBinary()
		if err := second.UnmarshalBinary(again); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v reads back as %+v, %v", first, second, err)
		}
	})
}
