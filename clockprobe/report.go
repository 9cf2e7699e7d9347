// Package clockprobe measures how a mount stamps files, and says what that
// means for tools that skip work when a stamp is unchanged.
//
// [Measure] writes files in a scratch folder, which it removes, and returns a
// [Report]. [Explain] shows how package settle judges one file. Package audit
// tests whether a tool really goes stale.
package clockprobe

import (
	"time"

	"github.com/fsclock/fsclock/settle"
)

// A Report is what is known of the mount that holds a folder.
type Report struct {
	Path string
	// Mount is settle's view, drawn from the mount's type. It is nil if the folder cannot be opened.
	Mount *settle.Mount
	// Clock is nil if no file could be written.
	Clock *Clock
	Behavior
	// Samples are the writes from which Clock was worked out.
	Samples []Sample
	// Err says why the measurement is incomplete.
	Err error
}

// Clock describes the times that a mount gives to files.
type Clock struct {
	// Resolution is the finest difference between two stored times.
	Resolution time.Duration
	// Rounding is what happens to a time that is set more finely than that.
	Rounding Rounding
	// Tick is the step by which file time advances, never less than Resolution.
	// It is zero if file time never moved.
	Tick time.Duration
	// Continuous is set when no two writes were quick enough to share a stamp, and
	// the stamps show no tick. Tick is then only the unit of the stamps that were seen.
	Continuous bool
	// Skew is how far the stamping clock runs ahead of the system clock, or
	// behind it if negative. What the tick alone can explain counts as zero.
	Skew time.Duration
	// MaxLag is the most by which a stamp was earlier than the write that made it.
	MaxLag time.Duration
	// Multigrain tells whether a file that was just stat-ed gets finer stamps than others.
	Multigrain Answer
}

// Window is how long after a moment an edit can still carry a time that is not
// later than that moment, or the same time as the edit before it.
func (c Clock) Window() time.Duration {
	return max(c.Tick, c.MaxLag)
}

// Behavior holds the outcomes of the experiments that need no timing.
type Behavior struct {
	// RealCtime: the change time shows an edit whose mtime was put back, and the disk keeps it.
	RealCtime Answer
	// RenameStamps: renaming a file moves its times.
	RenameStamps Answer
	// DirStamps: adding, removing and renaming an entry each move the folder's times.
	DirStamps Answer
	// MappedStamps: a store through a new mapping moves the times, even if the page was read first.
	MappedStamps Answer
	// HeldMappingStamps: so does a later store through the same mapping.
	HeldMappingStamps Answer
	// InodeReuse: a new file was seen to get the ID of a deleted one.
	InodeReuse Answer
	// FoldsCase: names that differ in letter case alone are one file.
	FoldsCase Answer
}

// An Answer is the outcome of an experiment.
type Answer uint8

const (
	Unmeasured Answer = iota
	No
	Yes
)

func answer(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}

func (a Answer) String() string { return nameOf(a, "not measured", "no", "yes") }

// MarshalJSON gives true, false, or null for Unmeasured.
func (a Answer) MarshalJSON() ([]byte, error) { return []byte(nameOf(a, "null", "false", "true")), nil }

// nameOf takes a value that is out of range for the zero value.
func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) >= len(names) {
		return names[0]
	}
	return names[value]
}

// Rounding is how a mount fits a time to its resolution.
type Rounding uint8

const (
	RoundingUnmeasured Rounding = iota // the mount does not let times be set
	RoundingNone                       // every nanosecond is kept
	RoundingDown
	RoundingUp
	RoundingNearest
)

func (r Rounding) String() string {
	return nameOf(r, Unmeasured.String(), "none", "down", "up", "nearest")
}

// A Sample is one write and the time that the mount gave it.
type Sample struct {
	// Before and After bracket the write on the system clock.
	Before, After time.Time
	Stamp         time.Time
	// Coarse is the kernel's coarse clock just before the write, or zero
	// where there is none or the kernel does not give the stamps.
	Coarse time.Time
}
