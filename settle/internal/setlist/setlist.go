// Package setlist owns the entries that list question sets in a store: a task's own, and a rule's usual ones.
package setlist

import (
	"bytes"
	"context"
	"iter"
	"sync"

	"github.com/fsclock/fsclock/settle/internal/guard"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// Lists reads and adds to the lists of any store, for one run. It is safe for concurrent use.
type Lists struct {
	// Failed is told of each failure to read, which only costs a miss.
	Failed func(*guard.Store, error)

	groups sync.Map // from a store.Blob to its []question.Question, since tasks share them
	usual  sync.Map // from a rule's key to its *usual
}

func (l *Lists) read(ctx context.Context, from *guard.Store, task store.Key) (sets stored.Sets) {
	entry, err := from.Get(ctx, task)
	if err == nil {
		sets, err = stored.DecodeSets(entry)
	}
	if err != nil {
		l.Failed(from, err)
	}
	return sets
}

// Of yields a task's sets, the latest first.
func (l *Lists) Of(ctx context.Context, from *guard.Store, task store.Key) iter.Seq[[]question.Question] {
	group := func(blob store.Blob) ([]question.Question, error) {
		if known, ok := l.groups.Load(blob); ok {
			return known.([]question.Question), nil
		}
		var content bytes.Buffer
		if err := shelf.ReadBlob(ctx, &content, from, blob); err != nil {
			return nil, err
		}
		questions, err := stored.DecodeGroup(content.Bytes())
		if err == nil {
			l.groups.Store(blob, questions)
		}
		return questions, err
	}
	return func(yield func([]question.Question) bool) {
		for _, set := range l.read(ctx, from, task) {
			if questions, err := set.Questions(group); err != nil {
				l.Failed(from, err)
			} else if !yield(questions) {
				return
			}
		}
	}
}

// Add takes no lock. Of two writers with different new sets one may lose, which
// costs a miss that writes it again.
func (l *Lists) Add(ctx context.Context, to *guard.Store, task store.Key, questions []question.Question, pure bool) error {
	set, contents := stored.NewSet(questions)
	for i, content := range contents { // even if the set is listed, since one may have been lost
		if err := to.PutBytes(ctx, set.Groups[i], content); err != nil {
			return err
		}
	}
	sets, isNew := l.read(ctx, to, task).With(set)
	if !isNew {
		return nil
	}
	return to.Put(ctx, task, sets.Entry(pure))
}
