package settle

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/internal/index"
	"github.com/fsclock/fsclock/settle/internal/scan"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

// pass is the rule as one pass over some files applies it, with what it knows of
// the mounts that it meets. A device number can go to another mount, so this
// knowledge ends with the pass.
type pass struct {
	fsys  disk.FS
	trust Trust
	clock disk.Clock // at the beginning
	began time.Time  // likewise, but zero unless the system's own clocks are the disk's
	// probeDirs open the folders in which a probe may be written, best first.
	probeDirs []func() (disk.Dir, error)
	state     *statefile.Folder // where self-tests are remembered, or nil
	memories  *sync.Map         // a *memory for each mountKey, if passes share them

	adding sync.Mutex
	mounts atomic.Pointer[[]*mount] // replaced, never modified
	probes atomic.Int32             // how many mounts have been probed
}

// mount is one mount as one pass sees it.
type mount struct {
	traits
	policy           Mount
	device           uint64
	volume, instance uint64
	build            string
	memory           *memory
	// The Scope of a settled stamp, for an old file and for a young one.
	oldScope, youngScope uint64

	// The rest is set by pass.tested and pass.probe, on the first miss.
	testing     sync.Once
	afterTest   Mount
	probing     sync.Once
	probeNumber int32
	start       Start
}

// memory is what stays true of a mount from one of a Stamper's passes to the next.
type memory struct {
	passedSelfTest atomic.Bool
	firstStart     atomic.Pointer[Start]
}

type mountKey struct {
	device uint64
	info   disk.Mount
}

// mountOf returns the mount with that device number, asking describe if it is new.
func (p *pass) mountOf(device uint64, describe func() (disk.Mount, error)) (*mount, error) {
	if m := p.knownMount(device); m != nil {
		return m, nil
	}
	p.adding.Lock()
	defer p.adding.Unlock()
	if m := p.knownMount(device); m != nil {
		return m, nil
	}
	info, err := describe()
	if err != nil {
		return nil, err
	}
	m := newMount(device, info, p.trust)
	if m.memory = new(memory); p.memories != nil {
		kept, _ := p.memories.LoadOrStore(mountKey{device, info}, m.memory)
		m.memory = kept.(*memory)
	}
	mounts := append([]*mount{m}, p.allMounts()...)
	p.mounts.Store(&mounts)
	return m, nil
}

func (p *pass) allMounts() []*mount {
	if mounts := p.mounts.Load(); mounts != nil {
		return *mounts
	}
	return nil
}

func (p *pass) knownMount(device uint64) *mount {
	for _, m := range p.allMounts() {
		if m.device == device {
			return m
		}
	}
	return nil
}

// These, with Stamp and Believes, make up scan.Rule and scan.Mount.

func (p *pass) Began() index.Era          { return eraOf(p.clock) }
func (p *pass) NotRegular() index.Verdict { return index.Verdict(NotRegular) }
func (p *pass) KnowsMounts() bool         { return p.allMounts() != nil }
func (m *mount) CachedAttributes() bool   { return m.policy.CachedAttributes }
func (m *mount) AlwaysListed() bool       { return m.policy.AlwaysListed }
func (m *mount) Watchable() bool          { return m.policy.Trusted && m.watchable }

func (p *pass) Stamp(open disk.Handle) (index.Stamp, index.Verdict, error) {
	stamp, verdict, err := p.stamp(open)
	return stamp, index.Verdict(verdict), err
}

func (p *pass) Mount(device uint64, describe func() (disk.Mount, error)) (scan.Mount, error) {
	return p.mountOf(device, describe)
}

func (p *pass) KnownMount(device uint64) scan.Mount {
	if m := p.knownMount(device); m != nil {
		return m
	}
	return nil
}

// sharedPassAge is how long calls about single files share one probe. An older
// probe is never unsafe, but it settles less.
const sharedPassAge = 5 * time.Millisecond

// passes begins an Index's passes.
type passes struct {
	fsys   disk.FS
	trust  Trust
	root   string
	state  *statefile.Folder // or nil
	shared atomic.Pointer[pass]
}

func (ps *passes) begin() *pass {
	p := &pass{fsys: ps.fsys, trust: ps.trust, began: nativeNow(ps.fsys), clock: ps.fsys.Clock(), state: ps.state}
	if ps.state != nil {
		p.probeDirs = append(p.probeDirs, ps.state.Make)
	}
	p.probeDirs = append(p.probeDirs, func() (disk.Dir, error) {
		temp := cmp.Or(ps.fsys.Env().TempDir, ps.root)
		if fspath.Within(ps.root, temp) {
			return nil, errNoProbeDir
		}
		return ps.fsys.OpenDir(temp)
	})
	return p
}

// beginShared begins a pass that calls about single files will join for a moment.
func (ps *passes) beginShared() *pass {
	p := ps.begin()
	ps.shared.Store(p)
	return p
}

// recent returns the shared pass if it has only just begun, else a new one.
func (ps *passes) recent() *pass {
	if p := ps.shared.Load(); p != nil && p.isRecent() {
		return p
	}
	return ps.beginShared()
}

func nativeNow(fsys disk.FS) (now time.Time) {
	if fsys == disk.Native() {
		now = time.Now()
	}
	return now
}

// hardlyMoved is pass.isRecent by the system's own clocks, with no system call.
func hardlyMoved(since time.Time) bool {
	now := time.Now()
	elapsed, shown := now.Sub(since), time.Duration(now.UnixNano()-since.UnixNano())
	return max(elapsed, shown) < sharedPassAge && elapsed-shown < smallestStep/2
}

func (p *pass) isRecent() bool {
	if !p.began.IsZero() && hardlyMoved(p.began) {
		return true
	}
	then, now := p.Began(), eraOf(p.fsys.Clock())
	return time.Duration(now.Now-then.Now) < sharedPassAge && !rewound(then, now).Happened()
}
