package audit

import (
	"context"
	"fmt"
	"time"
)

// A version is the digit that the input holds, before a newline. All versions
// have one size, which would otherwise give an edit away.
type version byte

const (
	original version = '1'
	interim  version = '2'
	final    version = '3'
)

func (v version) bytes() []byte { return []byte{byte(v), '\n'} }

// An oracle holds a subject's answers from scratch.
type oracle struct {
	answers map[version]string
	// slowest is the longest that one of those runs took.
	slowest time.Duration
}

// consult runs the subject from scratch on each version. It refuses a subject
// whose answers would make every try stale, or none.
func (a *auditor) consult(ctx context.Context, subject Subject) (*oracle, error) {
	o := &oracle{answers: make(map[version]string)}
	for _, content := range []version{original, interim, final, final} {
		t := a.newTrial(ctx, subject, content)
		began := time.Now()
		result := t.run()
		if t.err != nil {
			return nil, t.err
		}
		o.slowest = max(o.slowest, time.Since(began))
		if earlier, ok := o.answers[content]; ok && earlier != result.Output {
			return nil, fmt.Errorf("%s printed %.80q and then %.80q for the same input; "+
				"its output must not depend on the time or on its folder", subject.Name, earlier, result.Output)
		}
		o.answers[content] = result.Output
	}
	if same := o.answers[final]; same == o.answers[original] || same == o.answers[interim] {
		return nil, fmt.Errorf("%s printed %.80q for two different inputs; it must print something derived from the file %s",
			subject.Name, same, a.Input)
	}
	return o, nil
}
