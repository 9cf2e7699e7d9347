package plot

import (
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fsclock/fsclock/clockprobe"
)

var sampledFrom = time.Date(2020, time.January, 15, 12, 0, 0, 0, time.UTC)

// tickingReport holds a write every tenth of a tick, on a clock with the given skew.
func tickingReport(path string, tick, skew time.Duration) clockprobe.Report {
	var samples []clockprobe.Sample
	for i := range time.Duration(60) {
		now := sampledFrom.Add(i * tick / 10)
		samples = append(samples, clockprobe.Sample{Before: now, After: now, Stamp: now.Truncate(tick).Add(skew)})
	}
	return clockprobe.Report{Path: path, Clock: &clockprobe.Clock{Resolution: 1, Tick: tick, Skew: skew}, Samples: samples}
}

type drawing struct {
	Panels []struct {
		Texts []string `xml:"text"`
		Paths []struct {
			Data   string `xml:"d,attr"`
			Stroke string `xml:"stroke,attr"`
			Fill   string `xml:"fill,attr"`
		} `xml:"path"`
	} `xml:"g"`
}

func plotted(t *testing.T, reports ...clockprobe.Report) drawing {
	t.Helper()
	svg, err := SVG(reports...)
	if err != nil {
		t.Fatal(err)
	}
	var parsed drawing
	if err := xml.Unmarshal(svg, &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestPlotDrawsAStepPerTickAndShadesTheGap(t *testing.T) {
	parsed := plotted(t, tickingReport("a", 4*time.Millisecond, 0), clockprobe.Report{Path: "unmeasured"}, tickingReport("b", time.Second, -time.Hour))
	if len(parsed.Panels) != 2 {
		t.Fatalf("%d panels, want 2", len(parsed.Panels))
	}
	for _, panel := range parsed.Panels {
		var steps, shaded int
		for _, path := range panel.Paths {
			if path.Stroke == fileColor {
				steps += strings.Count(path.Data, "V")
			}
			if path.Fill == unsafeColor {
				shaded++
			}
		}
		if steps != plottedTicks || shaded != 1 {
			t.Errorf("%s: %d steps and %d shaded areas", panel.Texts[0], steps, shaded)
		}
	}
	if subtitle := parsed.Panels[1].Texts[1]; !strings.Contains(subtitle, "skew of -1h0m0s taken out") {
		t.Errorf("the subtitle hides the skew: %q", subtitle)
	}
}

func TestPlotKeepsAPathAsText(t *testing.T) {
	const path = `</text><script>&"`
	parsed := plotted(t, tickingReport(path, time.Second, 0), tickingReport("\x01\xff", time.Second, 0))
	if !slices.Contains(parsed.Panels[0].Texts, path) {
		t.Errorf("the title is not among %q", parsed.Panels[0].Texts)
	}
}

func TestNothingToDraw(t *testing.T) {
	if _, err := SVG(clockprobe.Report{}); !errors.Is(err, errNothingToPlot) {
		t.Errorf("got %v", err)
	}
	if lines := Sketch(clockprobe.Report{}); lines != nil {
		t.Errorf("got %q", lines)
	}
}

func TestPauseInSamplingIsNoStepOfAContinuousClock(t *testing.T) {
	report := clockprobe.Report{Clock: &clockprobe.Clock{Tick: 1, Continuous: true}}
	for _, offset := range []time.Duration{0, time.Millisecond, 9 * time.Millisecond} {
		now := sampledFrom.Add(offset)
		report.Samples = append(report.Samples, clockprobe.Sample{Before: now, After: now, Stamp: now})
	}
	lines := Sketch(report)
	if chart := strings.Join(lines[:len(lines)-1], "\n"); strings.Contains(chart, "░") {
		t.Errorf("an unsafe window is drawn:\n%s", chart)
	}
}

func TestSketch(t *testing.T) {
	want := []string{
		"│                                          ░░░░░━",
		"│                                    ━━━━━━━━━━━",
		"│                              ░░░░░░",
		"│                        ━━━━━━━━━━━━",
		"│                  ░░░░░░",
		"│            ━━━━━━━━━━━━",
		"│      ░░░░░░",
		"│━━━━━━━━━━━━",
		"└────────────────────────────────────────────────",
		" ━ file time over 16 ms of system time  ░ unsafe",
	}
	if diff := cmp.Diff(want, Sketch(tickingReport("a", 4*time.Millisecond, 0))); diff != "" {
		t.Error(diff)
	}
}
