//go:build linux && amd64

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	thousandEdits change = "1,000 files edited"
	allRead       change = "every file read, as by grep -r"

	fsmonitor = "git-fsmonitor"
)

// watching says how much of the tree a scenario's server may watch.
type watching uint8

const (
	noServer watching = iota
	wholeTree
	halfTheTree
	rerunning // no server, but a watched command
)

// watchScenarios run beside `settle watch`. Each is also timed with no server, as "settle without".
func watchScenarios() []scenario {
	const tree, mark, served = "sum --tree", "status --mark", "!watched=0"
	git := []string{fsmonitor}
	all := []scenario{
		{name: "watch-sum", args: tree, peers: git, stats: "read=0 " + served},
		{name: "watch-sum-edit", args: tree, change: oneEdit, peers: git, stats: "read=1 " + served},
		{name: "watch-sum-thousand", args: tree, change: thousandEdits, peers: git, stats: "!read=0"},
		{name: "watch-status", first: mark, args: "status", peers: git, stats: "read=0 " + served},
		{name: "watch-status-edit", first: mark, args: "status", change: oneEdit, peers: git, stats: "read=1 " + served},
		{name: "watch-status-thousand", first: mark, args: "status", change: thousandEdits, peers: git, stats: "!read=0"},
		{name: "watch-lines", args: "sum", stats: served},
		{name: "watch-gitignore", args: tree + " --gitignore", peers: git, stats: served},
		{name: "watch-run-hit", args: "run --no-trace -i . -- true", stats: "hits=1 " + served},
		{name: "watch-after-grep", args: tree, change: allRead, stats: "read=0"},
		{name: "watch-half", args: tree, watching: halfTheTree, stats: "read=0 " + served},
	}
	for i := range all {
		all[i].floor, all[i].watching = "stat", cmp.Or(all[i].watching, wholeTree)
	}
	return append(all, saveScenarios()...)
}

// unserved is a settle command with a state folder of its own, in which no server listens.
func (t *trial) unserved(args string) launch {
	command := t.settleLaunch(args)
	command.Env = []string{"SETTLE_DIR=" + t.space.scratch("state-without")}
	return command
}

// startDaemons starts what a scenario's programs ask, and returns what ends them.
func (t *trial) startDaemons() (stop func(), err error) {
	var started []*exec.Cmd
	stop = func() {
		for _, daemon := range started {
			daemon.Process.Signal(syscall.SIGTERM)
			daemon.Wait()
		}
	}
	if t.scenario.watching == noServer {
		return stop, nil
	}
	// The first runs read every file, which would fire the watches.
	first := cmp.Or(t.scenario.first, t.scenario.args)
	for _, command := range []launch{t.unserved(first), t.settleLaunch(first)} {
		if _, err := t.start(command); err != nil {
			return stop, err
		}
	}
	for _, p := range t.peersFor(t.scenario) {
		if p.name != fsmonitor {
			continue
		}
		daemon := launch{Argv: []string{"git", "fsmonitor--daemon", "run"}, Dir: t.space.dir}.daemon()
		if err := daemon.Start(); err != nil {
			return stop, err
		}
		started = append(started, daemon)
		if err := t.awaitFsmonitor(); err != nil {
			return stop, err
		}
	}

	args := "watch"
	if t.scenario.watching == halfTheTree {
		args += " --max-watches " + strconv.Itoa(len(t.space.files)/2+1)
	}
	server := t.settleLaunch(args).daemon()
	said, err := server.StderrPipe()
	if err = cmp.Or(err, server.Start()); err != nil {
		return stop, err
	}
	started, t.watcher = append(started, server), server.Process
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "watching") {
		return stop, fmt.Errorf("settle watch said %q", line)
	}
	for range 3 { // so that it comes to watch this selection
		if _, err := t.start(t.settleLaunch(t.scenario.args)); err != nil {
			return stop, err
		}
		if err := awaitRest(t.watcher); err != nil {
			return stop, err
		}
	}
	return stop, nil
}

// pace lets the server finish setting watches after each program. Or that work would
// slow the next one, and might read the next edits before the query that is timed.
func (t *trial) pace(settle *contender, all []*contender) {
	for _, c := range all {
		c.after = func() error { return awaitRest(t.watcher) }
	}
	if t.scenario.change == allRead {
		settle.before = func() error { return cmp.Or(t.rewatch(settle.launch), t.space.readAll()) }
	}
}

// rewatch asks until the server has set all the watches that it will.
func (t *trial) rewatch(query launch) error {
	for last := ""; ; {
		answer, err := t.start(query)
		if err = cmp.Or(err, awaitRest(t.watcher)); err != nil || answer.Messages == last {
			return err
		}
		last = answer.Messages // the counts
	}
}

// awaitRest returns once a process has used no CPU for a while.
func awaitRest(process *os.Process) error {
	clock := int32(^process.Pid<<3 | 2) // as clock_getcpuclockid makes it
	for last := int64(-time.Hour); ; time.Sleep(tick) {
		var used unix.Timespec
		if err := unix.ClockGettime(clock, &used); err != nil || used.Nano()-last < int64(tick/100) {
			return err
		}
		last = used.Nano()
	}
}

// daemon is a command that ends with this program at the latest.
func (l launch) daemon() *exec.Cmd {
	process := l.command()
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return process
}

// awaitFsmonitor keeps git from starting a daemon of its own, and lets it come to trust its index.
func (t *trial) awaitFsmonitor() (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(tick) {
		if _, err = t.space.command(t.space.dir, "git", "fsmonitor--daemon", "status"); err == nil {
			for range 3 {
				_, failure := t.start(gitWithFsmonitor(t.space))
				err = errors.Join(err, failure)
			}
			break
		}
	}
	return err
}

func fsmonitorPeer() peer {
	return peer{name: fsmonitor, needs: []string{"git"}, launch: gitWithFsmonitor, lacks: func() string {
		if build, _ := exec.Command("git", "version", "--build-options").Output(); !strings.Contains(string(build), "fsmonitor--daemon") {
			return "a git that has fsmonitor--daemon"
		}
		return ""
	}, prepare: func(w *workspace) error {
		return errors.Join(prepareGit(w), w.once(fsmonitor, func() error {
			_, err := w.command(w.dir, "cp", ".git/index", ".git/index-fsmonitor")
			return err
		}))
	}}
}

func gitWithFsmonitor(w *workspace) launch {
	return launch{
		Argv: []string{"git", "-c", "core.fsmonitor=true", "-c", "core.untrackedCache=true", "status", "--porcelain"},
		Env:  []string{"GIT_INDEX_FILE=" + w.path(".git", "index-fsmonitor")},
		Dir:  w.dir,
	}
}

func (w *workspace) readAll() error {
	for _, name := range w.files {
		file, err := os.Open(w.path("tree", name))
		if err != nil {
			return err
		}
		io.CopyN(io.Discard, file, 4096)
		file.Close()
	}
	return nil
}
