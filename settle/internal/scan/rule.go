package scan

import (
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/index"
)

// Rule makes every judgement for one pass over some files. Package settle has the only one.
type Rule interface {
	// Began returns the era in which the pass began.
	Began() index.Era
	// Stamp judges an open file or folder. The caller then reads from that handle.
	Stamp(open disk.Handle) (index.Stamp, index.Verdict, error)
	// NotRegular is the verdict on what is never opened.
	NotRegular() index.Verdict

	// Mount returns the mount with that device number, asking describe if it is new.
	Mount(device uint64, describe func() (disk.Mount, error)) (Mount, error)
	// KnownMount is Mount for one that the pass has met, and else nil.
	KnownMount(device uint64) Mount
	KnowsMounts() bool
}

// Mount is the rule as it applies to one mount. Its arguments are values, since
// a pointer passed through an interface would cost an allocation for each file.
type Mount interface {
	Stat(raw disk.Stat) index.Stat
	// Believes reports whether a stamp that was settled still stands for a file seen as now.
	Believes(settled index.Stamp, now disk.Stat) bool
	CachedAttributes() bool // a stat may be out of date, so a check opens the file
	AlwaysListed() bool     // a folder's stamp does not stand for its listing
	Watchable() bool        // a watch that has not fired may stand in for a stat
}

// mountAt returns the mount of an entry of dir.
func mountAt(rule Rule, dir disk.Dir, name string, device uint64) (Mount, error) {
	if m := rule.KnownMount(device); m != nil {
		return m, nil
	}
	return rule.Mount(device, func() (disk.Mount, error) { return dir.Mount(name) })
}

// lstat describes an entry of dir and its mount.
func lstat(rule Rule, dir disk.Dir, name string) (raw disk.Stat, m Mount, err error) {
	if raw, err = dir.Lstat(name); err == nil {
		m, err = mountAt(rule, dir, name, raw.Device)
	}
	return raw, m, err
}
