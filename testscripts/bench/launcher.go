//go:build linux && amd64

package main

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

const launcherVariable = "FSCLOCK_BENCH_LAUNCHER"

// launcher is a small copy of this program that starts and times the commands.
// Linux counts a parent's peak memory as its child's, and ours holds the name of
// every file.
type launcher struct {
	process  *exec.Cmd
	input    io.Closer
	launches *gob.Encoder
	samples  *gob.Decoder
}

// launch is a command to time. Its output is discarded.
type launch struct {
	Argv []string
	Dir  string
	Env  []string // added to the base environment
}

type sample struct {
	Elapsed time.Duration
	CPU     time.Duration // with that of its children
	Peak    int64         // resident bytes of its largest process
	// AtMost is set if Peak may be the launcher's own.
	AtMost   bool
	Failure  string
	Messages string // the end of its standard error
}

func startLauncher() (*launcher, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(self)
	process.Env = append(os.Environ(), launcherVariable+"=1")
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	return &launcher{process, input, gob.NewEncoder(input), gob.NewDecoder(output)}, process.Start()
}

func (l *launcher) stop() {
	l.input.Close()
	l.process.Wait()
}

func (l *launcher) run(command launch) (sample, error) {
	var timed sample
	if err := l.launches.Encode(command); err != nil {
		return timed, err
	}
	if err := l.samples.Decode(&timed); err != nil {
		return timed, err
	}
	if timed.Failure != "" {
		return timed, fmt.Errorf("%s: %s\n%s", strings.Join(command.Argv, " "), timed.Failure, timed.Messages)
	}
	return timed, nil
}

func serveLaunches() {
	debug.SetGCPercent(10)
	launches, samples := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var command launch
		if launches.Decode(&command) != nil || samples.Encode(command.time()) != nil {
			return
		}
	}
}

func (l launch) command() *exec.Cmd {
	process := exec.Command(l.Argv[0], l.Argv[1:]...)
	process.Dir, process.Env = l.Dir, append(baseEnvironment(), l.Env...)
	return process
}

// output runs an untimed step.
func (l launch) output() ([]byte, error) {
	out, err := l.command().Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%q: %w\n%s", l.Argv, err, exit.Stderr)
	}
	return out, err
}

// shell is an untimed step for sh, in the same folder and with the same variables.
func (l launch) shell(line string) ([]byte, error) {
	l.Argv = []string{"sh", "-ec", line}
	return l.output()
}

func (l launch) time() sample {
	messages, err := os.CreateTemp("", "bench") // a pipe would have the command wait for us
	if err != nil {
		return sample{Failure: err.Error()}
	}
	defer messages.Close()
	os.Remove(messages.Name())
	process := l.command()
	process.Stderr = messages
	began := time.Now()
	err = process.Run()
	elapsed := time.Since(began)
	size, _ := messages.Seek(0, io.SeekEnd)
	said, _ := io.ReadAll(io.NewSectionReader(messages, max(0, size-2000), size))
	if err != nil {
		return sample{Failure: err.Error(), Messages: string(said)}
	}
	var own syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &own)
	peak := process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return sample{Elapsed: elapsed, CPU: process.ProcessState.UserTime() + process.ProcessState.SystemTime(), Peak: peak << 10, AtMost: peak <= own.Maxrss, Messages: string(said)}
}

// baseEnvironment leaves out the user's own settings for settle and its peers,
// and keeps the peers off the network.
func baseEnvironment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"),
		"GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_CONFIG_NOSYSTEM=1",
		"DO_NOT_TRACK=1",
		"TURBO_TELEMETRY_DISABLED=1",
		"TURBO_NO_UPDATE_NOTIFIER=1",
		"TURBO_DAEMON=false",
		"npm_config_update_notifier=false",
		"npm_config_offline=true",
	}
}
