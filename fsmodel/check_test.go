package fsmodel_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"
	"golang.org/x/text/encoding/unicode"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
)

func readsEveryTime(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
	data, err := afero.ReadFile(fsys, input)
	return string(data), err
}

func TestCountsEverySchedule(t *testing.T) {
	threeCalls := func(fsys afero.Fs, clock fsmodel.Clock) (string, error) {
		fsys.Stat(input)
		clock.Now()
		fsys.Stat(input)
		return "", nil
	}
	config := oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Idle)
	config.Bounds = fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1}
	// An event has four places: before each call, and after the last. So one
	// schedule has no event, eight have one, and 16 + 4 have both, since two
	// events in one place have two orders. Each is tried on old and fresh inputs.
	if result := fsmodel.Test(t, threeCalls, config); result.Schedules != 2*29 || result.Reused != 0 {
		t.Errorf("want 58 schedules and no reuse, got %v", result)
	}
}

func withTempFile(fsys afero.Fs, clock fsmodel.Clock) (string, error) {
	temp := fmt.Sprint("/tmp-", rand.Uint64())
	if open, err := fsys.OpenFile(temp, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644); err == nil {
		open.Close()
		defer fsys.Remove(temp)
	}
	return sound.run(fsys, clock)
}

func TestMergingChangesNoResult(t *testing.T) {
	if effort.Quick() {
		t.Skip("too slow for -short or -race")
	}
	for _, profile := range []fsmodel.Profile{fsmodel.LinuxMultigrain, fsmodel.Ext4WholeSecond} {
		for _, bounds := range []fsmodel.Bounds{
			{Runs: 2, Edits: 1},
			{Runs: 1, Edits: 1, Crashes: 1},
			{Runs: 2, Ticks: 1, Crashes: 1},
		} {
			config := oneFile(profile, fsmodel.Tick, fsmodel.Write, fsmodel.Unpack, fsmodel.SlowWrite, fsmodel.Kill, fsmodel.TornCrash)
			config.Bounds = bounds
			merged := fsmodel.Test(t, withTempFile, config)
			full := fsmodel.CheckUnmerged(withTempFile, config)
			if merged.String() != full.String() || merged.Executions >= full.Executions/2 {
				t.Errorf("merged, in %d executions: %v\nin full, in %d: %v", merged.Executions, merged, full.Executions, full)
			}
		}
	}
}

func TestIncompleteIsNeverAPass(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	runs := 0
	for want, test := range map[string]struct {
		ctx     context.Context
		subject fsmodel.Subject
		config  fsmodel.Config
	}{
		"context canceled":      {cancelled, sound.run, fsmodel.Config{}},
		"limit on executions":   {nil, sound.run, fsmodel.Config{MaxExecutions: 50}},
		"need at least one run": {nil, sound.run, fsmodel.Config{Bounds: fsmodel.Bounds{Edits: 1}}},
		`unknown action "wrte"`: {nil, sound.run, fsmodel.Config{Actions: []fsmodel.Action{"wrte"}}},
		"file to edit /typo":    {nil, sound.run, fsmodel.Config{Files: []string{"/typo"}}},
		"no file to edit":       {nil, sound.run, fsmodel.Config{Setup: func(*fsmodel.FS) error { return nil }}},
		"no edit can be made":   {nil, sound.run, oneFile(fsmodel.Linux250Hz, fsmodel.Retarget)},
		"the subject hangs after": {
			subject: readsEveryTime,
		},
		"fails with no events": {
			subject: func(afero.Fs, fsmodel.Clock) (string, error) { return "", errors.New("broken") },
		},
		"never uses the filesystem": {
			subject: func(afero.Fs, fsmodel.Clock) (string, error) { return "", nil },
		},
		"the subject panicked after": {
			subject: func(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
				info, _ := fsys.Stat(input)
				return info.Name(), nil
			},
		},
		"more than 100000 calls": {
			subject: func(_ afero.Fs, clock fsmodel.Clock) (string, error) {
				for {
					clock.Now()
				}
			},
		},
		"not repeatable": {
			subject: func(fsys afero.Fs, clock fsmodel.Clock) (string, error) {
				if runs++; runs%5 == 0 {
					clock.Now()
				}
				return sound.run(fsys, clock)
			},
		},
	} {
		if test.ctx == nil {
			test.ctx = t.Context()
		}
		result := fsmodel.Check(test.ctx, test.subject, test.config)
		if result.Verdict != fsmodel.Incomplete || !strings.Contains(result.String(), want) {
			t.Errorf("want incomplete with %q, got %v", want, result)
		}
	}
}

type recordingTB struct {
	*testing.T
	failure string
}

func (r *recordingTB) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestHelperFailsUnlessItPasses(t *testing.T) {
	for want, config := range map[string]fsmodel.Config{"> write": oneFile(fsmodel.Linux250Hz, fsmodel.Write), "incomplete": {MaxExecutions: 3}} {
		recorder := &recordingTB{T: t}
		if fsmodel.Test(recorder, systemClock.run, config); !strings.Contains(recorder.failure, want) {
			t.Errorf("want a failure with %q, got %q", want, recorder.failure)
		}
	}
}

const savedTimeline = `inputs fresh
> mapped-write /work/a.txt
run 1
  ...
   12 read /work/a.txt
    > tick /
    > write "/work/é \"x\"\n"
   13 close /work/a.txt
    > kill
end
run 2
  ...
end
> finish
check
# with its state: "a1"
`

func TestParseSchedule(t *testing.T) {
	want := fsmodel.Schedule{Fresh: true, Runs: 2, Events: []fsmodel.Event{
		{Run: 1, Call: 0, Action: fsmodel.MappedWrite, Path: input},
		{Run: 1, Call: 13, Action: fsmodel.Tick, Path: "/"},
		{Run: 1, Call: 13, Action: fsmodel.Write, Path: "/work/é \"x\"\n"},
		{Run: 1, Call: 14, Action: fsmodel.Kill},
		{Run: 3, Call: 0, Action: fsmodel.Finish},
	}}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(savedTimeline)
	must(t, err)
	for name, text := range map[string]string{
		"clean":    savedTimeline,
		"BOM":      "\ufeff" + savedTimeline,
		"CRLF":     strings.ReplaceAll(savedTimeline, "\n", "\r\n"),
		"indented": strings.ReplaceAll(savedTimeline, "\n", " \n\n\t"),
		"UTF-16":   utf16,
	} {
		got, err := fsmodel.ParseSchedule(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	for text, want := range map[string]string{
		"":                                 "cut short",
		"run 1":                            `line 1: want "inputs old"`,
		"inputs old\ncheck":                "needs 1 to 1000 runs",
		"inputs old\n> wrte /a":            `line 2: unknown action "wrte"`,
		"inputs old\n> write":              "write needs a path",
		"inputs old\nrun 1\n5 x\n4 x":      "line 4: want \"end\" or a call number from 6",
		"inputs old\nrun\nend\ncheck\nrun": `comes after "check"`,
	} {
		if _, err := fsmodel.ParseSchedule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseSchedule(f *testing.F) {
	f.Add(savedTimeline)
	f.Add("inputs fresh\nrun 1\n20 x\nend\n> write /work/a.txt\ncheck")
	f.Add("inputs old\n> slow-write /work/a.txt\nrun 1\n2 x\n> crash\nend\n> swap-dir /work/a.txt\ncheck")
	f.Fuzz(func(t *testing.T, text string) {
		schedule, err := fsmodel.ParseSchedule(text)
		if err != nil {
			return
		}
		found, _ := fsmodel.Replay(systemClock.run, fsmodel.Config{}, schedule)
		if found == nil {
			return
		}
		reparsed, err := fsmodel.ParseSchedule(found.String())
		must(t, err)
		if again, err := fsmodel.Replay(systemClock.run, fsmodel.Config{}, reparsed); again == nil {
			t.Errorf("the printed timeline is not stale (%v):\n%v", err, found)
		}
	})
}

func TestSVGKeepsNamesAsText(t *testing.T) {
	const markup = `/</text><script>&`
	found := fsmodel.Counterexample{
		Profile: markup, Got: markup, Want: "\x00",
		Steps: []fsmodel.Step{
			{Run: 1, Call: 1, Op: fsmodel.Op{Kind: fsmodel.OpOpen, Path: markup}},
			{Run: 1, Call: 2, Action: fsmodel.Write, Path: markup},
		},
	}
	var svg struct {
		Texts []string `xml:"text"`
	}
	must(t, xml.Unmarshal(found.SVG(), &svg))
	if text := strings.Join(svg.Texts, "\n"); strings.Count(text, markup) != 4 {
		t.Errorf("want the name four times in:\n%s", text)
	}
}
