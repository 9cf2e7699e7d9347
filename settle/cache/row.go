package cache

import (
	"bytes"
	"strings"
	"time"

	"github.com/fsclock/fsclock/settle/internal/statefile"
	"github.com/fsclock/fsclock/settle/store"
)

const (
	// maxInlineValue keeps the table small, yet holds any ordinary list of findings.
	maxInlineValue = 64 << 10
	// maxValueSize bounds what a record can make us allocate. Parts have no such bound.
	maxValueSize = 1 << 30
)

// summary is a result without its questions.
type summary struct {
	key     store.Key
	created int64 // Unix nanoseconds
	used    int64 // Unix seconds: when the store was last told of a use
	pure    bool
	failed  bool
	detail  string
	value   []byte      // encoded; it may be mapped
	large   *store.Blob // in place of value
	parts   []Part
}

// row is a result with the answers under which it holds. It is not changed once shared.
type row struct {
	summary
	seen []observation // in order of question

	mapping *statefile.Payload // keeps value and the details valid
}

func (s *summary) refreshDue(now time.Time) bool {
	age := now.Unix() - s.used
	return max(age, -age) >= int64(store.RefreshEvery/time.Second)
}

// blobs lists everything that the result needs beyond its record.
func (s *summary) blobs() (blobs []store.Blob) {
	if s.large != nil {
		blobs = append(blobs, *s.large)
	}
	for _, part := range s.parts {
		blobs = append(blobs, part.Blob)
	}
	return blobs
}

// output is the digest of what a result gives, whatever it came from.
func (s *summary) output() store.Sum {
	value := store.BlobOf(s.value)
	if s.large != nil {
		value = *s.large
	}
	key := newKey("output").digest("value", value.Sum)
	if s.failed {
		key = key.text("failed", s.detail)
	}
	for _, part := range s.parts {
		key = key.text("part", part.Name).digest("content", part.Blob.Sum)
	}
	return key.sum()
}

func compareParts(a, b Part) int     { return strings.Compare(a.Name, b.Name) }
func compareKeys(a, b store.Key) int { return bytes.Compare(a[:], b[:]) }
