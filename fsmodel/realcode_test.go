package fsmodel_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/fsclock/fsclock/fsmodel"
	"github.com/fsclock/fsclock/internal/effort"
)

type run = func() (string, error)

// resident is fsmodel.Resident for a start that cannot fail.
func resident(start func(afero.Fs, fsmodel.Clock) run) fsmodel.Subject {
	return fsmodel.Resident(func(_ context.Context, fsys afero.Fs, clock fsmodel.Clock) (run, error) {
		return start(fsys, clock), nil
	})
}

func ordinary(profile fsmodel.Profile) fsmodel.Config {
	return oneFile(profile, fsmodel.OrdinaryActions()...)
}

func actionsOf(result fsmodel.Result) string {
	if result.Counterexample == nil {
		return string(result.Verdict)
	}
	var actions []string
	for _, event := range result.Counterexample.Schedule.Events {
		actions = append(actions, string(event.Action))
	}
	return strings.Join(actions, " ")
}

// wantStale also wants the timeline to replay.
func wantStale(t *testing.T, subject fsmodel.Subject, config fsmodel.Config, actions string) string {
	t.Helper()
	result := fsmodel.Check(t.Context(), subject, config)
	if actionsOf(result) != actions {
		t.Fatalf("want %q, got %v", actions, result)
	}
	timeline := result.Counterexample.String()
	schedule, err := fsmodel.ParseSchedule(timeline)
	must(t, err)
	if again, err := fsmodel.Replay(subject, config, schedule); again == nil || again.String() != timeline {
		t.Errorf("the replay gave %v, %v\nwant %v", again, err, timeline)
	}
	return timeline
}

func wantIncomplete(t *testing.T, subject fsmodel.Subject, config fsmodel.Config, causes ...string) {
	t.Helper()
	result := fsmodel.Check(t.Context(), subject, config)
	for _, cause := range causes {
		if result.Verdict != fsmodel.Incomplete || !strings.Contains(result.String(), cause) {
			t.Errorf("want incomplete with %q, got %v", cause, result)
		}
	}
}

func TestAferoCacheOnRead(t *testing.T) {
	cacheFor := func(d time.Duration) fsmodel.Subject {
		return resident(func(fsys afero.Fs, clock fsmodel.Clock) run {
			cached := afero.NewCacheOnReadFs(fsys, afero.NewMemMapFs(), d)
			return func() (string, error) { return readsEveryTime(cached, clock) }
		})
	}
	// With the shortest time it compares mtimes at each read, which an edit in the same tick defeats.
	for _, d := range []time.Duration{0, time.Nanosecond, time.Minute} {
		wantStale(t, cacheFor(d), oneFile(fsmodel.Linux250Hz, fsmodel.Tick, fsmodel.Write), "write")
	}
	// Hours after the edit, only a cache that never expires still has the old text.
	later, err := fsmodel.ParseSchedule("inputs old\nrun 1\nend\n> write /work/a.txt\n> idle\ncheck")
	must(t, err)
	for d, stale := range map[time.Duration]bool{0: true, time.Minute: false, 5 * time.Hour: true} {
		if found, err := fsmodel.Replay(cacheFor(d), fsmodel.Config{}, later); err != nil || (found != nil) != stale {
			t.Errorf("cached for %v: got %v, %v", d, found, err)
		}
	}
}

// packageTime is the clock of code that was not written for the model.
type packageTime struct{}

func (packageTime) Now() time.Time        { return time.Now() }
func (packageTime) Sleep(d time.Duration) { time.Sleep(d) }

func onPackageTime(start func(afero.Fs, fsmodel.Clock) run) fsmodel.Subject {
	return resident(func(fsys afero.Fs, _ fsmodel.Clock) run { return start(fsys, packageTime{}) })
}

// esbuildRule keeps a file in memory under a key from its stat, which is no use
// unless the file is three seconds old.
func esbuildRule(fsys afero.Fs, clock fsmodel.Clock) run {
	var keptKey, kept string
	return func() (string, error) {
		key := ""
		if info, err := fsys.Stat(input); err == nil && !info.ModTime().Add(3*time.Second).After(clock.Now()) {
			key = fsmodel.RawKey(info)
		}
		if key != "" && key == keptKey {
			return kept, nil
		}
		content, err := readsEveryTime(fsys, clock)
		if err == nil {
			keptKey, kept = key, content
		}
		return content, err
	}
}

func TestEsbuildRuleOnEitherClock(t *testing.T) {
	verdicts := map[fsmodel.Verdict]int{}
	profiles := fsmodel.Profiles()
	if narrow() {
		profiles = []fsmodel.Profile{fsmodel.NTFS, fsmodel.NFSBehind}
	}
	for _, profile := range profiles {
		for _, config := range []fsmodel.Config{ordinary(profile), oneFile(profile, fsmodel.Write, fsmodel.KeepMtime)} {
			config.Bounds.Runs = 1
			want := fsmodel.Check(t.Context(), resident(esbuildRule), config)
			got := fsmodel.Check(t.Context(), onPackageTime(esbuildRule), config)
			if actionsOf(got) != actionsOf(want) || got.Verdict == fsmodel.Pass && got.Reused == 0 {
				t.Errorf("with time.Now: %v\nwith the model's clock: %v", got, want)
			}
			verdicts[got.Verdict]++
		}
	}
	if len(verdicts) != 2 || verdicts[fsmodel.Incomplete] > 0 {
		t.Errorf("want some of pass and of stale, got %v", verdicts)
	}
}

// It takes an edit and hours between the last call and time.Now to show this flaw.
func TestEventsComeBeforeTimeNow(t *testing.T) {
	judgesLast := onPackageTime(func(fsys afero.Fs, clock fsmodel.Clock) run {
		var keptTime time.Time
		var kept string
		return func() (string, error) {
			file, err := fsys.Open(input)
			if err != nil {
				return "", err
			}
			info, _ := file.Stat()
			if !info.ModTime().Equal(keptTime) {
				content := make([]byte, info.Size())
				file.Read(content)
				if kept, keptTime = string(content), (time.Time{}); time.Since(info.ModTime()) > time.Second {
					keptTime = info.ModTime()
				}
			}
			return kept, nil
		}
	})
	timeline := wantStale(t, judgesLast, oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Idle), "write idle")
	if strings.Count(timeline, "time.Now") != 1 {
		t.Errorf("want only the read of the clock that follows the events:\n%s", timeline)
	}
}

func TestTimeSleepPassesInTheModel(t *testing.T) {
	waitsOutTheTick := func(fsys afero.Fs, clock fsmodel.Clock) run {
		var keptKey, kept string
		return func() (_ string, err error) {
			info, err := fsys.Stat(input)
			if err != nil || fsmodel.RawKey(info) == keptKey {
				return kept, err
			}
			clock.Sleep(5 * time.Millisecond)
			keptKey = fsmodel.RawKey(info)
			kept, err = readsEveryTime(fsys, clock)
			return kept, err
		}
	}
	if result := fsmodel.Test(t, onPackageTime(waitsOutTheTick), oneFile(fsmodel.Linux250Hz, fsmodel.Write)); result.Reused == 0 {
		t.Error(result)
	}
	wantStale(t, onPackageTime(waitsOutTheTick), oneFile(fsmodel.Linux100Hz, fsmodel.Write), "write")
}

func TestTimeThatCannotBeCheckedIsIncomplete(t *testing.T) {
	wantIncomplete(t, onPackageTime(esbuildRule), oneFile(fsmodel.Linux250Hz, fsmodel.StepBack), "cannot be set back")

	// No rehearsal reaches this use of time.Now, which is wrong only by the host's clock.
	rarely := resident(func(fsys afero.Fs, clock fsmodel.Clock) run {
		started := clock.Now()
		var kept string
		return func() (string, error) {
			content, err := readsEveryTime(fsys, clock)
			if err != nil && time.Since(started).Abs() > 24*time.Hour {
				return kept, nil
			}
			kept = content
			return content, err
		}
	})
	config := oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Remove)
	if time.Since(fsmodel.New(config.Profile).Now()).Abs() > 48*time.Hour {
		wantIncomplete(t, rarely, config, "uses package time too rarely")
	}

	defer func(usual time.Duration) { *fsmodel.StuckAfter = usual }(*fsmodel.StuckAfter)
	*fsmodel.StuckAfter = time.Second
	outside := make(chan struct{})
	wantIncomplete(t, resident(func(fsys afero.Fs, clock fsmodel.Clock) run {
		go func() { <-outside }()
		return func() (string, error) { return readsEveryTime(fsys, clock) }
	}), config, "cannot move time.Now")
}

func TestMemoryLastsUntilAKillOrACrash(t *testing.T) {
	// It trusts its file only when it has just started.
	trustsAtStart := resident(func(fsys afero.Fs, clock fsmodel.Clock) run {
		saved, _ := afero.ReadFile(fsys, stateFile)
		return func() (string, error) {
			if first := string(saved); first != "" {
				saved = nil
				return first, nil
			}
			content, err := readsEveryTime(fsys, clock)
			return content, errors.Join(err, afero.WriteFile(fsys, stateFile, []byte(content), 0o644))
		}
	})
	fsmodel.Test(t, trustsAtStart, oneFile(fsmodel.Linux250Hz, fsmodel.Write))
	config := oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Kill)
	if result := fsmodel.Check(t.Context(), trustsAtStart, config); !strings.Contains(actionsOf(result), "kill") {
		t.Error(result)
	}
	timeline := wantStale(t, trustsAtStart, oneFile(fsmodel.Linux250Hz, fsmodel.Crash), "crash")
	if !strings.Contains(timeline, "> crash (loses data in /state") {
		t.Errorf("the crash does not name the file:\n%s", timeline)
	}
}

func TestFilesStayOpenBetweenRuns(t *testing.T) {
	holdsItOpen := fsmodel.Resident(func(_ context.Context, fsys afero.Fs, _ fsmodel.Clock) (run, error) {
		file, err := fsys.Open(input)
		return func() (string, error) {
			content, err := io.ReadAll(io.NewSectionReader(file, 0, 100))
			return string(content), err
		}, err
	})
	fsmodel.Test(t, holdsItOpen, oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Kill, fsmodel.Crash))
	// Were the file closed, the new one would take over its inode.
	unpacked := fsmodel.Schedule{Runs: 1, Events: []fsmodel.Event{{Run: 2, Action: fsmodel.Unpack, Path: input}}}
	if found, err := fsmodel.Replay(holdsItOpen, fsmodel.Config{}, unpacked); found == nil || found.Got != "a1" {
		t.Errorf("want the old file's text, got %v, %v", found, err)
	}
}

func TestKillBetweenRuns(t *testing.T) {
	config := oneFile(fsmodel.Linux250Hz, fsmodel.Kill)
	config.Bounds.Runs = 1
	wantStale(t, resident(func(fsys afero.Fs, _ fsmodel.Clock) run {
		restarted := fsys.Mkdir("/started", 0o755) != nil // its only call, so no kill in a run comes after it
		return func() (string, error) { return fmt.Sprint(restarted), nil }
	}), config, "kill")
}

// These subjects end in one world whether or not they saw the file in mid-revert.
func TestMergingTellsMemoriesApart(t *testing.T) {
	for name, view := range map[string]func(*fsmodel.FS) afero.Fs{
		"itself":  func(fsys *fsmodel.FS) afero.Fs { return fsys },
		"Outside": func(fsys *fsmodel.FS) afero.Fs { return fsys.Outside() },
		"Clone":   func(fsys *fsmodel.FS) afero.Fs { return fsys.Clone() },
	} {
		t.Run(name, func(t *testing.T) {
			wantStale(t, resident(func(fsys afero.Fs, clock fsmodel.Clock) run {
				var first string
				return func() (_ string, err error) {
					if first == "" {
						fsys.Stat("/")
						first, err = readsEveryTime(view(fsys.(*fsmodel.FS)), clock)
						fsys.Stat("/")
					}
					if now, _ := readsEveryTime(fsys, clock); now != "a1" {
						return now, err
					}
					return first, err
				}
			}), oneFile(fsmodel.Linux250Hz, fsmodel.Revert), "revert")
		})
	}
}

func TestMergingChangesNoResultOfAResident(t *testing.T) {
	if effort.Quick() {
		t.Skip("too slow for -short or -race")
	}
	for _, subject := range []fsmodel.Subject{resident(esbuildRule), onPackageTime(esbuildRule)} {
		config := oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Replace, fsmodel.Kill)
		config.Bounds = fsmodel.DefaultBounds()
		merged, full := fsmodel.Test(t, subject, config), fsmodel.CheckUnmerged(subject, config)
		if merged.String() != full.String() || merged.Executions >= full.Executions {
			t.Errorf("merged, in %d executions: %v\nin full, in %d: %v", merged.Executions, merged, full.Executions, full)
		}
	}
}

func TestAResidentIsToldOfItsDeath(t *testing.T) {
	var alive, tidied atomic.Int32
	exits := make(chan struct{}, 1<<20)
	server := fsmodel.Resident(func(ctx context.Context, fsys afero.Fs, clock fsmodel.Clock) (run, error) {
		alive.Add(1)
		asks, answers := make(chan bool), make(chan string)
		go func() {
			for {
				select {
				case <-asks:
					content, _ := readsEveryTime(fsys, clock)
					answers <- content
				case <-ctx.Done():
					if fsys.Remove(input) == nil {
						tidied.Add(1)
					}
					exits <- struct{}{}
					return
				}
			}
		}()
		return func() (string, error) { asks <- true; return <-answers, nil }, nil
	})
	fsmodel.Test(t, server, oneFile(fsmodel.Linux250Hz, fsmodel.Write, fsmodel.Kill))
	for range alive.Load() {
		<-exits
	}
	if tidied.Load() > 0 {
		t.Error("a dead process changed the filesystem")
	}
}

func TestGoroutinesInARepeatableOrder(t *testing.T) {
	onAnother := func(subject fsmodel.Subject) fsmodel.Subject {
		return func(fsys afero.Fs, clock fsmodel.Clock) (output string, err error) {
			var group sync.WaitGroup
			group.Go(func() { output, err = subject(fsys, clock) })
			group.Wait()
			return output, err
		}
	}
	config := oneFile(fsmodel.Linux250Hz, fsmodel.Tick, fsmodel.Write)
	fsmodel.Test(t, onAnother(sound.run), config)
	timeline := wantStale(t, onAnother(statAfterRead.run), config, "write tick")
	if !strings.Contains(timeline, "stat /probe (by path)\n") || !strings.Contains(timeline, "stat /work/a.txt\n") {
		t.Errorf("want a stat by path and one of a handle:\n%s", timeline)
	}
}

func TestCallsThatDifferAreShown(t *testing.T) {
	// A counter stands in for the scheduler. The first swap is in the rehearsal, the second in the search.
	for _, swapsFrom := range []int{0, 100} {
		for _, names := range [][2]string{{input, "/work/sub/b.txt"}, {"/one", "/two"}} {
			runs := 0
			racing := func(fsys afero.Fs, _ fsmodel.Clock) (string, error) {
				first := 0
				if runs++; runs > swapsFrom {
					first = runs % 2
				}
				fsys.Stat(names[first])
				fsys.Stat(names[1-first])
				return "", nil
			}
			wantIncomplete(t, racing, fsmodel.Config{},
				fmt.Sprintf(`"stat %s"`, names[0]), fmt.Sprintf(`"stat %s"`, names[1]), "clockprobe audit --explore")
		}
	}
}

func TestCallsOutsideARunAreRefused(t *testing.T) {
	var first afero.Fs
	wantIncomplete(t, func(fsys afero.Fs, clock fsmodel.Clock) (string, error) {
		if first == nil {
			first = fsys
		}
		first.OpenFile("/late", os.O_RDONLY, 0)
		return readsEveryTime(fsys, clock)
	}, fsmodel.Config{}, `"open /late" was called when no run was under way`)
}
