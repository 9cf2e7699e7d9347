package cache

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func sampleRow() *row {
	blob := store.BlobOf([]byte("output"))
	return &row{
		summary: summary{key: store.Key{1}, created: 2, used: 3, pure: true, failed: true, detail: "why", value: []byte("value"),
			parts: []Part{{Name: "out\xff", Blob: blob}}},
		seen: []observation{
			{Question{AskContent, "a"}, answer{4}, []byte{}},
			{Question{AskListing, "."}, answer{5}, []byte("a\x00b")},
			{Question{AskSelection, spellSelection(settle.Selection{Globs: []string{"*.go"}, FollowLinks: true})}, answer{6}, []byte{}},
			{Question{AskVariable, "HOME"}, answer{7}, []byte{}},
		},
	}
}

func sampleEntries() (result, questions store.Entry) {
	row := sampleRow()
	rule := &boundRule{name: "rule", key: newKey("rule").parts([]KeyPart{Setting("a", "b"), Variable("c", "d")}).sum()}
	return newRecord(rule, "subject", row, []store.Key{{8}}).entry(true), questionSets{questionsOf(row.seen)}.entry(true)
}

// A change here empties every shared store, or worse, misreads it.
func TestGoldenRecords(t *testing.T) {
	const name = "testdata/entries.golden"
	result, questions := sampleEntries()
	stored, err := decodeRecord(result)
	if err != nil {
		t.Fatal(err)
	}
	first, _ := store.Encode(stored.task(), questions)
	second, _ := store.Encode(resultKey(stored.task(), sampleRow().seen), result)
	got := append(first, second...)
	if *update {
		os.WriteFile(name, got, 0o666)
	}
	if want, err := os.ReadFile(name); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s%v", got, want, err)
	}
}

func TestSpellingKeepsEveryFieldOfASelection(t *testing.T) {
	var selection settle.Selection
	for _, field := range reflect.ValueOf(&selection).Elem().Fields() {
		if field.Kind() == reflect.Bool {
			field.SetBool(true)
		} else {
			field.Set(reflect.ValueOf([]string{"\xff", `"quoted"`, "plain"}))
		}
	}
	if got, err := (Question{AskSelection, spellSelection(selection)}).selection(); err != nil || !reflect.DeepEqual(got, selection) {
		t.Errorf("got %+v, %v; want %+v", got, err, selection)
	}
}

func TestForgedRecordsAreRefused(t *testing.T) {
	for _, sets := range []string{
		`[[["content","../secret"]]]`, `[[["listing","/"]]]`, `[[["mtime","a"]]]`, `[[["selection","{"]]]`,
		`[[["content","b"],["content","a"]]]`, `[[],[],[],[],[],[],[],[],[],[],[],[],[],[],[],[],[]]`,
	} {
		if _, err := decodeSets(store.Entry{Record: []byte(`{"kind":"questions/1","sets":` + sets + `}`)}); !store.IsMiss(err) {
			t.Errorf("%s: %v", sets, err)
		}
	}
	unlisted, questions := sampleEntries()
	unlisted.Blobs = nil
	huge := (&record{Kind: resultRecord, Large: &store.Blob{Size: maxValueSize + 1}}).entry(true)
	for _, entry := range []store.Entry{unlisted, questions, huge} {
		if _, err := decodeRecord(entry); !store.IsMiss(err) {
			t.Errorf("%s: %v", entry.Record, err)
		}
	}
}

func FuzzRecord(f *testing.F) {
	result, questions := sampleEntries()
	f.Add([]byte(result.Record))
	f.Add([]byte(questions.Record))
	f.Fuzz(func(t *testing.T, data []byte) {
		entry := store.Entry{Record: data, Blobs: result.Blobs}
		if stored, err := decodeRecord(entry); err == nil {
			again, err := decodeRecord(stored.entry(true))
			if err != nil || !bytes.Equal(again.entry(true).Record, stored.entry(true).Record) {
				t.Errorf("%s does not survive: %v", data, err)
			}
		}
		if sets, err := decodeSets(entry); err == nil {
			if again, err := decodeSets(sets.entry(true)); err != nil || !reflect.DeepEqual(again, sets) {
				t.Errorf("%s does not survive: %v", data, err)
			}
		}
	})
}

func sampleKey() tableKey { return tableKey{store.Key{9}, []KeyPart{Argument("1", "x")}} }

func TestTableRoundTrip(t *testing.T) {
	table := packInMemory(sampleKey(), sortRows(map[string]*row{"b": sampleRow(), "a": sampleRow()}))
	if !reflect.DeepEqual(table.tableKey, sampleKey()) || table.shared.len() != len(sampleRow().seen) {
		t.Errorf("got the key %+v and %d observations", table.tableKey, table.shared.len())
	}
	for i, subject := range []string{"a", "b"} { // the first holds its own answer, and the second shares it
		want := sampleRow()
		want.mapping, want.key = table.mapping, resultKey(taskKey(table.rule, subject), want.seen)
		if subject == "a" {
			want.seen[0].detail = nil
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
		rows := map[string]*row{}
		for range random.IntN(30) {
			subject := strings.Repeat("a", random.IntN(60))
			rows[subject], want[subject] = &row{summary: summary{created: age}}, age
		}
		stack = append(stack, packInMemory(sampleKey(), sortRows(rows)))
	}
	var subjects []string
	for subject, got := range stack.merged {
		subjects = append(subjects, subject)
		if layer, i := stack.find(subject); got.created != want[subject] || layer.row(i).created != want[subject] {
			t.Errorf("%q: merged from layer %d and found in %d, want %d", subject, got.created, layer.row(i).created, want[subject])
		}
	}
	if !slices.Equal(subjects, slices.Sorted(maps.Keys(want))) {
		t.Errorf("got the subjects %q", subjects)
	}
}

func FuzzTable(f *testing.F) {
	f.Add(packInMemory(sampleKey(), sortRows(map[string]*row{"a": sampleRow(), "b": {}})).mapping.Bytes)
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := unpack(&statefile.Payload{Bytes: data})
		if err != nil {
			return
		}
		again := layers{packInMemory(table.tableKey, layers{table}.merged)}
		for subject, want := range (layers{table}).merged {
			layer, i := again.find(subject)
			if layer == nil {
				t.Fatalf("%q is lost", subject)
			}
			if _, got := layer.keyless(i); got == nil || !reflect.DeepEqual(got.summary, want.summary) {
				t.Errorf("%q: got %+v, want %+v", subject, got, want)
			}
		}
	})
}
