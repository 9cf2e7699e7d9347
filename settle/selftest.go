package settle

import (
	"errors"
	"fmt"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// tested returns the mount's policy after any self-test, which a pass makes once.
func (p *pass) tested(m *mount) *Mount {
	m.testing.Do(func() {
		m.afterTest = m.policy
		m.afterTest.YoungFor = p.fsys.DirtyFor()
		if m.policy.Reason == KnownSafe && m.needsSelfTest() && !m.memory.passedSelfTest.Load() {
			m.afterTest.Reason = p.selfTest(m)
			m.afterTest.Trusted = m.afterTest.Reason == KnownSafe
			m.memory.passedSelfTest.Store(m.afterTest.Trusted)
		}
	})
	return &m.afterTest
}

func (p *pass) selfTest(m *mount) Reason {
	try, untested := p.recallOrTry, untestedVolume
	if m.layered { // it has no lasting identity to remember an answer by
		try, untested = p.tryMappedWrite, untestedOverlay
	}
	switch stamped, err := try(m); {
	case err != nil:
		return untested
	case !stamped:
		return UnstampedMappedWrites
	}
	return KnownSafe
}

// A volume's answer is kept as the system's build and then one of these lines.
const selfTestPassed, selfTestFailed = "\npassed", "\nfailed"

var selfTestFormat = statefile.Format{Magic: "settle self-test\n", Version: 1, MaxSize: 1 << 10}

// recallOrTry is tryMappedWrite, once for each volume and build of the system.
func (p *pass) recallOrTry(m *mount) (stamped bool, err error) {
	if p.state == nil {
		return p.tryMappedWrite(m)
	}
	name := p.state.PerUser(fmt.Sprintf("selftest-%016x", m.volume))
	if kept, err := p.state.Read(name, selfTestFormat); err == nil {
		switch string(kept.Bytes) {
		case m.build + selfTestPassed:
			return true, nil
		case m.build + selfTestFailed:
			return false, nil
		}
	}
	if stamped, err = p.tryMappedWrite(m); err != nil {
		return false, err
	}
	answer := selfTestFailed
	if stamped {
		answer = selfTestPassed
	}
	// If this fails, the next pass tests again.
	_ = p.state.WriteBytes(name, selfTestFormat, []byte(m.build+answer))
	return stamped, nil
}

// tryMappedWrite reports whether a store to a page that was first only read moves
// a file's stamp: at once, since the mapping may be held for ever, and for good.
func (p *pass) tryMappedWrite(m *mount) (stamped bool, err error) {
	const unmapped, loaded, stored, unmappedAgain, steps = 0, 1, 2, 3, 4
	var seen []disk.Stat
	err = p.withProbeFile(m, func(file disk.File) error {
		mapped, ok := file.(disk.MappedStorer)
		if !ok {
			return errors.ErrUnsupported
		}
		seen = nil
		look := func() error {
			stat, err := file.Stat()
			seen = append(seen, stat)
			return err
		}
		if _, err := file.Write([]byte{0}); err != nil {
			return err
		}
		// An old date lets a new stamp show without waiting for a tick.
		if err := mapped.Touch(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)); err != nil {
			return err
		}
		return errors.Join(look(), mapped.StoreMapped(look), look())
	})
	switch {
	case err != nil:
		return false, err
	case len(seen) != steps:
		return false, errors.ErrUnsupported
	case m.layered: // no test there sees a mapping, so the store itself must stamp
		return seen[stored].Mtime != seen[loaded].Mtime, nil
	}
	return seen[stored] != seen[unmapped] && seen[unmappedAgain] != seen[unmapped], nil
}
