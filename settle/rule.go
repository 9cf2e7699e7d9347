package settle

import (
	"math/rand/v2"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
)

// This file is the rule, in the order of the argument in doc.go: when a stamp may
// be recorded, how long it holds, when it is believed, what a step of the clock
// undoes, and what is known of a file that was named only after some work.

// stamp takes the steps that come before reading, in the only safe order: probe,
// stat the handle, test for a writer. The caller then reads from that handle.
//
// A writer test before the probe misses a writer that maps the file in between,
// and one after the read misses a writer that has finished by then.
func (p *pass) stamp(open disk.Handle) (index.Stamp, Verdict, error) {
	probesBefore := p.probes.Load()
	raw, direct, err := disk.StatDirect(open)
	if err != nil {
		return index.Stamp{}, Unjudged, err
	}
	m, err := p.mountOf(raw.Device, open.Mount)
	if err != nil {
		return index.Stamp{}, Unjudged, err
	}
	switch {
	case !raw.Mode.IsRegular() && !raw.Mode.IsDir():
		return index.Stamp{Stat: m.Stat(raw)}, NotRegular, nil
	case !m.policy.Trusted || !p.tested(m).Trusted:
		return index.Stamp{Stat: m.Stat(raw)}, UntrustedMount, nil
	}

	p.probe(m)
	if m.probeNumber > probesBefore { // that stat only served to find the mount
		if raw, err = open.Stat(); err != nil {
			return index.Stamp{}, Unjudged, err
		}
	}
	stamp := index.Stamp{Stat: m.Stat(raw), Scope: m.oldScope}
	if verdict := m.judge(m.start, &stamp.Stat); verdict != Settled {
		return stamp, verdict, nil
	}
	young := m.judge(m.start.earlier(p.tested(m).YoungFor), &stamp.Stat) != Settled
	if young {
		stamp.Scope = m.youngScope
	}
	switch {
	case raw.Mode.IsDir():
		return stamp, Settled, nil
	case direct:
		return stamp, DirectAccess, nil
	}
	return stamp, m.judgeWriters(open, &stamp.Stat, young), nil
}

// judge applies a Start to the times that decide on this mount. A real change
// time decides alone, so that an mtime in the future or in 1985 settles normally.
func (m *mount) judge(start Start, stat *index.Stat) Verdict {
	verdict := start.judge(stat.Ctime.Time())
	if verdict == Settled && (!m.realCtime || stat.Ctime == Time{}) {
		return start.judge(stat.Mtime.Time())
	}
	return verdict
}

// judgeWriters finds out whether anyone could change a file under the stamp that it has.
func (m *mount) judgeWriters(open disk.Handle, stat *index.Stat, young bool) Verdict {
	if m.counter == generationCount && stat.Sequence == 0 { // it is mapped
		return OpenWriter
	}
	// The test is made at any age, since a step forward of the clock makes a young file look old.
	switch writers := open.Writers(); {
	case writers == disk.WritersPresent && (young || !m.CachedAttributes()): // NFS says so of any file that it was not lent
		return OpenWriter
	case writers == disk.WritersNone && !m.layered: // there the test misses a mapping of the file underneath
		return Settled
	case !young && m.counter != journalNumber: // a journal records only a writer's first change
		return Settled
	}
	return WriterUnknown
}

const (
	// optedInScope keeps what TrustStamps settled from being believed without it.
	optedInScope = 1
	// countedScope marks a stamp as settled after its volume's self-test. So a warm run
	// need not ask for the answer, and a stamp from a version with no test is not believed.
	countedScope = 1 << 63
)

// newMount decides the scopes: for how long a stamp that is settled here will hold.
func newMount(device uint64, info disk.Mount, trust Trust) *mount {
	m := &mount{
		traits:   traitsOf(info),
		policy:   policyFor(info, trust),
		device:   device,
		volume:   info.Volume,
		instance: info.Instance,
		build:    info.Build,
	}
	if m.instance == 0 {
		m.instance = rand.Uint64() // so nothing young outlives this pass
	}
	m.youngScope = m.instance
	switch {
	case m.counter != noCounter: // times miss a mapped write, so any file may be young
		m.youngScope ^= countedScope
		m.oldScope = m.youngScope
	case m.layered, info.ReadOnly: // the next mount may have other layers, or be another image
		m.oldScope = m.instance
	}
	if m.layered || m.volume == 0 {
		m.volume ^= device // each layer numbers its own inodes
	}
	if m.policy.Reason == optedIn {
		m.oldScope ^= optedInScope
		m.youngScope ^= optedInScope
	}
	return m
}

// Stat names the file by its volume, which outlasts the device number.
func (m *mount) Stat(raw disk.Stat) index.Stat {
	id := index.FileID{Volume: m.volume, High: raw.InodeHi, Low: raw.Inode}
	return index.Stat{Size: raw.Size, Mtime: raw.Mtime, Ctime: raw.Ctime, Mode: raw.Mode, ID: id, Sequence: raw.Sequence}
}

// Believes reports whether a stamp that was settled still stands for a file seen as now.
// It is m.Stat(now) == settled.Stat spelled out, because this is the hottest code there is.
func (m *mount) Believes(settled index.Stamp, now disk.Stat) bool {
	return m.policy.Trusted && (settled.Scope == m.oldScope || settled.Scope == m.youngScope) &&
		settled.Size == now.Size && settled.Mtime == now.Mtime && settled.Ctime == now.Ctime && settled.Mode == now.Mode &&
		settled.ID.Volume == m.volume && settled.ID.High == now.InodeHi && settled.ID.Low == now.Inode &&
		settled.Sequence == now.Sequence
}

// smallestStep is above the error of two readings of Clock.Origin, and below
// the shortest tick that a step could make repeat.
const smallestStep = 500 * time.Microsecond

func eraOf(clock disk.Clock) index.Era {
	if clock.Boot == 0 {
		return index.Era{Now: clock.Now.UnixNano()}
	}
	return index.Era{Now: clock.Now.UnixNano(), Origin: clock.Origin.UnixNano(), Boot: clock.Boot}
}

// steppedBack tells whether the clock stepped back between two eras, and returns the
// earliest that it can have shown since: the zero Start if that is unknown. Within
// one boot the step shows even after the clock has caught up again.
func steppedBack(then, now index.Era) (earliest Start, stepped bool) {
	if then.Boot == 0 || then.Boot != now.Boot {
		return Start{}, now.Now < then.Now
	}
	if step := time.Duration(then.Origin - now.Origin); step >= smallestStep {
		return marginStart(time.Unix(0, then.Now).Add(-step)), true
	}
	return Start{}, false
}

// rewound tells an index which stamps a step back unsettles: those that a change made since could repeat.
func rewound(then, now index.Era) index.Rewind {
	if earliest, stepped := steppedBack(then, now); stepped {
		return index.Rewind{Rejudge: earliest.rejudge, Unbounded: earliest == Start{}}
	}
	return index.Rewind{}
}

// doubt does the same for a Stamper, whose stamps are out of its reach. It changes
// the scope of those that a step puts in doubt, so the ones saved before do not match.
type doubt struct {
	earliest Start
	scope    uint64 // zero until there is a step
}

func (d doubt) after(earliest Start) doubt {
	if d.scope != 0 && d.earliest.Probe.Before(earliest.Probe) {
		earliest = d.earliest
	}
	return doubt{earliest, rand.Uint64() | 2}
}

// rescope applies the change of scope, or takes it off again.
func (d *doubt) rescope(stamp *index.Stamp) {
	if d.scope != 0 && d.earliest.rejudge(stamp.Stat) != index.Settled {
		stamp.Scope ^= d.scope
	}
}

// rejudge judges a settled stamp by the earliest that the clock can have shown since.
func (s Start) rejudge(stat index.Stat) index.Verdict {
	if s.AfterStart(stat.Ctime.Time()) || s.AfterStart(stat.Mtime.Time()) {
		return index.Verdict(ClockStepped)
	}
	return index.Settled
}

// rewoundSince reports whether the clock has stepped back since that reading.
func (p *pass) rewoundSince(clock disk.Clock) bool {
	return rewound(eraOf(clock), eraOf(p.fsys.Clock())).Happened()
}

// beginning is the moment at which the work under a Watch was free to start.
type beginning struct {
	pass      *pass
	clock     disk.Clock
	root      *mount // set, with rootStart, if it was probed
	rootStart Start
}

func (b *beginning) Rewound() bool { return b.pass.rewoundSince(b.clock) }

func (b *beginning) startOn(m *mount) Start {
	if b.root != nil && b.root.instance == m.instance && (m.layered || b.root.device == m.device) {
		return b.rootStart
	}
	return m.bound(b.clock)
}

func (b *beginning) MayFollow(on scan.Mount, t Time) bool {
	return b.startOn(on.(*mount)).AfterStart(t.Time())
}

func (b *beginning) Predates(on scan.Mount, stat index.Stat) bool {
	return on.(*mount).realCtime && !b.MayFollow(on, stat.Ctime)
}

// WasOld holds if no write could be in flight, nor any page dirty, so that every
// change since has moved the change time. No age shows that where times miss a
// store through a mapping.
func (b *beginning) WasOld(on scan.Mount, file index.Finding) bool {
	m, verdict := on.(*mount), Verdict(file.Verdict)
	policy := b.pass.tested(m)
	timesEveryStore := m.realCtime && m.counter == noCounter && (policy.Trusted || m.reason == KnownSafe && !m.layered)
	return timesEveryStore && verdict != OpenWriter && verdict != DirectAccess &&
		m.judge(m.bound(b.clock).earlier(policy.YoungFor), &file.Stamp.Stat) == Settled
}
