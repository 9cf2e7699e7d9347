package cache

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fsclock/fsclock/settle/store"
)

const (
	resultRecord    = "result/1"
	questionsRecord = "questions/1"
	// maxQuestionSets bounds the work of a miss. A set is shared by every version
	// of the inputs that raises the same questions, so few tasks have more than one.
	maxQuestionSets = 16
)

// text is a string that survives JSON even if it is not UTF-8, as file names
// need not be. Such a string, or one that starts with a quote, is Go-quoted.
type text string

func (t text) MarshalText() ([]byte, error) {
	if !utf8.ValidString(string(t)) || strings.HasPrefix(string(t), `"`) {
		return strconv.AppendQuote(nil, string(t)), nil
	}
	return []byte(t), nil
}

func (t *text) UnmarshalText(data []byte) (err error) {
	s := string(data)
	if strings.HasPrefix(s, `"`) {
		s, err = strconv.Unquote(s)
	}
	*t = text(s)
	return err
}

// record is a result as stores hold it. Its key covers its questions and answers.
type record struct {
	Kind    string       `json:"kind"`
	Rule    text         `json:"rule"`
	RuleKey store.Key    `json:"ruleKey"`
	Subject text         `json:"subject"`
	Created int64        `json:"createdUnixNano"`
	Failed  bool         `json:"failed,omitempty"`
	Detail  text         `json:"detail,omitempty"`
	Value   []byte       `json:"value,omitempty"`
	Large   *store.Blob  `json:"valueBlob,omitempty"`
	Parts   []storedPart `json:"parts,omitempty"`
	// Inputs are the answers, less those about variables, which a digest would
	// not hide if they are short. With Nested they serve only the fact stream.
	Inputs []store.Sum `json:"inputs,omitempty"`
	Nested []store.Key `json:"nested,omitempty"`
}

type storedPart struct {
	Name text `json:"name"`
	store.Blob
}

func newRecord(rule *boundRule, subject string, done *row, nested []store.Key) *record {
	r := &record{
		Kind:    resultRecord,
		Rule:    text(rule.name),
		RuleKey: rule.key,
		Subject: text(subject),
		Created: done.created,
		Failed:  done.failed,
		Detail:  text(done.detail),
		Value:   done.value,
		Large:   done.large,
		Nested:  nested,
	}
	for _, part := range done.parts {
		r.Parts = append(r.Parts, storedPart{text(part.Name), part.Blob})
	}
	for _, o := range done.seen {
		if o.Kind != AskVariable {
			r.Inputs = append(r.Inputs, store.Sum(o.answer))
		}
	}
	return r
}

func (r *record) task() store.Key { return taskKey(r.RuleKey, string(r.Subject)) }

func (r *record) summary() summary {
	s := summary{created: r.Created, failed: r.Failed, detail: string(r.Detail), value: r.Value, large: r.Large}
	for _, part := range r.Parts {
		s.parts = append(s.parts, Part{Name: string(part.Name), Blob: part.Blob})
	}
	return s
}

func (r *record) entry(pure bool) store.Entry {
	data, _ := json.Marshal(r) // cannot fail: it is strings, numbers and bytes
	s := r.summary()
	return store.Entry{Record: data, Blobs: s.blobs(), Pure: pure}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", store.ErrCorrupt, fmt.Sprintf(format, args...))
}

// decodeRecord checks all that can be checked of a result without its task.
func decodeRecord(entry store.Entry) (*record, error) {
	r := new(record)
	if err := json.Unmarshal(entry.Record, r); err != nil {
		return nil, corrupt("%v", err)
	}
	s := r.summary()
	switch {
	case r.Kind != resultRecord:
		return nil, corrupt("a record of kind %.40q where a result belongs", r.Kind)
	case len(r.Value) > maxInlineValue, r.Large != nil && (r.Large.Size > maxValueSize || len(r.Value) > 0):
		return nil, corrupt("an oversized value")
	case !slices.Equal(s.blobs(), entry.Blobs):
		return nil, corrupt("a record that does not match its list of blobs")
	}
	return r, nil
}

// questionSets is what a task's key holds: the questions that its results asked,
// the latest first. It is how a checkout with no state knows what to ask.
type questionSets [][]Question

type storedSets struct {
	Kind string             `json:"kind"`
	Sets [][]storedQuestion `json:"sets"`
}

// storedQuestion is a kind and a name.
type storedQuestion [2]text

// with returns the sets led by set, and whether that is new among them.
func (sets questionSets) with(set []Question) (questionSets, bool) {
	if slices.ContainsFunc(sets, func(known []Question) bool { return slices.Equal(known, set) }) {
		return sets, false
	}
	return append(questionSets{set}, sets[:min(len(sets), maxQuestionSets-1)]...), true
}

func (sets questionSets) entry(pure bool) store.Entry {
	stored := storedSets{Kind: questionsRecord}
	for _, set := range sets {
		questions := make([]storedQuestion, len(set))
		for i, q := range set {
			questions[i] = storedQuestion{text(q.Kind.String()), text(q.Name)}
		}
		stored.Sets = append(stored.Sets, questions)
	}
	data, _ := json.Marshal(stored) // cannot fail: it is strings
	return store.Entry{Record: data, Pure: pure}
}

func decodeSets(entry store.Entry) (questionSets, error) {
	var stored storedSets
	if err := json.Unmarshal(entry.Record, &stored); err != nil {
		return nil, corrupt("%v", err)
	}
	if stored.Kind != questionsRecord || len(stored.Sets) > maxQuestionSets {
		return nil, corrupt("%d sets in a record of kind %.40q", len(stored.Sets), stored.Kind)
	}
	sets := make(questionSets, len(stored.Sets))
	for i, questions := range stored.Sets {
		for _, stored := range questions {
			q := Question{Name: string(stored[1])}
			for q.Kind < questionKinds && q.Kind.String() != string(stored[0]) {
				q.Kind++
			}
			if err := q.check(true); err != nil {
				return nil, corrupt("%v", err)
			}
			if n := len(sets[i]); n > 0 && compareQuestions(sets[i][n-1], q) >= 0 {
				return nil, corrupt("questions out of order")
			}
			sets[i] = append(sets[i], q)
		}
	}
	return sets, nil
}

// isQuestionSets tells the two kinds of record apart without decoding either.
func isQuestionSets(entry store.Entry) bool {
	return bytes.HasPrefix(entry.Record, []byte(`{"kind":"`+questionsRecord+`"`))
}
