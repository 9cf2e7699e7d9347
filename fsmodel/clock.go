package fsmodel

import (
	"cmp"
	"sort"
	"time"
)

// Clock is the system's clock. [FS] implements it.
type Clock interface {
	Now() time.Time
	Sleep(time.Duration)
}

const (
	// instant is what a clock read or a stamp takes.
	instant = time.Microsecond
	// dirtyFor is Linux's usual vm.dirty_expire_centisecs.
	dirtyFor = 30 * time.Second
	// epochSec and epochNsec put the first boot on 1 March 2026, off any round
	// time, as real ticks are.
	epochSec, epochNsec = 1772366400, 123456789
)

type clock struct {
	elapsed time.Duration // since the first boot; never goes back
	stepped time.Duration // the sum of all steps of the wall clock
	bootAt  time.Duration
	boots   uint64
	floor   time.Duration // of the last precise multigrain stamp
	ahead   time.Duration // the end of the instant of the last stamp on a precise mount
}

func (c *clock) wall(elapsed time.Duration) time.Time {
	return time.Unix(epochSec, epochNsec).UTC().Add(elapsed + c.stepped)
}

// stampAt is the coarse stamp that a mount would give at some moment.
func (c *clock) stampAt(p *Profile, elapsed time.Duration) time.Time {
	coarse := elapsed.Truncate(p.Tick)
	if p.Multigrain {
		coarse = max(coarse, c.floor)
	}
	return p.stored(c.wall(coarse + p.Skew))
}

// nextStamp is the coarse stamp for a change made now. On a mount that is precise
// enough to tell, it comes after the last clock read.
func (c *clock) nextStamp(p *Profile) time.Time {
	if p.precise() {
		return c.stampAt(p, c.elapsed+instant)
	}
	return c.stampAt(p, c.elapsed)
}

// stamp records a change to n: to its contents if modified, else to its metadata.
func (w *world) stamp(n *node, modified bool) {
	p := w.profile(n)
	now := w.nextStamp(p)
	if p.Multigrain && n.queried && !now.After(n.ctime) {
		w.elapsed += instant
		w.floor = w.elapsed
		now = w.stampAt(p, w.elapsed)
	}
	if p.precise() {
		w.ahead = w.elapsed + instant
	}
	n.queried = false
	if modified {
		n.mtime = now
	}
	n.ctime = now
	if !p.RealCtime {
		n.ctime = n.mtime
	}
}

func (w *world) advance(d time.Duration) {
	w.elapsed += max(d, 0)
	for _, n := range w.nodes {
		if n.dirty && w.elapsed-n.dirtySince >= dirtyFor {
			w.writeBack(n)
		}
	}
}

// tick advances to the first moment at which a mount gives a new stamp.
func (w *world) tick(p *Profile) {
	before := w.stampAt(p, w.elapsed)
	step := max(p.Tick, instant)
	after := func(steps int) time.Duration { return w.elapsed.Truncate(step) + time.Duration(steps+1)*step }
	// A stored step ends within Resolution.
	steps := sort.Search(int(p.Resolution/step)+1, func(steps int) bool { return !w.stampAt(p, after(steps)).Equal(before) })
	w.advance(after(steps) - w.elapsed)
}

// tickTells reports whether a tick now could change how any two times compare. The
// search lets no time pass for one that could not, so its schedule joins the one without it.
//
// On a precise mount a tick is one instant. Each clock read and each change by the subject
// takes an instant too, so it already gets a later time than all before it. The exception
// is a stamp that took no time, such as an edit's: it lies in the instant ahead, and ties
// with whatever comes next unless a tick parts them. That tick tells.
//
// Any other would only add a microsecond to every later time. All times would keep their
// order and their ties, and so would all that a subject derives from those and stores. But
// each place for that tick would give new states, which no fingerprint could match, since
// the subject's files hold times in a form of its own. What is given up is one microsecond
// in the length of a run, and the model's microsecond for a call is arbitrary anyway.
func (c *clock) tickTells(p *Profile) bool { return !p.precise() || c.ahead > c.elapsed }

// Now reads the system's clock, which is precise. A reading takes 1 µs.
func (f *FS) Now() time.Time {
	now, _, _, _ := f.Clocks()
	return now
}

// Clocks reads all the system's clocks at once. The coarse clock is zero unless
// the root's profile has CoarseClock. The boot number is never zero, and origin
// is now less the time since that boot, so only [FS.StepClock] moves it.
func (f *FS) Clocks() (now, coarse time.Time, boot uint64, origin time.Time) {
	_ = f.announce(Op{Kind: opClock}, "") // reading a clock cannot fail
	defer f.process.life.answered()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.process.dead {
		return now, coarse, 1, origin
	}
	f.readClock(cmp.Or(f.process.origin, f.process))
	if f.profile(f.root()).CoarseClock {
		earliest := f.elapsed
		for _, m := range f.mounts {
			earliest = min(earliest, f.elapsed.Truncate(m.profile.Tick))
		}
		coarse = f.wall(earliest)
	}
	return f.wall(f.elapsed), coarse, f.boots + 1, f.wall(f.bootAt)
}

func (c *clock) readClock(reader *process) {
	c.elapsed += instant
	reader.seen.add(uint64(c.elapsed), uint64(c.stepped), c.boots, uint64(c.bootAt))
}

// Sleep is [FS.Advance] as a call of the program under test: the hook sees it.
func (f *FS) Sleep(d time.Duration) {
	_ = f.announce(Op{Kind: opSleep}, "") // sleeping cannot fail
	f.Advance(d)
	f.process.life.answered()
}

// Advance lets d pass at once. Data that has been dirty for [FS.DirtyFor] is written back.
func (f *FS) Advance(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.process.dead {
		f.advance(d)
	}
}

// Tick advances the clock just until every mount gives a new stamp.
func (f *FS) Tick() {
	f.mu.Lock()
	defer f.mu.Unlock()
	start := f.elapsed
	for _, m := range f.mounts {
		if f.stampAt(m.profile, f.elapsed).Equal(f.stampAt(m.profile, start)) {
			f.tick(m.profile)
		}
	}
}

// StepClock sets the clock forward by d, or back if d is negative. No time passes.
func (f *FS) StepClock(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stepped += d
}

// DirtyFor is the longest that written data stays in memory only.
func (f *FS) DirtyFor() time.Duration { return dirtyFor }
