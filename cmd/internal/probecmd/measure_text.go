package probecmd

import (
	"cmp"

	"github.com/fsclock/fsclock/clockprobe"
	"github.com/fsclock/fsclock/cmd/internal/plot"
	"github.com/fsclock/fsclock/internal/duration"
	"github.com/fsclock/fsclock/settle"
)

const notMeasured = "not measured"

func (p *page) report(report clockprobe.Report) {
	if report.Mount == nil {
		return // its Err says all that is known
	}
	p.heading(report.Path)
	p.field("filesystem", filesystemName(*report.Mount))
	if report.Clock == nil {
		p.field("clock and behaviour", notMeasured)
	} else {
		p.clock(*report.Clock)
		p.behavior(report.Behavior)
	}
	if sketch := plot.Sketch(report); sketch != nil {
		p.blank()
		for _, line := range sketch {
			p.line(line)
		}
	}
	p.blank()
	for _, contradiction := range report.Contradictions() {
		p.sentence("WARNING: THE MEASUREMENTS CONTRADICT SETTLE'S TRUST IN THIS MOUNT: " + contradiction + ".")
	}
	for _, sentence := range report.Advice() {
		p.sentence(sentence)
	}
}

func (p *page) clock(clock clockprobe.Clock) {
	tick, skew := duration.Format(clock.Tick), describeSkew(clock)
	if clock.Continuous {
		tick = "none seen; stamps are multiples of " + tick
	} else if clock.Tick == 0 {
		tick, skew = notMeasured+": file time never moved", notMeasured
	}
	p.field("resolution", duration.Format(clock.Resolution))
	p.field("rounding", clock.Rounding.String())
	p.field("tick", tick)
	p.field("skew", skew)
	p.field("greatest lag", duration.Format(clock.MaxLag))
	p.field("multigrain stamps", clock.Multigrain.String())
}

func describeSkew(clock clockprobe.Clock) string {
	switch {
	case clock.Skew > 0:
		return duration.Format(clock.Skew) + " ahead of the system clock"
	case clock.Skew < 0:
		return duration.Format(-clock.Skew) + " behind the system clock"
	}
	return "none seen"
}

func (p *page) behavior(behavior clockprobe.Behavior) {
	inodeReuse := behavior.InodeReuse.String()
	if behavior.InodeReuse == clockprobe.No {
		inodeReuse = "none seen"
	}
	p.field("real change time", behavior.RealCtime.String())
	p.field("rename stamps", behavior.RenameStamps.String())
	p.field("folder changes stamp", behavior.DirStamps.String())
	p.field("new mapping stamps", behavior.MappedStamps.String())
	p.field("held mapping stamps", behavior.HeldMappingStamps.String())
	p.field("inode reuse", inodeReuse)
	p.field("folds letter case", behavior.FoldsCase.String())
}

func filesystemName(mount settle.Mount) string {
	return cmp.Or(mount.Type, "unknown")
}
