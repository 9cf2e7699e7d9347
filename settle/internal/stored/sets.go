package stored

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	setsPrefix = "questions/"
	// The later format has groups. An entry with none is written in the first.
	setsFormat, groupedSetsFormat = setsPrefix + "1", setsPrefix + "3"
	// maxSets bounds the work of a miss. A set is shared by every version
	// of the inputs that raises the same questions, so few tasks have more than one.
	maxSets = 16
	// minGroup is the fewest questions that are worth a blob.
	minGroup = 32
	// MaxGroupSize bounds what an entry can make us allocate.
	MaxGroupSize = 1 << 30
)

// Sets is what a task's key holds: the questions that its results asked,
// the latest first. It is how a checkout with no state knows what to ask.
type Sets []Set

// Set is the questions of one result. A trace raises thousands, and most are the
// same for every task, so those about one top-level folder lie in a blob.
type Set struct {
	Inline []question.Question
	Groups []store.Blob
}

type storedSets struct {
	Kind   string             `json:"kind"`
	Sets   [][]storedQuestion `json:"sets"`
	Groups [][]store.Blob     `json:"groups,omitempty"` // for each set
}

// storedQuestion is a kind and a name.
type storedQuestion [2]wire.Text

// NewSet also returns the content of each group. The questions are in order.
func NewSet(questions []question.Question) (set Set, contents [][]byte) {
	byFolder := map[string][]question.Question{}
	for _, q := range questions {
		if folder := topFolder(q); folder != "" {
			byFolder[folder] = append(byFolder[folder], q)
		}
	}
	for _, q := range questions {
		if len(byFolder[topFolder(q)]) < minGroup {
			set.Inline = append(set.Inline, q)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if group := byFolder[folder]; len(group) >= minGroup {
			var content []byte // not JSON, which was a third of the time before a miss could start
			for _, q := range group {
				content = wire.AppendString(wire.AppendString(content, q.Kind.String()), q.StoredName())
			}
			set.Groups, contents = append(set.Groups, store.BlobOf(content)), append(contents, content)
		}
	}
	return set, contents
}

// topFolder is "" for a question that no trace raised.
func topFolder(q question.Question) string {
	if !q.Kind.Traced() || q.Name == "" {
		return ""
	}
	if end := strings.IndexByte(q.Name[1:], '/'); end >= 0 {
		return q.Name[:1+end]
	}
	return "."
}

// Questions returns the whole set, in order.
func (s Set) Questions(group func(store.Blob) ([]question.Question, error)) ([]question.Question, error) {
	questions := s.Inline
	for _, blob := range s.Groups {
		more, err := group(blob)
		if err != nil {
			return nil, err
		}
		questions = merge(questions, more)
	}
	return questions, nil
}

// merge returns the questions of two lists that are each in order.
func merge(many, few []question.Question) []question.Question {
	if len(many) < len(few) {
		many, few = few, many
	}
	merged := make([]question.Question, 0, len(many)+len(few))
	for _, q := range few {
		i, found := slices.BinarySearchFunc(many, q, question.Compare)
		if merged, many = append(merged, many[:i]...), many[i:]; !found {
			merged = append(merged, q)
		}
	}
	return append(merged, many...)
}

// With returns the sets led by set, and whether that is new among them.
func (sets Sets) With(set Set) (Sets, bool) {
	if slices.ContainsFunc(sets, func(known Set) bool {
		return slices.Equal(known.Inline, set.Inline) && slices.Equal(known.Groups, set.Groups)
	}) {
		return sets, false
	}
	return append(Sets{set}, sets[:min(len(sets), maxSets-1)]...), true
}

func (sets Sets) Entry(pure bool) store.Entry {
	stored, entry := storedSets{Kind: groupedSetsFormat}, store.Entry{Pure: pure}
	for _, set := range sets {
		stored.Sets, stored.Groups = append(stored.Sets, encodeQuestions(set.Inline)), append(stored.Groups, set.Groups)
		entry.Blobs = append(entry.Blobs, set.Groups...)
	}
	if len(entry.Blobs) == 0 {
		stored.Kind, stored.Groups = setsFormat, nil
	}
	slices.SortFunc(entry.Blobs, func(a, b store.Blob) int {
		return cmp.Or(bytes.Compare(a.Sum[:], b.Sum[:]), cmp.Compare(a.Size, b.Size))
	})
	entry.Blobs = slices.Compact(entry.Blobs)
	entry.Record, _ = json.Marshal(stored) // cannot fail: it is strings and numbers
	return entry
}

func encodeQuestions(questions []question.Question) []storedQuestion {
	stored := make([]storedQuestion, len(questions))
	for i, q := range questions {
		stored[i] = storedQuestion{wire.Text(q.Kind.String()), wire.Text(q.StoredName())}
	}
	return stored
}

func DecodeSets(entry store.Entry) (sets Sets, err error) {
	var stored storedSets
	if err := json.Unmarshal(entry.Record, &stored); err != nil {
		return nil, corrupt("%v", err)
	}
	isGrouped := stored.Kind == groupedSetsFormat && len(stored.Groups) == len(stored.Sets)
	if stored.Kind != setsFormat && !isGrouped || len(stored.Sets) > maxSets {
		return nil, corrupt("%d sets in a record of kind %.40q", len(stored.Sets), stored.Kind)
	}
	sets = make(Sets, len(stored.Sets))
	for i, questions := range stored.Sets {
		if sets[i].Inline, err = decodeQuestions(questions); err != nil {
			return nil, err
		}
		if isGrouped && len(stored.Groups[i]) > 0 {
			sets[i].Groups = stored.Groups[i]
		}
		if slices.ContainsFunc(sets[i].Groups, func(blob store.Blob) bool { return blob.Size > MaxGroupSize || !slices.Contains(entry.Blobs, blob) }) {
			return nil, corrupt("a record that does not match its list of blobs")
		}
	}
	return sets, nil
}

// DecodeGroup reads one of the contents that NewSet returned.
func DecodeGroup(content []byte) ([]question.Question, error) {
	var stored []storedQuestion
	reader := wire.NewReader(content)
	for reader.Left() > 0 {
		stored = append(stored, storedQuestion{wire.Text(reader.String()), wire.Text(reader.String())})
	}
	if err := reader.End(); err != nil {
		return nil, corrupt("%v", err)
	}
	return decodeQuestions(stored)
}

func decodeQuestions(stored []storedQuestion) (questions []question.Question, err error) {
	questions = slices.Grow(questions, len(stored))
	for _, pair := range stored {
		q := question.FromStored(question.KindNamed(string(pair[0])), string(pair[1]))
		if err := q.Check(true); err != nil {
			return nil, corrupt("%v", err)
		}
		if n := len(questions); n > 0 && question.Compare(questions[n-1], q) >= 0 {
			return nil, corrupt("questions out of order")
		}
		questions = append(questions, q)
	}
	return questions, nil
}

// IsSets tells the two kinds of entry apart without decoding either.
func IsSets(entry store.Entry) bool {
	return bytes.HasPrefix(entry.Record, []byte(`{"kind":"`+setsPrefix))
}
