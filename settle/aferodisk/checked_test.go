package aferodisk_test

import (
	"cmp"
	"errors"
	"flag"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
	"github.com/fsclock/fsclock/settle"
)

var full = flag.Bool("full", false, "check at the default bounds, which takes many minutes")

func TestMain(m *testing.M) { effort.RunSearches(m) }

// oneRun is the least in which a tick and an edit can meet.
var oneRun = fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1}

// oneEdit is the least in which a cache can go stale.
var oneEdit = fsmodel.Bounds{Runs: 1, Edits: 1}

// narrow reports whether the searches are to be the least that can find a stale result.
func narrow() bool { return effort.Quick() || !effort.Deep() && !*full }

// check wants a pass with one edit, in a deep run at each of a few small bounds, and with -full at wide ones.
// In a plain run, a config that names bounds has those in place of the one edit.
func check(t *testing.T, subject fsmodel.Subject, config fsmodel.Config, wantReuse bool) {
	t.Helper()
	bounds := []fsmodel.Bounds{oneRun, {Runs: 2, Edits: 1}, {Runs: 1, Ticks: 1, Crashes: 1}}
	switch {
	case *full:
		bounds = []fsmodel.Bounds{fsmodel.DefaultBounds()}
	case effort.Quick():
		bounds = []fsmodel.Bounds{oneEdit}
	case !effort.Deep():
		bounds = []fsmodel.Bounds{cmp.Or(config.Bounds, oneEdit)}
	}
	for _, config.Bounds = range bounds {
		result := fsmodel.Test(t, subject, config)
		t.Logf("%d executions", result.Executions)
		if (result.Reused > 0) != wantReuse {
			t.Errorf("want reuse to be %v: %v", wantReuse, result)
		}
	}
}

func eachProfile(t *testing.T, profiles []fsmodel.Profile, test func(*testing.T, fsmodel.Profile)) {
	for _, profile := range profiles {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			test(t, profile)
		})
	}
}

func trusted(profile fsmodel.Profile) bool {
	return slices.Contains([]string{"ext4", "overlay", "ntfs", "apfs"}, profile.Type)
}

func TestIndexOnEveryProfile(t *testing.T) {
	eachProfile(t, fsmodel.Profiles(), func(t *testing.T, profile fsmodel.Profile) {
		config := fsmodel.Config{Profile: profile}
		if !*full {
			config.Files = []string{fileB}
			if profile.Tick == time.Microsecond { // every call is a tick already
				config.Actions = slices.DeleteFunc(fsmodel.DefaultActions(), func(a fsmodel.Action) bool { return a == fsmodel.Tick })
			}
		}
		if profile == fsmodel.Linux250Hz || profile == fsmodel.Ext4WholeSecond {
			config.Bounds = oneRun
		}
		check(t, scanAll, config, trusted(profile))
	})
}

func TestStamperOnEveryProfile(t *testing.T) {
	eachProfile(t, fsmodel.Profiles(), func(t *testing.T, profile fsmodel.Profile) {
		check(t, stamping(settle.TrustAuto, fileB), fsmodel.Config{Profile: profile, Files: []string{fileB}}, trusted(profile))
	})
}

func TestUnchangedOnEveryProfile(t *testing.T) {
	eachProfile(t, fsmodel.Profiles(), func(t *testing.T, profile fsmodel.Profile) {
		check(t, checkingByPath(settle.TrustAuto, fileB), fsmodel.Config{Profile: profile, Files: []string{fileB}}, trusted(profile))
	})
}

// A step with no reboot; assumptions_test.go has the step with one.
func TestIndexSeesTheClockStepBack(t *testing.T) {
	eachProfile(t, fsmodel.Profiles(), func(t *testing.T, profile fsmodel.Profile) {
		actions := []fsmodel.Action{fsmodel.Tick, fsmodel.Idle, fsmodel.StepBack, fsmodel.Kill}
		check(t, scanAll, fsmodel.Config{Profile: profile, Actions: actions, Files: []string{fileB}}, trusted(profile))
	})
}

func TestEditThenLossOfPower(t *testing.T) {
	if effort.Quick() {
		t.Skip("too slow for -short or -race")
	}
	actions := []fsmodel.Action{fsmodel.Tick, fsmodel.Write, fsmodel.TornCrash}
	eachProfile(t, []fsmodel.Profile{fsmodel.Linux250Hz, fsmodel.Ext4WholeSecond, fsmodel.NTFS}, func(t *testing.T, profile fsmodel.Profile) {
		bounds := fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1, Crashes: 1}
		fsmodel.Test(t, scanAll, fsmodel.Config{Profile: profile, Actions: actions, Files: []string{fileB}, Bounds: bounds})
	})
}

// A mapped write moves no time there, and with SilentMaps nothing else either.
func TestMappedWritesOnWindowsAndMacOS(t *testing.T) {
	eachProfile(t, []fsmodel.Profile{fsmodel.NTFS, fsmodel.APFS}, func(t *testing.T, profile fsmodel.Profile) {
		for _, profile.SilentMaps = range []bool{false, true} {
			config := fsmodel.Config{
				Profile: profile, Files: []string{fileB}, Bounds: fsmodel.Bounds{Runs: 1, Edits: 1, Ticks: 1, Crashes: 1},
				Actions: []fsmodel.Action{fsmodel.Idle, fsmodel.MappedWrite, fsmodel.MappedLoad, fsmodel.TornCrash},
			}
			if narrow() {
				config.Bounds.Ticks, config.Bounds.Crashes = 0, 0
			}
			if result := fsmodel.Test(t, scanAll, config); (result.Reused > 0) == profile.SilentMaps {
				t.Errorf("with SilentMaps %v: %v", profile.SilentMaps, result)
			}
		}
	})
}

func TestTrustStampsWithOrdinaryEdits(t *testing.T) {
	profiles := []fsmodel.Profile{fsmodel.FATRoundUp, fsmodel.FATRoundDown, fsmodel.ExFAT, fsmodel.NFSAhead, fsmodel.NFSBehind}
	eachProfile(t, profiles, func(t *testing.T, profile fsmodel.Profile) {
		config := fsmodel.Config{Profile: profile, Actions: fsmodel.OrdinaryActions()}
		check(t, scanning(settle.Options{Trust: settle.TrustStamps}, settle.Selection{}), config, true)
		config.Files = []string{fileB}
		check(t, stamping(settle.TrustStamps, fileB), config, true)
		check(t, checkingByPath(settle.TrustStamps, fileB), config, true)
	})
}

func TestSingleQuestions(t *testing.T) {
	eachProfile(t, []fsmodel.Profile{fsmodel.Linux250Hz, fsmodel.Ext4WholeSecond}, func(t *testing.T, profile fsmodel.Profile) {
		check(t, asking("sub/b.txt"), fsmodel.Config{Profile: profile, Files: []string{fileB}}, true)
	})
}

func TestSymlinkRetargetedToATwin(t *testing.T) {
	config := fsmodel.Config{
		Setup: func(fsys *fsmodel.FS) error {
			return errors.Join(
				fsys.MkdirAll("/work/sub", 0o755),
				fsys.MkdirAll("/elsewhere", 0o755),
				afero.WriteFile(fsys, "/elsewhere/target", []byte("t1"), 0o644),
				fsys.SymlinkIfPossible("../elsewhere/target", "/work/link"))
		},
		Actions: []fsmodel.Action{fsmodel.Tick, fsmodel.Retarget, fsmodel.Write, fsmodel.SwapDir},
	}
	check(t, asking("link"), config, true)
	check(t, scanning(settle.Options{}, settle.Selection{FollowLinks: true}), config, true)
}

// The state folder, and so the probe, is on a finer or faster mount than /work/sub.
func TestEachMountByItsOwnClock(t *testing.T) {
	profiles := []fsmodel.Profile{fsmodel.Ext4WholeSecond, fsmodel.NTFS, fsmodel.ExFAT, fsmodel.FATRoundUp, fsmodel.NFSBehind}
	eachProfile(t, profiles, func(t *testing.T, profile fsmodel.Profile) {
		config := fsmodel.Config{
			Profile: fsmodel.Linux1000Hz, Mounts: map[string]fsmodel.Profile{"/work/sub": profile},
			Files: []string{fileB}, Actions: fsmodel.OrdinaryActions(),
		}
		check(t, scanning(settle.Options{Trust: settle.TrustStamps}, settle.Selection{Globs: []string{"sub"}}), config, true)
	})
}

func TestReadOnlyTreeWithNoProbe(t *testing.T) {
	eachProfile(t, []fsmodel.Profile{fsmodel.Linux100Hz, fsmodel.Ext4WholeSecond, fsmodel.NTFS}, func(t *testing.T, profile fsmodel.Profile) {
		profile.ReadOnly = true
		config := fsmodel.Config{Mounts: map[string]fsmodel.Profile{root: profile}, Files: []string{fileB}}
		check(t, scanning(settle.Options{StateDir: "/state"}, settle.Selection{}), config, profile.Type != "ntfs") // which needs a self-test
	})
}

// Whole seconds are too long to wait out; assumptions_test.go has that case.
func TestInputChangesAndChangesBackDuringTheWork(t *testing.T) {
	if effort.Quick() {
		t.Skip("too slow for -short or -race")
	}
	profiles := slices.DeleteFunc(fsmodel.Profiles(), func(p fsmodel.Profile) bool { return p.Resolution >= time.Second })
	eachProfile(t, profiles, func(t *testing.T, profile fsmodel.Profile) {
		fsmodel.Test(t, commanding, fsmodel.Config{
			Profile: profile, Files: []string{fileB}, Bounds: oneEdit,
			Actions: []fsmodel.Action{fsmodel.Revert, fsmodel.Write, fsmodel.Replace, fsmodel.SwapDir},
		})
	})
}

// BenchmarkCheckIndex runs one check a core. Most schedules share their ending
// with another, so it also reports how often the Index itself is run.
func BenchmarkCheckIndex(b *testing.B) {
	config := fsmodel.Config{Actions: fsmodel.OrdinaryActions(), Bounds: fsmodel.Bounds{Runs: 2, Edits: 1, Ticks: 1}}
	var mu sync.Mutex
	var schedules, executions float64
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			result := fsmodel.Check(b.Context(), scanAll, config)
			if result.Verdict != fsmodel.Pass {
				b.Error(result)
			}
			mu.Lock()
			schedules += float64(result.Schedules)
			executions += float64(result.Executions)
			mu.Unlock()
		}
	})
	b.ReportMetric(schedules/b.Elapsed().Minutes(), "schedules/min")
	b.ReportMetric(executions/b.Elapsed().Minutes(), "executions/min")
}
