package watchserver

import (
	"reflect"
	"testing"

	"github.com/fsclock/fsclock/settle"
)

// fuzzMessage holds that what can be decoded survives being sent on, and that no part of it passes for a message.
func fuzzMessage[M any](f *testing.F, sample M, encode func(*M) []byte, decode func([]byte) (M, error)) {
	if got, err := decode(encode(&sample)); err != nil || !reflect.DeepEqual(got, sample) {
		f.Fatalf("%+v reads back as %+v, %v", sample, got, err)
	}
	f.Add(encode(&sample), uint(0))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		first, err := decode(data)
		if err != nil {
			return
		}
		if second, err := decode(encode(&first)); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v reads back as %+v, %v", first, second, err)
		}
		if part, err := decode(data[:cut%uint(len(data))]); err == nil {
			t.Errorf("a part reads as %+v", part)
		}
	})
}

func FuzzRequest(f *testing.F) {
	selection := settle.Selection{Paths: []string{"a", ""}, Globs: []string{"**/*.go"}, Exclude: []string{"\xff"}, Gitignore: true, NamesOnly: true}
	fuzzMessage(f, request{"terms", "/state/mark", Query{selection, true, "default"}}, (*request).encode, decodeRequest)
}

func FuzzReply(f *testing.F) {
	answer := Answer{
		Digest: settle.Digest{1}, Unmatched: []string{"*.c"}, Stats: settle.Stats{Files: 300, Watched: 2}, Marked: true,
		Entries: []settle.Entry{{Path: "a", Kind: settle.File, Exec: true, Size: 1 << 40, Digest: settle.Digest{2}}},
		Changes: []settle.Change{{Op: settle.Removed, Path: "b"}},
	}
	fuzzMessage(f, reply{answer, reached{[]string{"link"}, [32]byte{3}}}, (*reply).encode, decodeReply)
}
