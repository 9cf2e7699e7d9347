package settle

import (
	"context"
	"slices"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
)

// maxTickWait bounds the wait for a tick. A whole second is not waited out.
const maxTickWait = 50 * time.Millisecond

// tickWaiter finds, for each mount, the latest time that a further change could still repeat.
type tickWaiter struct {
	run    *run
	starts map[*mount]Start
	latest map[*mount]time.Time
}

func (w *Watch) waitOutTick(ctx context.Context, r *run) error {
	t := tickWaiter{r, map[*mount]Start{}, map[*mount]time.Time{}}
	for _, passed := range w.passed {
		t.note(passed.mount, &passed.stat)
	}
	for _, s := range w.before {
		t.noteSnapshot(s)
	}
	// Files that will be named later may have been written a moment ago.
	late := len(w.before) == 0 || slices.ContainsFunc(w.before, func(s *Snapshot) bool { return s.sel.NamesOnly })
	if late {
		w.rootMount = w.passed["."].mount
		t.note(w.rootMount, &Stat{Ctime: disk.TimeOf(t.startNow(w.rootMount).Probe)})
	}

	for m, latest := range t.latest {
		if _, err := r.poll(ctx, maxTickWait, func() bool { return t.startNow(m).Judge(latest) == Settled }); err != nil {
			return err
		}
	}
	if late {
		w.rootStart = r.startNow(w.rootMount)
	}
	return nil
}

// startNow takes a new Start, and remembers it.
func (t *tickWaiter) startNow(m *mount) Start {
	start := t.run.likelyStart(m)
	start.System = start.Probe.Add(Margin) // only the mount's own clock matters here
	t.starts[m] = start
	return start
}

func (t *tickWaiter) noteSnapshot(s *Snapshot) {
	noteFact := func(f fact) {
		for _, m := range s.run.allMounts() {
			if m.volume == f.stamp.ID.Volume {
				t.note(m, &f.stamp.Stat)
			}
		}
	}
	for _, named := range s.named {
		if named.verdict != Settled {
			noteFact(named.fact)
		}
	}
	for _, tree := range s.trees {
		tree.folders(func(f *folder) bool {
			for stored := range f.record.facts {
				if stored.verdict() != Settled && stored.verdict() != Unjudged {
					noteFact(stored.seen(false))
				}
			}
			return true
		})
	}
}

func (t *tickWaiter) note(m *mount, stat *Stat) {
	for _, stamped := range [...]Time{stat.Ctime, stat.Mtime} {
		when := stamped.Time()
		if stamped.Nsec == 0 || m.local && !m.bound(t.run.clock).AfterStart(when) {
			continue // a whole second is too long to wait, and an earlier tick needs no probe
		}
		start, taken := t.starts[m]
		if !taken {
			start = t.startNow(m)
		}
		if start.AfterStart(when) && !start.earlier(-maxTickWait).AfterStart(when) && when.After(t.latest[m]) {
			t.latest[m] = when
		}
	}
}
