package settle

import (
	"os"
	"testing"
	"time"
)

func FuzzIndex(f *testing.F) {
	names := []string{"a", "bc"}
	seed := newRecord(".", len(names), func(i int) string { return names[i] })
	seed.entry(0).set(fact{kind: File, verdict: Settled})
	f.Add(append(le.AppendUint32(nil, 1), seed...))
	f.Add(le.AppendUint32(nil, 1<<31))
	f.Fuzz(func(t *testing.T, data []byte) {
		var stored loaded
		if !stored.parse(data, era{now: 1}) {
			return
		}
		for _, r := range withoutVanished(stored.records, time.Unix(0, 1)) {
			copied := r.clone(era{})
			copied.seal(new(SHA256.writer()))
			for i := range r.count() {
				if r.name(i) == "" || copied.name(i) != r.name(i) {
					t.Fatalf("entry %d is named %q, and %q in the copy", i, r.name(i), copied.name(i))
				}
			}
		}
	})
}

func FuzzMark(f *testing.F) {
	golden, err := os.ReadFile("testdata/mark-v1")
	if err == nil {
		golden, err = markFormat.Unframe(golden)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Add(golden)
	nothing := &Snapshot{ix: &Index{}}
	f.Fuzz(func(t *testing.T, data []byte) {
		var mark Manifest
		if mark.UnmarshalBinary(data) != nil {
			return
		}
		before, after := mark.cursor(), nothing.Over(mark).cursor()
		for before.next() {
			if !after.next() || string(after.path) != string(before.path) || *after.value != *before.value {
				t.Fatalf("%q did not survive being written again", before.path)
			}
		}
	})
}
