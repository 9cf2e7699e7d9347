package lastresult

import (
	"bufio"
	"bytes"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

func sample() *stored.Result {
	seen := func(q question.Question, answer byte, detail string) question.Observation {
		return question.Observation{Question: q, Answer: question.Answer{answer}, Detail: []byte(detail)}
	}
	return &stored.Result{
		Created: 2, Used: 3, Pure: true, Failed: true, Detail: "why", Value: []byte("value"),
		Parts: []stored.Part{{Name: "out\xff", Blob: store.BlobOf([]byte("output"))}},
		Seen: []question.Observation{
			seen(question.About(question.Content, "a"), 4, ""),
			seen(question.About(question.Listing, "."), 5, "a\x00b"),
			seen(question.Over(question.Selection, settle.Selection{Globs: []string{"*.go"}, FollowLinks: true}), 6, ""),
			seen(question.About(question.Variable, "HOME"), 7, ""),
		},
	}
}

func sampleKey() tableKey {
	return tableKey{store.Key{9}, []KeyPart{{Cause: 5, Name: "1", Sum: [32]byte{1}}}}
}

func TestTableRoundTrip(t *testing.T) {
	table := packInMemory(sampleKey(), layers{}.under(map[string]*stored.Result{"b": sample(), "a": sample()}))
	if !reflect.DeepEqual(table.tableKey, sampleKey()) || table.shared.len() != len(sample().Seen) {
		t.Errorf("got the key %+v and %d observations", table.tableKey, table.shared.len())
	}
	for i, subject := range []string{"a", "b"} { // the first holds its own answer, and the second shares it
		want := sample()
		want.Key = stored.ResultKey(stored.TaskKey(table.rule, subject), want.Seen)
		if subject == "a" {
			want.Seen[0].Detail = nil
		}
		if got := table.row(i); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestLaterLayersOutrankEarlierOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stack layers
	want := map[string]int64{}
	for age := range int64(20) {
		rows := map[string]*stored.Result{}
		for range random.IntN(30) {
			subject := strings.Repeat("a", random.IntN(60))
			rows[subject], want[subject] = &stored.Result{Created: age}, age
		}
		stack = append(stack, packInMemory(sampleKey(), layers{}.under(rows)))
	}
	const newest = 99
	loose := map[string]*stored.Result{}
	for _, subject := range []string{"", "A", "aa", "aaaaa", "b"} {
		loose[subject], want[subject] = &stored.Result{Created: newest}, newest
	}
	var subjects []string
	for subject, got := range stack.under(loose) {
		if subjects = append(subjects, subject); got == loose[subject] {
			continue
		}
		if layer, i := stack.find(subject); got.Created != want[subject] || layer.row(i).Created != want[subject] {
			t.Errorf("%q: merged from layer %d and found in %d, want %d", subject, got.Created, layer.row(i).Created, want[subject])
		}
	}
	if !slices.Equal(subjects, slices.Sorted(maps.Keys(want))) {
		t.Errorf("got the subjects %q", subjects)
	}
}

func FuzzTable(f *testing.F) {
	var seed bytes.Buffer
	rows := layers{}.under(map[string]*stored.Result{"a": sample(), "b": {}})
	numberShared(rows).pack(bufio.NewWriter(&seed), sampleKey(), rows)
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := unpack(data)
		if err != nil {
			return
		}
		again := layers{packInMemory(table.tableKey, layers{table}.under(nil))}
		for subject, want := range (layers{table}).under(nil) {
			layer, i := again.find(subject)
			if layer == nil {
				t.Fatalf("%q is lost", subject)
			}
			if _, got := layer.keyless(i); got == nil || got.Used != want.Used || !reflect.DeepEqual(got.Entry(), want.Entry()) {
				t.Errorf("%q: got %+v, want %+v", subject, got, want)
			}
		}
	})
}
