//go:build linux && amd64

package cache_test

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// These benchmarks time whole processes, in turn with their yardstick, and report
// the ratio of the medians.

type workbench struct {
	*testing.B
	tree, floor, pertask string
}

func newWorkbench(b *testing.B, files int) workbench {
	b.Setenv("SETTLE_DIR", "")
	bin := b.TempDir()
	w := workbench{b, b.TempDir(), filepath.Join(bin, "floor"), filepath.Join(bin, "pertask")}
	w.exec("go", "build", "-o", bin, "../../testscripts/floor", "./testdata/pertask")
	for i := range files {
		writeFile(b, w.file(i), strings.Repeat(fmt.Sprintln("a line of file", i), 50))
	}
	return w
}

func (w workbench) file(i int) string {
	return filepath.Join(w.tree, fmt.Sprintf("module%02d/package%03d/source%06d.txt", i/2000, i/20%100, i))
}

func (w workbench) exec(args ...string) string {
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		w.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

// compare times two commands. The first must print want, lest it be timed doing something else.
func (w workbench) compare(b *testing.B, unit string, prepare func(), want string, subject, yardstick []string) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, args := range [][]string{subject, yardstick} {
			prepare()
			start := time.Now()
			output := w.exec(args...)
			times[i] = append(times[i], time.Since(start))
			if i == 0 && !strings.Contains(output, want) {
				b.Fatalf("got %s, want %s", output, want)
			}
		}
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(median(times[0])*1e9, "ns/op")
	b.ReportMetric(median(times[0])/median(times[1]), unit)
}

func BenchmarkWarm(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			w := newWorkbench(b, files)
			list := filepath.Join(b.TempDir(), "list")
			writeFile(b, list, w.exec(w.floor, "list", w.tree))
			cached, floor := []string{w.pertask, w.tree}, []string{w.floor, "stat", list}
			typed, plan := []string{w.pertask, "-json", w.tree}, []string{w.pertask, "-plan", w.tree}
			w.exec(cached...)
			w.exec(typed...)
			w.exec("sync")
			b.Run("hits", func(b *testing.B) { w.compare(b, "x-floor", func() {}, " misses=0 ", cached, floor) })
			b.Run("json", func(b *testing.B) { w.compare(b, "x-floor", func() {}, " misses=0 ", typed, floor) })
			b.Run("plan", func(b *testing.B) { w.compare(b, "x-floor", func() {}, " to-run=0 ", plan, floor) })
			edits := 0
			edit := func() {
				edits++
				writeFile(b, w.file(files/2), fmt.Sprintln("edit", edits))
			}
			b.Run("edit", func(b *testing.B) { w.compare(b, "x-floor", edit, " misses=1 ", cached, floor) })
		})
	}
}

// roundsPerMillisecond sizes a task by work, since one that watched the clock
// would hide the time that the cache takes from it.
func roundsPerMillisecond() int64 {
	const rounds = 1_000_000
	var sum [32]byte
	start := time.Now()
	for range rounds {
		sum = sha256.Sum256(sum[:])
	}
	return rounds * 1000 / time.Since(start).Microseconds()
}

func BenchmarkCold(b *testing.B) {
	work := fmt.Sprint("-work=", roundsPerMillisecond())
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			w := newWorkbench(b, files)
			reset := func() {
				b.Setenv("SETTLE_DIR", b.TempDir())
				w.exec("sync")
			}
			with := func(flags ...string) []string {
				return slices.Concat([]string{w.pertask, work}, flags, []string{w.tree})
			}
			want := fmt.Sprintf(" writes=%d ", files)
			b.Run("cached", func(b *testing.B) { w.compare(b, "x-uncached", reset, want, with(), with("-no-cache")) })
			facts := "-facts=" + filepath.Join(b.TempDir(), "facts")
			b.Run("facts", func(b *testing.B) { w.compare(b, "x-without", reset, want, with(facts), with()) })
		})
	}
}
