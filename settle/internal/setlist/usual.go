package setlist

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/internal/wire"
	"github.com/fsclock/fsclock/settle/store"
)

// Most tasks of a rule ask the same questions, but for the name of their subject. Such a
// usual set is listed once, for the rule, which halves the files that those tasks store.
const (
	subjectName = "{}"
	// leastTasks is how many in one run must have asked a set before it counts as usual.
	leastTasks = 256
	// Each miss tries every usual set, so they are few and small. None is ever dropped for another.
	maxUsual, maxQuestions = 8, 64
	// maxCounted bounds the memory of a run whose tasks all ask something else.
	maxCounted = 1024
)

// usual is what one run knows of one rule's usual sets.
type usual struct {
	reading sync.Once
	before  stored.Sets // as the run found them

	mu     sync.Mutex
	listed stored.Sets
	askers map[[32]byte]int // of each set that is not listed
}

func (l *Lists) usualOf(ctx context.Context, in *guard.Store, rule store.Key) *usual {
	held, known := l.usual.Load(rule)
	if !known {
		held, _ = l.usual.LoadOrStore(rule, &usual{askers: map[[32]byte]int{}})
	}
	u := held.(*usual)
	u.reading.Do(func() {
		u.before = l.read(ctx, in, stored.UsualKey(rule))
		u.listed = u.before
	})
	return u
}

// renamed returns a set in which the questions about one name are about another, or nil if no task could ask those.
func renamed(set []question.Question, from, to string) []question.Question {
	set = append([]question.Question{}, set...)
	for i := range set {
		if q := &set[i]; q.Name == from && from != "" {
			if q.Name = to; q.Check(true) != nil {
				return nil
			}
		}
	}
	slices.SortFunc(set, question.Compare)
	return slices.Compact(set)
}

// Usual yields a rule's usual sets as they are for one subject. Only the local store has any.
func (l *Lists) Usual(ctx context.Context, local *guard.Store, rule store.Key, subject string) iter.Seq[[]question.Question] {
	return func(yield func([]question.Question) bool) {
		for _, set := range l.usualOf(ctx, local, rule).before {
			if questions := renamed(set.Inline, subjectName, subject); questions != nil && !yield(questions) {
				return
			}
		}
	}
}

// AddUsual reports whether Usual leads later runs to a task's questions, so that it needs no list of its own.
func (l *Lists) AddUsual(ctx context.Context, local *guard.Store, rule store.Key, subject string, questions []question.Question) bool {
	if len(questions) > maxQuestions {
		return false
	}
	set := stored.Set{Inline: renamed(questions, subject, subjectName)}
	if set.Inline == nil || !slices.Equal(renamed(set.Inline, subjectName, subject), questions) {
		return false
	}
	u := l.usualOf(ctx, local, rule)
	u.mu.Lock()
	defer u.mu.Unlock()
	if _, isNew := u.listed.With(set); !isNew || len(u.listed) >= maxUsual {
		return !isNew
	}
	var name wire.Key
	for _, q := range set.Inline {
		name = name.Text(q.Kind.String(), q.StoredName())
	}
	if len(u.askers) == maxCounted {
		clear(u.askers)
	}
	if u.askers[name.Sum()]++; u.askers[name.Sum()] < leastTasks {
		return false
	}
	// Another process may have added one. If it does so now, one of us loses, as in Add.
	sets, isNew := l.read(ctx, local, stored.UsualKey(rule)).With(set)
	if isNew && (len(sets) > maxUsual || local.Put(ctx, stored.UsualKey(rule), sets.Entry(false)) != nil) {
		delete(u.askers, name.Sum())
		return false
	}
	u.listed = sets
	return true
}
