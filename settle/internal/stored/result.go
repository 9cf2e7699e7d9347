// Package stored owns the forms in which the cache keeps things in a store: a
// result, its value, a task's question sets, and the keys that they lie under.
package stored

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	resultFormat = "result/1"
	// MaxInlineValue keeps the table small, yet holds any ordinary list of findings.
	MaxInlineValue = 64 << 10
	// MaxValueSize bounds what an entry can make us allocate. Parts have no such bound.
	MaxValueSize = 1 << 30
)

// Result is what a task gave, with the answers under which it holds. It is not
// changed once shared.
type Result struct {
	Format  string      `json:"kind"`
	Rule    wire.Text   `json:"rule"`
	RuleKey store.Key   `json:"ruleKey"`
	Subject wire.Text   `json:"subject"`
	Created int64       `json:"createdUnixNano"`
	Failed  bool        `json:"failed,omitempty"`
	Detail  wire.Text   `json:"detail,omitempty"`
	Value   []byte      `json:"value,omitempty"`
	Large   *store.Blob `json:"valueBlob,omitempty"` // in place of Value
	Parts   []Part      `json:"parts,omitempty"`
	// Inputs are the answers, less those about variables, which a digest would not hide
	// if they are short. Like Nested and Rule they serve only facts, and no table has them.
	Inputs []store.Sum `json:"inputs,omitempty"`
	Nested []store.Key `json:"nested,omitempty"`

	// An entry is found under Key, which covers Seen, so it need not hold them.
	Key  store.Key              `json:"-"`
	Seen []question.Observation `json:"-"` // in order of question
	Pure bool                   `json:"-"`
	Used int64                  `json:"-"` // Unix seconds: when the store was last told of a use
}

// Part is a named blob that belongs to a result.
type Part struct {
	Name wire.Text `json:"name"`
	store.Blob
}

// TaskKey is where a task's question sets are stored.
func TaskKey(rule store.Key, subject string) store.Key {
	return wire.NewKey("task").Digest("rule", rule).Text("subject", subject).Sum()
}

// UsualKey is where the question sets are stored that many tasks of a rule share.
func UsualKey(rule store.Key) store.Key { return wire.NewKey("usual").Digest("rule", rule).Sum() }

// ResultKey is where the result for one set of answers is stored.
func ResultKey(task store.Key, seen []question.Observation) store.Key {
	key, hash := wire.NewKey("result").Digest("task", task), sha256.New()
	for _, o := range seen {
		hash.Write(key) // piece by piece, since a trace has thousands
		key = key[:0].Text(o.Kind.String(), o.StoredName()).Digest("answer", o.Answer)
	}
	hash.Write(key)
	return store.Key(hash.Sum(key[:0]))
}

// CompareKeys gives the order in which a store lists its keys.
func CompareKeys(a, b store.Key) int { return bytes.Compare(a[:], b[:]) }

// Task is the key of the task that gave a result.
func (r *Result) Task() store.Key { return TaskKey(r.RuleKey, string(r.Subject)) }

// blobs lists everything that the result needs beyond its entry.
func (r *Result) blobs() (blobs []store.Blob) {
	if r.Large != nil {
		blobs = append(blobs, *r.Large)
	}
	for _, part := range r.Parts {
		blobs = append(blobs, part.Blob)
	}
	return blobs
}

// Output is the digest of what a result gives, whatever it came from.
func (r *Result) Output() store.Sum {
	value := store.BlobOf(r.Value)
	if r.Large != nil {
		value = *r.Large
	}
	key := wire.NewKey("output").Digest("value", value.Sum)
	if r.Failed {
		key = key.Text("failed", string(r.Detail))
	}
	for _, part := range r.Parts {
		key = key.Text("part", string(part.Name)).Digest("content", part.Blob.Sum)
	}
	return key.Sum()
}

// Seal fills in all that follows from a new result's task and answers.
func (r *Result) Seal() {
	r.Format, r.Key = resultFormat, ResultKey(r.Task(), r.Seen)
	var traced []byte
	for _, o := range r.Seen {
		if o.Kind.Traced() {
			traced = append(traced, o.Answer[:]...)
		} else if o.Kind != question.Variable {
			r.Inputs = append(r.Inputs, store.Sum(o.Answer))
		}
	}
	if traced != nil { // one for them all, or every task would store its toolchain's
		r.Inputs = append(r.Inputs, store.BlobOf(traced).Sum)
	}
}

// Entry gives the stored form of a sealed result.
func (r *Result) Entry() store.Entry {
	data, _ := json.Marshal(r) // cannot fail: it is strings, numbers and bytes
	return store.Entry{Record: data, Blobs: r.blobs(), Pure: r.Pure}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", store.ErrCorrupt, fmt.Sprintf(format, args...))
}

// DecodeResult checks all that can be checked of a result without its task.
func DecodeResult(entry store.Entry) (*Result, error) {
	r := &Result{Pure: entry.Pure}
	if err := json.Unmarshal(entry.Record, r); err != nil {
		return nil, corrupt("%v", err)
	}
	switch {
	case r.Format != resultFormat:
		return nil, corrupt("a record of kind %.40q where a result belongs", r.Format)
	case len(r.Value) > MaxInlineValue, r.Large != nil && (r.Large.Size > MaxValueSize || len(r.Value) > 0):
		return nil, corrupt("an oversized value")
	case !slices.Equal(r.blobs(), entry.Blobs):
		return nil, corrupt("a record that does not match its list of blobs")
	}
	return r, nil
}
