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

// selfTest tries a mapped write, once for each volume and build of the system.
func (p *pass) selfTest(m *mount) Reason {
	switch {
	case m.layered: // it has no lasting identity to remember an answer by
		return p.tryMappedWrite(m, untestedOverlay)
	case p.state == nil:
		return p.tryMappedWrite(m, untestedVolume)
	}
	name := p.state.PerUser(fmt.Sprintf("selftest-%016x", m.volume))
	texts := map[Reason]string{KnownSafe: m.build + "\npassed", UnstampedMappedWrites: m.build + "\nfailed"}
	if kept, err := p.state.Read(name, selfTestFormat); err == nil {
		for reason, text := range texts {
			if string(kept.Bytes) == text {
				return reason
			}
		}
	}
	reason := p.tryMappedWrite(m, untestedVolume)
	if text, answered := texts[reason]; answered {
		_ = p.state.WriteBytes(name, selfTestFormat, []byte(text)) // if this fails, the next pass tests again
	}
	return reason
}

// selfTestFormat keeps a volume's answer, after the system's build.
var selfTestFormat = statefile.Format{Magic: "settle self-test\n", Version: 1, MaxSize: 1 << 10}

// tryMappedWrite finds a mount KnownSafe if a store to a page that was first only read
// moves a file's stamp: at once, since the mapping may be held for ever, and for good.
func (p *pass) tryMappedWrite(m *mount, ifUntested Reason) Reason {
	const unmapped, loaded, stored, unmappedAgain, steps = 0, 1, 2, 3, 4
	var seen []disk.Stat
	err := p.withProbeFile(m, func(file disk.File) error {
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
	if err != nil || len(seen) != steps {
		return ifUntested
	}
	stamped := seen[stored] != seen[unmapped] && seen[unmappedAgain] != seen[unmapped]
	if m.layered { // no test there sees a mapping, so the store itself must stamp
		stamped = seen[stored].Mtime != seen[loaded].Mtime
	}
	if !stamped {
		return UnstampedMappedWrites
	}
	return KnownSafe
}
