package cache

import (
	"bytes"
	"flag"
	"os"
	"reflect"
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

func packRows(t testing.TB, rows map[string]*row) []byte {
	var file bytes.Buffer
	if _, err := pack(&file, []KeyPart{Argument("1", "x")}, rows); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestTableRoundTrip(t *testing.T) {
	mapping := &statefile.Payload{Bytes: packRows(t, map[string]*row{"b": sampleRow(), "a": sampleRow()})}
	table, err := unpack(mapping)
	if err != nil {
		t.Fatal(err)
	}
	want := sampleRow()
	want.mapping = mapping
	if got := table.row(table.find("b", 0)); !reflect.DeepEqual(got, want) || table.names.len() != len(want.seen) {
		t.Errorf("got %+v among %d observations, want %+v", got, table.names.len(), want)
	}
}

func FuzzTable(f *testing.F) {
	f.Add(packRows(f, map[string]*row{"a": sampleRow(), "b": {}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := unpack(&statefile.Payload{Bytes: data})
		if err != nil {
			return
		}
		rows := map[string]*row{}
		table.addRows(rows)
		again, err := unpack(&statefile.Payload{Bytes: packRows(t, rows)})
		if err != nil {
			t.Fatal(err)
		}
		for subject, want := range rows {
			if got := again.row(again.find(subject, 0)); got == nil || !reflect.DeepEqual(got.summary, want.summary) {
				t.Errorf("%q: got %+v, want %+v", subject, got, want)
			}
		}
	})
}
