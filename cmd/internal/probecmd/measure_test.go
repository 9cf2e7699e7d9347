package probecmd

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/clockprobe"
	"github.com/fsclock/fsclock/settle"
)

func reportOn(reason settle.Reason, realCtime clockprobe.Answer) clockprobe.Report {
	return clockprobe.Report{
		Path:     "dir",
		Mount:    &settle.Mount{Type: "ext4", Trusted: reason == settle.KnownSafe, Reason: reason},
		Clock:    &clockprobe.Clock{Resolution: time.Nanosecond, Tick: 4 * time.Millisecond},
		Behavior: clockprobe.Behavior{RealCtime: realCtime},
	}
}

func TestRequireTrust(t *testing.T) {
	sound := reportOn(settle.KnownSafe, clockprobe.Yes)
	if err := requireTrust([]clockprobe.Report{sound}); err != nil {
		t.Errorf("a sound mount gave %v", err)
	}
	for want, report := range map[string]clockprobe.Report{
		"no real change time": reportOn(settle.NoChangeTime, clockprobe.No),
		"should not be":       reportOn(settle.KnownSafe, clockprobe.No),
	} {
		err := requireTrust([]clockprobe.Report{sound, report})
		if _, ok := errors.AsType[finding](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a finding with %q", err, want)
		}
	}
}

func TestContradictionIsLoud(t *testing.T) {
	report := reportOn(settle.KnownSafe, clockprobe.No)
	var text page
	text.report(report)
	if !strings.Contains(text.String(), "WARNING: THE MEASUREMENTS CONTRADICT") {
		t.Errorf("no warning in\n%s", &text)
	}
	if got := reportAsJSON(report).Contradictions; len(got) != 1 {
		t.Errorf("the JSON has %q", got)
	}
}
