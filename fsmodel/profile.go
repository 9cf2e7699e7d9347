package fsmodel

import "time"

// A Profile says how a mount stamps its files. To write your own, copy the
// nearest one and change its fields.
type Profile struct {
	// Name identifies the profile in reports.
	Name string
	// Type is the filesystem's lower-case name, such as "ext4".
	Type string

	// Tick is how often the stamping clock moves. Zero means all the time.
	Tick time.Duration
	// Resolution is the step in which times are stored. Zero means 1 ns.
	Resolution time.Duration
	// RoundUp stores a time as the next step rather than the previous one.
	RoundUp bool
	// Skew is how far the stamping clock is ahead of the system's.
	Skew time.Duration
	// Multigrain gives a precise stamp to a file that was stat-ed since its last
	// change, if the coarse one would not differ (Linux 6.13 and later).
	Multigrain bool
	// RealCtime keeps a change time. Without it, the change time copies mtime.
	RealCtime bool
	// AttrCache is how long a stat by path may miss a change made through
	// [FS.Outside]. Opening the file refreshes it.
	AttrCache time.Duration

	// StaticDirs leaves a directory's times alone when its entries change.
	StaticDirs bool
	// SilentMaps never stamps a store to a mapped page that was touched before,
	// and hides mappings from the Counter.
	SilentMaps bool
	// UntimedMaps moves no time for any store to a mapping.
	UntimedMaps bool
	// LateTimes moves the times for a write only when the last writer closes the file.
	LateTimes bool
	// DirectAccess maps files with no page cache (DAX), so writeback does not make
	// the next store fault.
	DirectAccess bool
	// Counter is what the Sequence method of a FileInfo counts.
	Counter Counter
	// Writers is what the test for an open writer can see.
	Writers WriterTest
	// ReusesInodes gives a new file the lowest free inode number.
	ReusesInodes bool
	// UnstableInodes renumbers every file at each mount.
	UnstableInodes bool
	// FoldsCase treats names that differ only in letter case as one.
	FoldsCase bool
	// UnnamedFiles allows [FS.CreateUnnamed].
	UnnamedFiles bool
	// CoarseClock lets programs read the kernel's coarse clock; see [FS.Clocks].
	CoarseClock bool
	// ReadOnly refuses changes, except through [FS.Outside].
	ReadOnly bool
}

// WriterTest is what the HasWriters method of an open file can see.
type WriterTest uint8

const (
	NoWriterTest WriterTest = iota // the test is not supported
	SeesHandles                    // it misses a mapping whose descriptor is closed
	SeesAll
)

// The shipped profiles.
var (
	Linux100Hz      = linux("linux-100hz", "ext4", 10*time.Millisecond)
	Linux250Hz      = linux("linux-250hz", "ext4", jiffy)
	Linux1000Hz     = linux("linux-1000hz", "ext4", time.Millisecond)
	LinuxMultigrain = linux("linux-multigrain", "ext4", jiffy).with(func(p *Profile) { p.Multigrain = true })
	Ext4WholeSecond = linux("ext4-1s", "ext4", jiffy).with(func(p *Profile) { p.Resolution = time.Second })
	Overlay         = linux("overlay", "overlay", jiffy).with(func(p *Profile) { p.Writers = SeesHandles })
	Tmpfs           = linux("tmpfs", "tmpfs", jiffy).with(func(p *Profile) { p.Multigrain, p.SilentMaps, p.ReusesInodes = true, true, false })
	NTFS            = Profile{
		Name: "ntfs", Type: "ntfs", Tick: windowsTick, Resolution: 100 * time.Nanosecond,
		RealCtime: true, Writers: SeesAll, FoldsCase: true,
		UntimedMaps: true, LateTimes: true, Counter: Journal,
	}
	APFS = Profile{
		Name: "apfs", Type: "apfs", Tick: time.Microsecond, Resolution: time.Nanosecond,
		RealCtime: true, FoldsCase: true, UntimedMaps: true, Counter: Generation,
	}
	HFSPlus = Profile{
		Name: "hfs+", Type: "hfs", Tick: time.Microsecond, Resolution: time.Second,
		RealCtime: true, FoldsCase: true,
	}
	// FATRoundUp is FAT as Windows writes it.
	FATRoundUp = Profile{
		Name: "fat-up", Type: "vfat", Tick: windowsTick, Resolution: 2 * time.Second,
		RoundUp: true, StaticDirs: true, Writers: SeesAll, ReusesInodes: true, FoldsCase: true,
	}
	// FATRoundDown is FAT as Linux writes it.
	FATRoundDown = linuxFAT("fat-down", "vfat", 2*time.Second)
	ExFAT        = linuxFAT("exfat", "exfat", 10*time.Millisecond)
	NFSAhead     = nfs("nfs-ahead", 5*time.Second)
	NFSBehind    = nfs("nfs-behind", -5*time.Second)
)

const (
	jiffy       = 4 * time.Millisecond
	windowsTick = time.Second / 64
)

// Profiles returns the shipped profiles.
func Profiles() []Profile {
	return []Profile{
		Linux100Hz, Linux250Hz, Linux1000Hz, LinuxMultigrain, Ext4WholeSecond, Overlay, Tmpfs,
		NTFS, APFS, HFSPlus, FATRoundUp, FATRoundDown, ExFAT, NFSAhead, NFSBehind,
	}
}

func linux(name, fsType string, tick time.Duration) Profile {
	return Profile{
		Name: name, Type: fsType, Tick: tick, Resolution: time.Nanosecond, RealCtime: true,
		Writers: SeesAll, ReusesInodes: true, UnnamedFiles: true, CoarseClock: true,
	}
}

func (p Profile) with(change func(*Profile)) Profile {
	change(&p)
	return p
}

// linuxFAT leaves out the change time that Linux's exFAT moves in memory, since it can be lost at any moment.
func linuxFAT(name, fsType string, resolution time.Duration) Profile {
	return Profile{
		Name: name, Type: fsType, Tick: jiffy, Resolution: resolution,
		Writers: SeesAll, UnstableInodes: true, FoldsCase: true, CoarseClock: true,
	}
}

// nfs is version 4, whose client grants a lease only while the server has lent it
// the file. For version 3, set Writers to NoWriterTest.
func nfs(name string, skew time.Duration) Profile {
	return Profile{
		Name: name, Type: "nfs", Tick: jiffy, Resolution: time.Nanosecond, Skew: skew,
		RealCtime: true, AttrCache: time.Minute, Writers: SeesAll, ReusesInodes: true, CoarseClock: true,
	}
}

// precise reports whether each instant has a stamp of its own.
func (p *Profile) precise() bool { return max(p.Tick, p.Resolution) <= instant }

// stored rounds t as the mount would store it.
func (p *Profile) stored(t time.Time) time.Time {
	down := t.UTC().Truncate(p.Resolution)
	if p.RoundUp && down.Before(t) {
		return down.Add(p.Resolution)
	}
	return down
}
