// Package backstage gives package command the calls of package cache that no other program needs.
package backstage

import (
	"context"
	"fmt"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

// Task is what a command needs of a *cache.Task, beyond its public methods.
type Task interface {
	// Scan returns the run's snapshot of a selection, the one that Observe uses. It
	// records nothing, so the selection must also be given to Observe.
	Scan(settle.Selection) (*settle.Snapshot, error)
	// EndsWithWork says that the task does little after the work that it observes, and reports no
	// access. Another may then start while it waits for a check of its inputs that many tasks share.
	EndsWithWork()
	// IsNew reports whether the task runs for some other reason than a change to its last result's inputs.
	IsNew() bool
	// Asker and Record serve a task that vouches for its own answers, as by a trace.
	Asker() *question.Asker
	Record(...question.Observation)
	// StoreAs has other results stored in place of the task's. The rest may need the first.
	StoreAs(part func(whole stored.Result) []*stored.Result)
	// Changed spoils the result, since an input changed during the task.
	Changed(path string)
	// InputChanged reports whether the result is spoiled since an input changed during the task.
	InputChanged() bool
	// KeepLocal keeps the result from the remote, though its rule is pure.
	KeepLocal()
	// Variant stores the result beside others that got the same answers, rather than
	// in their place. Rule.Fits chooses among them.
	Variant(name string)
}

// Cache is the same for a *cache.Cache.
type Cache interface {
	// Supersede removes from the local store a task's results whose answers hold now,
	// but for one. A new result replaces only one that asked the same questions.
	Supersede(ctx context.Context, rule, subject string, keep store.Key) error
	// UnpinAll removes every pin. A pinned result whose
	// inputs have since changed can be reached in no other way.
	UnpinAll(context.Context) error
	// Holds looks for a result that holds now, and counts nothing. Each reason is a cache.Reason.
	Holds(ctx context.Context, rule, subject string) (holds bool, whyNot []fmt.Stringer)
	// Surround must come before a run that meets a trace's questions.
	Surround(question.Surroundings)
	// OpenBlobs opens the local store's blobs, unchecked.
	OpenBlobs() (shelf.BlobFolder, error)
	// Restored puts the use of a result's part in the fact stream.
	Restored(result store.Key, name string, blob store.Blob)
}

// Package cache sets these. It imports this one, so they cannot name its types.
var (
	OfTask  func(task interface{ Subject() string }) Task
	OfCache func(cache interface{ Index() *settle.Index }) Cache
	// Seen returns the questions of a cache.Result with their answers.
	Seen func(result interface{ Key() store.Key }) []question.Observation
)
