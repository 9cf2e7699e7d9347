package settle_test

import (
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle"
)

func TestTheBoundariesOfTheThreeRules(t *testing.T) {
	second := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	at := func(d time.Duration) time.Time { return second.Add(d) }
	const ms = time.Millisecond
	lagging := settle.Start{System: at(500 * ms), Probe: at(490 * ms)}
	leading := settle.Start{System: at(500 * ms), Probe: at(time.Minute)}
	onTheSecond := settle.Start{System: second, Probe: at(time.Minute)}

	for _, c := range []struct {
		name  string
		start settle.Start
		t     time.Time
		want  settle.Verdict
	}{
		{"just after the system's start", leading, at(500*ms + 1), settle.AfterSystemStart},
		{"at the system's start", leading, at(500 * ms), settle.Settled},
		{"between the probe and the system's start", lagging, at(495 * ms), settle.InProbeTick},
		{"at the probe", lagging, at(490 * ms), settle.InProbeTick},
		{"just before the probe", lagging, at(490*ms - 1), settle.Settled},
		{"the start's whole second", lagging, second, settle.RecentWholeSecond},
		{"a whole second 1.5 s before", lagging, at(-time.Second), settle.RecentWholeSecond},
		{"a nanosecond off that second", lagging, at(-time.Second + 1), settle.Settled},
		{"a whole second exactly 2 s before", onTheSecond, at(-2 * time.Second), settle.Settled},
		{"a whole second just under 2 s before", settle.Start{System: at(-1), Probe: second}, at(-2 * time.Second), settle.RecentWholeSecond},
		{"1970", lagging, time.Unix(0, 0), settle.Settled},
		{"before 1678", lagging, time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC), settle.Settled},
		{"beyond 2262", lagging, time.Date(2400, 1, 1, 0, 0, 0, 1, time.UTC), settle.AfterSystemStart},
		{"the zero Start", settle.Start{}, time.Unix(0, 0), settle.Unjudged},
		{"the zero Start and the zero time", settle.Start{}, time.Time{}, settle.Unjudged},
		{"the system clock alone", settle.Start{System: second}, time.Unix(0, 0), settle.Unjudged},
	} {
		if got := c.start.Judge(c.t); got != c.want {
			t.Errorf("%s: %v, want %v", c.name, got, c.want)
		}
		if got := c.start.AfterStart(c.t); got == c.want.Settled() {
			t.Errorf("%s: AfterStart is %v", c.name, got)
		}
	}
}
