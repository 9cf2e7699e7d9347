package settle

import (
	"cmp"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
)

// Disk is a filesystem and its clock. Nil means the operating system's; package
// aferodisk makes others.
type Disk = disk.FS

// Stamper stamps files for a tool that keeps its own cache. One serves a process
// for as long as it lives. The zero value is ready, and it is safe for concurrent use.
type Stamper struct {
	Trust Trust
	// ProbeDir is where a probe is written, if that is on the mount in question.
	// The default is the temporary folder. On Windows, macOS and overlay, a mount
	// that holds neither cannot be self-tested, and nothing on it settles.
	ProbeDir string
	Disk     Disk

	current atomic.Pointer[stamperPass]
}

// stamperPass gives way to another after a moment, since its probes age and its mounts may go.
type stamperPass struct {
	pass
	doubt doubt
}

// Unchanged reports whether the file at path, following symlinks, still holds what
// was read after Stamp returned saved. That costs one stat. In any doubt it reports
// false: for an unsettled or zero stamp, an untrusted mount, or an error.
func (s *Stamper) Unchanged(path string, saved Stamp) bool {
	p, settled := s.pass(), saved.stored()
	p.doubt.rescope(&settled)
	now, err := p.fsys.Lstat(filepath.ToSlash(path))
	if err != nil {
		return false
	}
	if m := p.knownMount(now.Device); m != nil && now.Mode.IsRegular() && !m.CachedAttributes() {
		return m.Believes(settled, now)
	}
	believed := false
	err = p.reach("stat", path, true, func(dir disk.Dir, name string, raw disk.Stat, m *mount) (err error) {
		if raw.Mode.IsRegular() {
			raw, err = scan.Refresh(dir, name, raw, m)
			believed = m.Believes(settled, raw)
		}
		return err
	})
	return believed && err == nil
}

// Stamp returns the stamp of a file that is open for reading. Call it before
// reading, and read from that same file. Then save the stamp, for Unchanged. If it
// equals one saved earlier, the content is what was read then.
func (s *Stamper) Stamp(open fs.File) (Stamp, Verdict, error) {
	p := s.pass()
	file, err := p.fsys.Adopt(open)
	if err != nil {
		return Stamp{}, Unjudged, err
	}
	defer runtime.KeepAlive(open) // or a finalizer could close it
	stamp, verdict, err := p.stamp(file)
	if err != nil {
		return Stamp{}, Unjudged, err
	}
	if p.rewoundSince(p.clock) { // its probe now lies in the future
		verdict = ClockStepped
	}
	if stamp.Mode.IsDir() {
		verdict = NotRegular // only an Index knows where a folder's stamp is of use
	}
	if p.doubt.rescope(&stamp); verdict != Settled {
		stamp.Scope = rand.Uint64()
	}
	return publicStamp(stamp), verdict, nil
}

// Stat describes the file at path as it is now, without judging it or following a final symlink.
func (s *Stamper) Stat(path string) (Stat, error) {
	stat, _, err := s.pass().statPath(path, false)
	return Stat(stat), err
}

// Mount returns the policy for the mount that holds path. It may write a probe.
func (s *Stamper) Mount(path string) (Mount, error) {
	p := s.pass()
	_, m, err := p.statPath(path, true)
	if err != nil {
		return Mount{}, err
	}
	return *p.tested(m), nil
}

// Start returns the first Start that the Stamper took on the mount that holds path,
// since the last Wait or step back of the clock. If there is none, it takes one.
func (s *Stamper) Start(path string) (Start, error) {
	p := s.pass()
	_, m, err := p.statPath(path, true)
	if err != nil {
		return Start{}, err
	}
	if m.memory.firstStart.Load() == nil {
		p.probe(m)
	}
	return *m.memory.firstStart.Load(), nil
}

func (s *Stamper) pass() *stamperPass {
	p := s.current.Load()
	switch {
	case p == nil:
		return s.renew(nil, new(sync.Map))
	case p.isRecent():
		return p
	}
	return s.renew(p, p.memories)
}

// renew begins the pass that follows last, unless another goroutine just has.
func (s *Stamper) renew(last *stamperPass, memories *sync.Map) *stamperPass {
	fsys := cmp.Or(s.Disk, disk.Native())
	p := &stamperPass{pass: pass{fsys: fsys, trust: s.Trust, began: nativeNow(fsys), clock: fsys.Clock(), memories: memories}}
	for _, dir := range []string{filepath.ToSlash(s.ProbeDir), fsys.Env().TempDir} {
		if dir != "" {
			p.probeDirs = append(p.probeDirs, func() (disk.Dir, error) { return fsys.OpenDir(dir) })
		}
	}
	if last != nil {
		p.doubt = last.doubt
		if earliest, stepped := steppedBack(last.Began(), p.Began()); stepped {
			p.doubt, p.memories = last.doubt.after(earliest), new(sync.Map)
		}
	}
	if !s.current.CompareAndSwap(last, p) {
		return s.pass()
	}
	return p
}

// statPath describes a path from the working directory, and its mount.
func (p *pass) statPath(path string, follow bool) (stat index.Stat, on *mount, err error) {
	err = p.reach("stat", path, follow, func(_ disk.Dir, _ string, raw disk.Stat, m *mount) error {
		stat, on = m.Stat(raw), m
		return nil
	})
	return stat, on, err
}

// reach visits the entry that a path leads to, while its folder is open.
func (p *pass) reach(op, path string, follow bool, visit func(dir disk.Dir, name string, raw disk.Stat, m *mount) error) error {
	err := fspath.Follow(fspath.Tidy(path), func(target string) (string, error) {
		parent, name := fspath.Split(target)
		dir, err := p.fsys.OpenDir(parent)
		if err != nil {
			return "", err
		}
		defer dir.Close()
		raw, err := dir.Lstat(name)
		if err != nil {
			return "", err
		}
		if follow && index.KindOf(raw.Mode) == index.Symlink {
			return dir.Readlink(name)
		}
		m, err := p.mountOf(raw.Device, func() (disk.Mount, error) { return dir.Mount(name) })
		if err != nil {
			return "", err
		}
		return "", visit(dir, name, raw, m)
	})
	return disk.PathError(op, path, err)
}
