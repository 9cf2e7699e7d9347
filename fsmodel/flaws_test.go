package fsmodel_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
)

// A flaw is one mistake in a cache of /work/a.txt that is otherwise sound.
type flaw string

const (
	sound             flaw = "none"
	systemClock       flaw = "the system clock alone"
	probeElsewhere    flaw = "a probe on another mount"
	strictComparison  flaw = "> for >="
	mtimeOnly         flaw = "mtime only"
	statAfterRead     flaw = "a stat after the read"
	probeAfterRead    flaw = "a probe after the read"
	clockAfterRead    flaw = "the system clock, read after the file"
	writerBeforeProbe flaw = "a writer test before the probe"
	writerAfterRead   flaw = "a writer test after the read"
	judgedLater       flaw = "a verdict judged again later"
	orderedStamps     flaw = "ordered comparison"
	noWholeSeconds    flaw = "no whole-second rule where there is no probe"
	noBootCheck       flaw = "no notice of a new boot"
	// soundWithoutProbe is the control for noWholeSeconds.
	soundWithoutProbe flaw = "none, with no probe"
)

const input, stateFile = "/work/a.txt", "/state"

type record struct {
	stamp   string
	time    int64
	settled bool
	content string
}

const recordFormat = "%q %d %t %q"

func (f flaw) run(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
	var kept record
	state, _ := afero.ReadFile(fsys, stateFile)
	if _, err := fmt.Sscanf(string(state), recordFormat, &kept.stamp, &kept.time, &kept.settled, &kept.content); err == nil {
		info, err := fsys.Stat(input)
		if err == nil && f.reusable(fsys.(*fsmodel.FS), kept, info) {
			return kept.content, nil
		}
	}
	r, err := f.record(fsys.(*fsmodel.FS))
	if err != nil {
		return "", err
	}
	return r.content, afero.WriteFile(fsys, stateFile, fmt.Appendf(nil, recordFormat, r.stamp, r.time, r.settled, r.content), 0o644)
}

func (f flaw) reusable(fsys *fsmodel.FS, kept record, info fs.FileInfo) bool {
	stamp, changed := f.stamp(fsys, info)
	switch f {
	case judgedLater:
		return stamp == kept.stamp && (kept.settled || changed < f.start(fsys))
	case orderedStamps:
		return kept.settled && changed <= kept.time
	}
	return kept.settled && stamp == kept.stamp
}

// stamp also returns the time that decides whether the file is settled.
func (f flaw) stamp(fsys *fsmodel.FS, info fs.FileInfo) (string, int64) {
	decisive := info.(*fsmodel.Info).ChangeTime()
	if f == mtimeOnly || f == orderedStamps {
		decisive = info.ModTime()
	}
	_, _, boot, origin := fsys.Clocks()
	if f == noBootCheck {
		return fmt.Sprint(info.Size(), decisive.UnixNano()), decisive.UnixNano()
	}
	return fmt.Sprint(info.Size(), inode(info.(*fsmodel.Info)), decisive.UnixNano(), boot, origin.UnixNano()), decisive.UnixNano()
}

// start returns the earliest stamp that a later edit could get.
func (f flaw) start(fsys *fsmodel.FS) int64 {
	now, coarse, _, _ := fsys.Clocks()
	probe := "/probe"
	switch f {
	case systemClock, clockAfterRead:
		return now.UnixNano()
	case noWholeSeconds:
		return coarse.UnixNano()
	case soundWithoutProbe:
		return coarse.Truncate(time.Second).UnixNano()
	case probeElsewhere:
		probe = "/tmp/probe"
	}
	afero.WriteFile(fsys, probe, []byte{0}, 0o644)
	defer fsys.Remove(probe)
	info, _ := fsys.Stat(probe)
	if f == strictComparison {
		return info.ModTime().UnixNano() + 1
	}
	return info.ModTime().UnixNano()
}

func (f flaw) order() string {
	switch f {
	case statAfterRead, clockAfterRead:
		return "writers read probe stat"
	case probeAfterRead:
		return "stat writers read probe"
	case writerBeforeProbe:
		return "writers probe stat read"
	case writerAfterRead:
		return "probe stat read writers"
	}
	return "probe stat writers read"
}

func (f flaw) record(fsys *fsmodel.FS) (r record, err error) {
	open, err := fsys.OpenEntry(input, true)
	if err != nil {
		return r, err
	}
	defer open.Close()
	var start int64
	var written bool
	for step := range strings.FieldsSeq(f.order()) {
		switch step {
		case "probe":
			start = f.start(fsys)
		case "stat":
			info, _ := open.Stat()
			if !info.Mode().IsRegular() {
				return r, errors.New("not a regular file")
			}
			r.stamp, r.time = f.stamp(fsys, info)
		case "writers":
			written, _ = open.(*fsmodel.File).HasWriters()
		case "read":
			content, _ := io.ReadAll(open)
			r.content = string(content)
		}
	}
	r.settled = r.time < start && !written
	return r, nil
}

func TestMain(m *testing.M) { effort.RunSearches(m) }

// narrow reports whether to search with fewer runs and profiles.
func narrow() bool { return !effort.Deep() || effort.Quick() }

func oneFile(profile fsmodel.Profile, actions ...fsmodel.Action) fsmodel.Config {
	bounds := fsmodel.DefaultBounds()
	if narrow() {
		bounds.Runs = 1
	}
	return fsmodel.Config{Profile: profile, Files: []string{input}, Actions: actions, Bounds: bounds}
}

// A catch is a setting in which a flaw is caught, and the cache without it passes.
type catch struct {
	flaw, control flaw
	config        fsmodel.Config
	events        string
}

func catches() []catch {
	linux := fsmodel.Linux250Hz
	ordinary := oneFile(linux, fsmodel.OrdinaryActions()...)
	fineTemp := oneFile(fsmodel.ExFAT, fsmodel.OrdinaryActions()...)
	fineTemp.Mounts = map[string]fsmodel.Profile{"/tmp": linux}
	return []catch{
		{systemClock, sound, ordinary, "write"},
		{probeElsewhere, sound, fineTemp, "write"},
		{strictComparison, sound, ordinary, "write"},
		{mtimeOnly, sound, oneFile(linux, fsmodel.Write, fsmodel.KeepMtime), "keep-mtime"},
		{statAfterRead, sound, ordinary, "write tick"},
		{probeAfterRead, sound, ordinary, "write tick"},
		{writerBeforeProbe, sound, oneFile(linux, fsmodel.Tick, fsmodel.MappedWrite), "mapped-write tick"},
		{writerAfterRead, sound, oneFile(linux, fsmodel.Tick, fsmodel.MappedWrite), "mapped-write tick finish"},
		{writerAfterRead, sound, oneFile(linux, fsmodel.Tick, fsmodel.SlowWrite), "slow-write tick finish"},
		{judgedLater, sound, ordinary, "write tick"},
		{orderedStamps, sound, oneFile(linux, fsmodel.Write, fsmodel.OlderMtime), "older-mtime"},
		{noWholeSeconds, soundWithoutProbe, oneFile(fsmodel.Ext4WholeSecond, fsmodel.OrdinaryActions()...), "write"},
		{noBootCheck, sound, oneFile(linux, fsmodel.Tick, fsmodel.Crash, fsmodel.TornCrash), "tick torn-crash"},
		{clockAfterRead, sound, oneFile(fsmodel.APFS, fsmodel.Tick, fsmodel.Write), "write tick"},
	}
}

func TestCatchesEachFlaw(t *testing.T) {
	for _, test := range catches() {
		t.Run(string(test.flaw), func(t *testing.T) {
			if control := fsmodel.Test(t, test.control.run, test.config); control.Reused == 0 {
				t.Error("the control never reuses anything")
			}
			result := fsmodel.Check(t.Context(), test.flaw.run, test.config)
			if result.Verdict != fsmodel.Stale {
				t.Fatal(result)
			}
			if actionsOf(result) != test.events || result.Counterexample.Schedule.Runs != 1 {
				t.Errorf("want one run with %q, got %v", test.events, result)
			}
			schedule, err := fsmodel.ParseSchedule(result.Counterexample.String())
			must(t, err)
			again, err := fsmodel.Replay(test.flaw.run, test.config, schedule)
			if err != nil || again == nil || again.String() != result.Counterexample.String() {
				t.Errorf("the replay gave %v, %v\nwant %v", again, err, result.Counterexample)
			}
			if fixed, err := fsmodel.Replay(test.control.run, test.config, schedule); fixed != nil || err != nil {
				t.Errorf("the control's replay gave %v, %v", fixed, err)
			}
		})
	}
}

func TestSoundCachePassesEveryAction(t *testing.T) {
	fsmodel.Test(t, sound.run, oneFile(fsmodel.Linux250Hz, append(fsmodel.DefaultActions(), fsmodel.StepBack)...))
}

func TestReductionsChangeNoVerdict(t *testing.T) {
	profiles := fsmodel.Profiles()
	if narrow() {
		profiles = []fsmodel.Profile{fsmodel.APFS}
	}
	findings := func(r fsmodel.Result) string {
		if r.Verdict == fsmodel.Stale { // its counts are only of what came before
			return r.Counterexample.String()
		}
		return r.String()
	}
	for _, test := range append(catches(), catch{flaw: sound, events: "write"}) {
		config := fsmodel.Config{
			Mounts: test.config.Mounts, Files: []string{input},
			Actions: []fsmodel.Action{fsmodel.Tick}, Bounds: fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1, Crashes: 1},
		}
		for action := range strings.FieldsSeq(strings.ReplaceAll(test.events, "tick", "")) {
			config.Actions = append(config.Actions, fsmodel.Action(action))
		}
		for _, config.Profile = range profiles {
			reduced, full := fsmodel.Check(t.Context(), test.flaw.run, config), fsmodel.CheckUnmerged(test.flaw.run, config)
			if findings(reduced) != findings(full) || full.Verdict == fsmodel.Incomplete {
				t.Errorf("%s, reduced: %v\nin full: %v", test.flaw, reduced, full)
			}
		}
	}
}

func TestTicksThatTellNothingCostLittle(t *testing.T) {
	config := oneFile(fsmodel.APFS, fsmodel.Write)
	config.Bounds = fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1}
	without := fsmodel.Test(t, sound.run, config).Executions
	config.Actions = append(config.Actions, fsmodel.Tick)
	if with := fsmodel.Test(t, sound.run, config).Executions; with > 3*without {
		t.Errorf("%d executions with ticks, and %d without", with, without)
	}
}
