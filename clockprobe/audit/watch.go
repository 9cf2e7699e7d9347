package audit

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/fsclock/fsclock/settle/trace"
)

// watch runs the command under the tracer, to see whether it opens its input. The runs
// that meet a hazard are never traced, since the tracer waits out the file clock's tick.
func (c Command) watch(ctx context.Context, site Site) (reused bool, unwatched string, err error) {
	_, report, err := c.executeTraced(ctx, site, nil)
	if _, ok := errors.AsType[*trace.UnavailableError](err); ok {
		return false, cannotSee + err.Error(), nil
	} else if ending, ok := errors.AsType[badEnding](err); ok {
		return false, cannotSee + "it fails when traced, with " + ending.String(), nil
	} else if err != nil {
		return false, "", err
	}
	if opened, err := opens(report, site.path()); opened || err != nil {
		return false, "", err
	}
	for _, gap := range report.Gaps {
		if mayHideARead(gap) {
			return false, cannotSee + gap.String(), nil
		}
	}
	return true, "", nil
}

const cannotSee = "nothing shows that it uses a cache: "

// opens reports whether the run opened the file to read it, by any of its names.
func opens(report *trace.Report, path string) (bool, error) {
	input, err := os.Stat(path)
	if err != nil {
		return false, err
	}
	for _, used := range report.Paths {
		if used.Use&(trace.Read|trace.Executed|trace.BuiltOn) != 0 {
			if info, err := os.Stat(used.Name); err == nil && os.SameFile(info, input) {
				return true, nil
			}
		}
	}
	return false, nil
}

// mayHideARead holds, for one, if the tool talked to a daemon.
func mayHideARead(gap trace.Gap) bool {
	switch gap.Kind {
	case trace.GapTerminal, trace.GapSignals:
		return false
	case trace.GapSpecial:
		return !strings.HasPrefix(gap.Subject, "/proc/") && !strings.HasPrefix(gap.Subject, "/sys/")
	}
	return true
}
