package settle

import (
	"errors"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// probe takes the mount's Start for this pass, once.
func (p *pass) probe(m *mount) {
	m.probing.Do(func() {
		m.start = p.startNow(m)
		m.memory.firstStart.CompareAndSwap(nil, new(m.start))
		m.probeNumber = p.probes.Add(1)
	})
}

// startNow reads the mount's clock from a probe file, or bounds it if none can be written.
func (p *pass) startNow(m *mount) Start {
	var start Start
	err := p.withProbeFile(m, func(file disk.File) error {
		// Where stamps are multigrain, a write that follows a stat gets a fine stamp
		// that no later change can precede, so files from this tick settle too.
		if _, err := file.Stat(); err != nil {
			return err
		}
		if _, err := file.Write([]byte{0}); err != nil {
			return err
		}
		stat, err := file.Stat()
		start = Start{System: p.fsys.Clock().Now, Probe: stat.Mtime.Time()}
		return err
	})
	if err != nil {
		return m.bound(p.fsys.Clock())
	}
	return start
}

// bound returns a Start that is safe for the mount with no probe. If a local filesystem
// cuts the kernel's clock to seconds, the verdict RecentWholeSecond covers that.
func (m *mount) bound(clock disk.Clock) Start {
	if m.local && !clock.Floor.IsZero() {
		return Start{clock.Now, clock.Floor, FromKernelClock}
	}
	return marginStart(clock.Now)
}

var errNoProbeDir = errors.New("no folder for a probe on this mount")

// withProbeFile calls use with a new, empty file on the mount, and leaves nothing behind.
func (p *pass) withProbeFile(m *mount, use func(disk.File) error) error {
	err := errNoProbeDir
	for _, open := range p.probeDirs {
		dir, openErr := open()
		if openErr != nil {
			continue
		}
		if m.holds(dir) {
			err = withScratchFile(dir, use)
		}
		dir.Close()
		if err == nil {
			break
		}
	}
	return err
}

// holds reports whether dir is on the mount.
func (m *mount) holds(dir disk.Dir) bool {
	if m.layered { // its files and folders have different devices
		info, err := dir.Mount(".")
		return err == nil && traitsOf(info).layered && info.Instance == m.instance
	}
	stat, err := dir.Stat()
	return err == nil && stat.Device == m.device
}

func withScratchFile(dir disk.Dir, use func(disk.File) error) error {
	file, err := dir.CreateUnnamed()
	if err != nil {
		name := statefile.TempName()
		if file, err = dir.Create(name, 0o666); err != nil {
			return err
		}
		defer dir.Remove(name)
	}
	defer file.Close()
	return use(file)
}
