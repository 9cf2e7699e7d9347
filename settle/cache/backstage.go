package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/question"
	"github.com/fsclock/fsclock/settle/internal/shelf"
	"github.com/fsclock/fsclock/settle/internal/stored"
	"github.com/fsclock/fsclock/settle/store"
)

func init() {
	backstage.OfTask = func(t interface{ Subject() string }) backstage.Task { return taskBackstage{t.(*Task)} }
	backstage.OfCache = func(c interface{ Index() *settle.Index }) backstage.Cache { return cacheBackstage{c.(*Cache)} }
	backstage.Seen = func(r interface{ Key() store.Key }) []question.Observation {
		return r.(interface{ seen() []question.Observation }).seen()
	}
}

func (r Result[T]) seen() []question.Observation { return r.trace.full().Seen }

type taskBackstage struct{ *Task }

func (t taskBackstage) Scan(s settle.Selection) (*settle.Snapshot, error) { return t.run.scan(s) }

func (t taskBackstage) EndsWithWork() { t.endsWithWork = true }

func (t taskBackstage) IsNew() bool { return t.isNew }

func (t taskBackstage) Asker() *question.Asker { return t.run.asker }

func (t taskBackstage) Record(seen ...question.Observation) { t.record(seen...) }

func (t taskBackstage) StoreAs(part func(stored.Result) []*stored.Result) {
	t.part = part
	t.run.cache.counts.misses.Add(-1) // those that it stands for were counted
}

func (t taskBackstage) Changed(path string) { t.spoil(changed(path)) }

func (t taskBackstage) Variant(name string) { t.ask(question.About(question.Variant, name)) }

func (t taskBackstage) InputChanged() bool {
	reason := t.notStored()
	return reason != nil && reason.Cause == InputChanged
}

func (t taskBackstage) KeepLocal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.local = true
}

type cacheBackstage struct{ *Cache }

func (c cacheBackstage) OpenBlobs() (shelf.BlobFolder, error) { return c.dir.Files.OpenBlobs() }

func (c cacheBackstage) Restored(result store.Key, name string, blob store.Blob) {
	c.narrator.RestoredPart(result, name, blob)
}

func (c cacheBackstage) Surround(with question.Surroundings) { c.surroundings = with }

func (c cacheBackstage) ruleNamed(name string) *boundRule {
	rules := c.rules.Load().byName
	return rules[slices.IndexFunc(rules, func(rule *boundRule) bool { return rule.name == name })]
}

func (c cacheBackstage) Holds(ctx context.Context, name, subject string) (holds bool, whyNot []fmt.Stringer) {
	b := batch[[]byte]{rule: new(Rule[[]byte]), bound: c.ruleNamed(name), run: newRun(ctx, c.Cache), cache: c.Cache}
	defer b.run.finish()
	b.run.ownSetsOnly = true
	l := b.look(b.newLookup(subject, nil))
	if l.found != nil {
		return true, nil
	}
	for _, reason := range l.miss.reasons(subject) {
		whyNot = append(whyNot, reason)
	}
	return false, whyNot
}

func (c cacheBackstage) Supersede(ctx context.Context, name, subject string, keep store.Key) error {
	rule := c.ruleNamed(name)
	if err := ctx.Err(); err != nil || rule.table == nil {
		return err
	}
	run := newRun(ctx, c.Cache)
	defer run.finish()
	search := search{run: run, rule: rule, subject: subject, expected: rule.expected(subject)}
	for set := range search.sets(c.local) {
		if found, _ := search.fetch(c.local, set); found != nil && found.Key != keep {
			if err := c.dir.Remove(found.Key); err != nil {
				return err
			}
			c.narrator.Removed(cachefact.RemovedReleased, found.Key)
		}
	}
	return nil
}

func (c cacheBackstage) UnpinAll(ctx context.Context) error {
	if !c.enabled() {
		return errDisabled
	}
	pins, err := c.dir.Pins()
	for _, key := range pins {
		err = cmp.Or(err, c.Unpin(ctx, key))
	}
	return err
}
