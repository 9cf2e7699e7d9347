package clockprobe

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/clockprobe/internal/lab"
)

func jiffy(t *testing.T) time.Duration {
	var resolution unix.Timespec
	if err := unix.ClockGetres(unix.CLOCK_REALTIME_COARSE, &resolution); err != nil {
		t.Fatal(err)
	}
	return time.Duration(resolution.Nano())
}

func TestLabMounts(t *testing.T) {
	// Unmeasured stands for an answer that depends on the kernel or the FUSE daemon.
	truths := map[string]struct {
		resolution, tick        time.Duration
		realCtime, mappedStamps Answer
		trusted                 bool
	}{
		"ext4":    {1, jiffy(t), Yes, Yes, true},
		"xfs":     {1, jiffy(t), Yes, Yes, true},
		"btrfs":   {1, jiffy(t), Yes, Yes, true},
		"overlay": {1, jiffy(t), Yes, Yes, true},
		"ext4-1s": {time.Second, time.Second, Yes, Yes, true},
		"ramfs":   {1, jiffy(t), Yes, Unmeasured, false},
		"tmpfs":   {1, jiffy(t), Yes, No, false},
		"ntfs":    {100, 100, Yes, Unmeasured, false},
		"exfat":   {time.Second, time.Second, No, Unmeasured, false},
	}
	var dirs []string
	for _, name := range lab.Names {
		dirs = append(dirs, lab.Dir(t, name))
	}
	for i, report := range Measure(t.Context(), dirs...) {
		name := lab.Names[i]
		truth := truths[name]
		if report.Err != nil {
			t.Fatalf("%s: %v", name, report.Err)
		}
		clock := *report.Clock
		if clock.Resolution != truth.resolution || (clock.Tick-truth.tick).Abs() > truth.tick/10 || clock.Skew != 0 {
			t.Errorf("%s: got %+v, want resolution %v, tick %v and no skew", name, clock, truth.resolution, truth.tick)
		}
		if report.RealCtime != truth.realCtime || truth.mappedStamps != Unmeasured && report.MappedStamps != truth.mappedStamps {
			t.Errorf("%s: got %+v, want real ctime %v and mapped stamps %v", name, report.Behavior, truth.realCtime, truth.mappedStamps)
		}
		if report.Mount.Trusted != truth.trusted || report.FoldsCase != answer(name == "exfat") {
			t.Errorf("%s: trusted %v, folds case %v", name, report.Mount.Trusted, report.FoldsCase)
		}
	}
}

// On a multigrain kernel, a neighbour that writes and stats lifts the stamps of every other file.
func TestTickSurvivesANeighbourDrawingFineStamps(t *testing.T) {
	dirs := []string{lab.Dir(t, "ext4"), lab.Dir(t, "ramfs")}
	file, err := os.Create(filepath.Join(lab.Dir(t, "tmpfs"), "noise"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	ctx, stop := context.WithCancel(t.Context())
	var neighbour sync.WaitGroup
	neighbour.Go(func() {
		for ctx.Err() == nil {
			_, writeErr := file.WriteAt([]byte{0}, 0)
			_, statErr := file.Stat()
			if err := errors.Join(writeErr, statErr); err != nil {
				t.Error(err)
				return
			}
		}
	})
	reports := Measure(t.Context(), dirs...)
	stop()
	neighbour.Wait()

	for _, report := range reports {
		if report.Err != nil || (report.Clock.Tick-jiffy(t)).Abs() > jiffy(t)/10 {
			t.Errorf("%s: %+v, %v", report.Mount.Type, report.Clock, report.Err)
		}
	}
}

func TestUnwritableMountsSayWhyAndWhatIsKnown(t *testing.T) {
	for _, test := range []struct {
		options string
		want    syscall.Errno
	}{
		{"ro", syscall.EROFS},
		{"nr_inodes=1", syscall.ENOSPC},
		{"size=4k", syscall.ENOSPC},
		{"size=128k", syscall.ENOSPC},
	} {
		t.Run(test.options, func(t *testing.T) {
			point := filepath.Join(lab.Workshop(t), "point")
			lab.Attach(t, point, "-t", "tmpfs", "-o", test.options, "none")
			report := Measure(t.Context(), point)[0]
			if !errors.Is(report.Err, test.want) || strings.Contains(report.Err.Error(), ".clockprobe-") {
				t.Errorf("got %v, want %v", report.Err, test.want)
			}
			if report.Mount == nil || report.Mount.Type != "tmpfs" || report.Clock != nil || report.RealCtime != Unmeasured {
				t.Errorf("got %+v", report)
			}
			requireOnly(t, point)
		})
	}
}
