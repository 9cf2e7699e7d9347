package cache

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/fsclock/fsclock/settle/internal/lastresult"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/store"
)

// Purity is what a rule promises about its results. The settlevet command checks
// that a rule's code keeps the promise.
type Purity uint8

const (
	// Unverified promises nothing, so the rule runs every time.
	Unverified Purity = iota
	// Local results follow from the task's questions on this machine. They are
	// reused, and never sent to or taken from a remote.
	Local
	// Pure results follow from the task's questions on any machine, and may be shared.
	Pure
)

func enumName[E ~uint8](value E, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("unknown(%d)", uint8(value))
}

// Rule is a kind of work. Applied to a subject, such as a file's name, it is a task.
// A subject spelled "./x", "a/../x" or absolutely in the root can be given to Task.FS as it is.
// Its fields must not change once a Cache has run or planned any rule.
//
// A []byte or string result is stored as it is. Any other T is stored by the
// MarshalBinary and UnmarshalBinary methods of *T, or else as JSON, and only if
// it comes back from that form deeply equal, or equal by its own Equal method.
// An empty slice or map may come back nil, or the reverse; the first result then has it so too.
type Rule[T any] struct {
	// Name is unique within the program.
	Name   string
	Purity Purity
	// Key is whatever can change this rule's results, beyond its questions and Options.Key.
	Key []KeyPart
	// Outside lets question sets from the remote scan folders outside the root.
	Outside bool

	// Do does the work. An error, like a panic, stores nothing; for a failure
	// that is a result, call Task.Fail.
	Do func(*Task) (T, error)
	// Expect, if set, guesses the questions that Do will ask. A right guess halves
	// the entries in a remote store, and the calls to fetch them. A wrong one costs only time.
	Expect func(subject string) []Question

	// Fits, if set, says whether a result whose answers hold can be used as things
	// are, and changes nothing. The first that fits is the one that Accept sees,
	// except that a task's last result goes straight to Accept.
	Fits func(context.Context, Result[T]) error
	// Accept, if set, sees each result that is about to be reused, on several
	// goroutines at once. It is the place to restore files. If it fails, the task
	// runs instead. It must notice a missing or damaged part itself, since only
	// without it does the cache read the parts through first. A nested rule's
	// Accept is not called when its caller's result is reused.
	Accept func(context.Context, Result[T]) error
}

// AnyRule is a *Rule of any result type.
type AnyRule interface {
	bind() (*boundRule, error)
}

// boundRule is a rule's declaration as it stood at the first run, and its place in one cache.
type boundRule struct {
	name    string
	purity  Purity
	outside bool
	parts   []KeyPart
	expect  func(subject string) []Question

	key   store.Key
	table *lastresult.Table // nil if the rule is not cached
}

func (r *Rule[T]) bind() (*boundRule, error) {
	switch {
	case r == nil || r.Name == "":
		return nil, errors.New("cache: a rule has no Name")
	case r.Do == nil:
		return nil, fmt.Errorf("cache: rule %q has no Do", r.Name)
	case r.Purity > Pure:
		return nil, fmt.Errorf("cache: rule %q has purity %d", r.Name, r.Purity)
	}
	declared := []KeyPart{Setting("purity", enumName(r.Purity, "unverified", "local", "pure")), Setting("result type", reflect.TypeFor[T]().String())}
	return &boundRule{name: r.Name, purity: r.Purity, outside: r.Outside, expect: r.Expect, parts: slices.Concat(declared, r.Key)}, nil
}

// expected returns a subject's likely questions, in order. No store needs to list those.
func (r *boundRule) expected(subject string) (questions []question.Question) {
	if r.expect == nil {
		return nil
	}
	for _, q := range r.expect(subject) {
		if questions = append(questions, q.internal()); q.internal().Check(true) != nil {
			return nil
		}
	}
	slices.SortFunc(questions, question.Compare)
	return slices.Compact(questions)
}

// Run reuses or computes the result for one subject.
func (r *Rule[T]) Run(ctx context.Context, c *Cache, subject string) (result Result[T], err error) {
	for result, err = range r.Each(ctx, c, []string{subject}) {
	}
	return result, err
}

// Each reuses or computes a result for each subject, and yields them in that
// order, each as soon as it is ready. Tasks run in parallel, so none may depend on
// what another writes. An error is that task's alone, and the rest go on. Leaving
// the loop cancels them and waits. A rule's panic is raised again in the caller.
func (r *Rule[T]) Each(ctx context.Context, c *Cache, subjects []string) iter.Seq2[Result[T], error] {
	return func(yield func(Result[T], error) bool) {
		run := newRun(ctx, c)
		defer run.finish()
		b, err := newBatch(r, run)
		if err != nil {
			for _, subject := range subjects {
				if !yield(Result[T]{Subject: subject}, err) {
					return
				}
			}
			return
		}
		b.begin(subjects)
		b.deliver(yield)
	}
}

// Call reuses or computes a result from inside another task. Its questions
// become the caller's too, whether it runs or not, and so does any loss of purity.
func (r *Rule[T]) Call(caller *Task, subject string) (value T, err error) {
	// An error or a panic that the caller survives may not happen next time.
	reason := &Reason{Cause: NestedFailed, Name: r.Name}
	defer func() { caller.spoil(reason) }()

	b, err := newBatch(r, caller.run)
	if err != nil {
		return value, err
	}
	for t := caller; t != nil; t = t.caller {
		if t.rule == b.bound && t.subject == subject {
			return value, fmt.Errorf("cache: rule %q calls itself for %q", r.Name, subject)
		}
	}
	result, err := b.finish(b.look(b.newLookup(subject, caller)))
	if err != nil {
		return result.Value, err
	}
	if reason = result.NotStored; reason == nil {
		caller.inherit(result.trace.result)
	}
	return result.Value, nil
}
