//go:build unix

package faults

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// TestKills counts only the kills that land before the command has ended.
func TestKills(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	all := commands()
	// Each command's window closes in on how long it takes.
	windows := slices.Repeat([]time.Duration{20 * time.Millisecond}, len(all))
	for kills := 0; kills < rounds(30, 1000); {
		w.disturb()
		turn := kills % len(all)
		cmd := w.start(w.command(w.tree, all[turn]...))
		w.pause(windows[turn])
		if err := cmd.end(syscall.SIGKILL); cmd.ProcessState.Exited() {
			w.check(err)
			windows[turn] -= windows[turn] / 5
		} else {
			windows[turn] += windows[turn] / 10
			kills++
		}
		w.expectMarks()
		w.expectHealthy(all[turn])
	}
	w.expectRecovery()
}

func TestSixteenProcessesAndAWriter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	var workers sync.WaitGroup
	for worker := range 16 {
		workers.Go(func() {
			for round := range rounds(5, 60) {
				cmd := w.command(w.tree, commands()[(worker+round)%len(commands())]...)
				if _, stderr, err := attempt(cmd); err != nil || strings.Contains(stderr, "warning") {
					t.Errorf("%q: %v\n%s", cmd.Args, err, stderr)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() {
		workers.Wait()
		close(done)
	}()
	for editing := true; editing; {
		select {
		case <-done:
			editing = false
		case <-time.After(time.Duration(w.random.IntN(200)) * time.Millisecond):
			if err := w.write(w.random.IntN(2), w.random.IntN(versions)); err != nil {
				t.Error(err)
			}
		}
	}
	// A result stored under the wrong content shows when that content comes back.
	for state := range versions * versions {
		w.check(w.write(0, state%versions))
		w.check(w.write(1, state/versions))
		w.expectHealthy(commands()[0])
		w.expectHealthy(commands()[2])
		w.expectHealthy(commands()[3])
	}
	w.succeed(w.command(w.tree, commands()[1]...))
	w.expectMarks()
	w.expectRecovery()
}

func TestSixtyFourDescriptors(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.env = append(w.env, "GOMAXPROCS=64")
	everyFile := []string{"each", "src/[01]", "-i", "{}", "-i", "src", "-o", "obj/{}", "--", "convert", "{}"}
	for range rounds(2, 20) {
		w.disturb()
		for _, args := range append(commands(), everyFile) {
			stdout, stderr := w.succeed(w.limited("-n 64", args))
			if stderr != "" {
				t.Fatalf("%q said: %s", args, stderr)
			}
			w.expect(args, stdout)
		}
	}
	w.expectMarks()
	w.expectRecovery()
}

func TestStateDeletedMidRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for range rounds(6, 150) {
		w.disturb()
		for _, args := range slices.Delete(commands(), 1, 2) { // the marks go with the folder
			var stop atomic.Bool
			var deleter sync.WaitGroup
			pause := time.Duration(w.random.IntN(8000)) * time.Microsecond
			deleter.Go(func() {
				for time.Sleep(pause); !stop.Load(); time.Sleep(pause) {
					os.RemoveAll(w.state)
				}
			})
			stdout, stderr, err := attempt(w.command(w.tree, args...))
			stop.Store(true)
			deleter.Wait()
			if err != nil {
				t.Fatalf("%q: %v\n%s", args, err, stderr)
			}
			w.expect(args, stdout)
			w.expectHealthy(args)
		}
	}
	w.succeed(w.command(w.tree, commands()[1]...))
	w.marked = w.now
	w.expectRecovery()
}

// TestWritesCutShort stands in for a full disk where there is no mount to fill.
// The commands' own outputs fit in the limit, and the state does not.
func TestWritesCutShort(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for range rounds(4, 100) {
		blocks := 2 + w.random.IntN(40)
		w.disturb()
		for _, args := range commands() {
			stdout, stderr, err := attempt(w.limited(fmt.Sprint("-f ", blocks), args))
			w.expectDespiteFullDisk(args, stdout, stderr, err)
		}
	}
	w.expectRecovery()
}

// TestFullDisk keeps the state on a mount with less and less room.
func TestFullDisk(t *testing.T) {
	lab := os.Getenv("SETTLE_TEST_MOUNTS")
	if !*long || lab == "" {
		t.Skip("fills a mount, so it needs -long and testscripts/with-mounts")
	}
	mount := filepath.Join(lab, "ext4")
	w := newWorld(t, filepath.Join(mount, "state"))
	filler, err := os.Create(filepath.Join(mount, "filler"))
	w.check(err)
	defer os.Remove(filler.Name())
	defer filler.Close()
	refusals := 0
	for blocks := range int64(40) {
		w.disturb()
		for _, args := range commands() {
			w.check(filler.Truncate(fill(filler) - blocks/2*4096))
			stdout, stderr, err := attempt(w.command(w.tree, args...))
			refusals += strings.Count(stderr, syscall.ENOSPC.Error())
			w.expectDespiteFullDisk(args, stdout, stderr, err)
		}
	}
	if t.Logf("%d writes met a full disk", refusals); refusals == 0 {
		t.Error("the disk was never full")
	}
	w.check(filler.Truncate(0))
	w.expectRecovery()
}

// fill grows a file until the disk refuses, and returns its size.
func fill(file *os.File) int64 {
	size, _ := file.Seek(0, io.SeekEnd)
	for _, chunk := range [][]byte{make([]byte, 1<<20), make([]byte, 4096)} {
		for {
			count, err := file.Write(chunk)
			if size += int64(count); err != nil {
				break
			}
		}
	}
	return size
}

// expectDespiteFullDisk lets one thing fail: moving a mark, which must then say so and stay put.
func (w *world) expectDespiteFullDisk(args []string, stdout, stderr string, err error) {
	w.Helper()
	switch {
	case err == nil:
		w.expect(args, stdout)
	case args[0] != "status" || !strings.Contains(stderr, "the mark was not moved"):
		w.Fatalf("%q: %v\n%s", args, err, stderr)
	}
	w.expectMarks()
}
