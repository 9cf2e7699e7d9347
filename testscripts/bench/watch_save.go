//go:build linux && amd64

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// saveScenarios time from a save until the watched command, which sums the file, prints its line.
func saveScenarios() []scenario {
	return []scenario{
		{name: "watch-save", args: "watch --", change: oneEdit, floor: emptyFloor, watching: rerunning, traced: true},
		{name: "watch-save-tree", args: "watch -i . --", change: oneEdit, floor: emptyFloor, watching: rerunning},
	}
}

func (t *trial) measureSaves(r result) (_ result, err error) {
	files, err := t.space.chooseEdits(1)
	if err != nil {
		return r, err
	}
	var saved string
	for saved = range files {
	}
	command := t.settleLaunch(t.scenario.args)
	command.Argv = append(command.Argv, "cksum", saved)
	watcher := command.daemon()
	output, err := watcher.StdoutPipe()
	watcher.Stderr = watcher.Stdout
	if err = cmp.Or(err, watcher.Start()); err != nil {
		return r, err
	}
	defer watcher.Wait()
	defer watcher.Process.Signal(syscall.SIGTERM)

	lines := bufio.NewScanner(output)
	await := func(ending string) error {
		output.(*os.File).SetReadDeadline(time.Now().Add(5 * time.Minute))
		for lines.Scan() {
			if strings.HasSuffix(lines.Text(), ending) {
				return nil
			}
		}
		return fmt.Errorf("settle watch never said %q: %v", ending, lines.Err())
	}
	rest := func() error {
		return cmp.Or(await("done; waiting for a change"), awaitRest(watcher.Process))
	}
	settle := &contender{name: "settle", after: rest, time: func() (sample, error) {
		began := time.Now()
		if err := t.space.overwrite(saved, fmt.Appendf(nil, "%0*x", editSize, began.UnixNano())); err != nil {
			return sample{}, err
		}
		err := await(" " + saved)
		return sample{Elapsed: time.Since(began)}, err
	}}
	r.floor, err = t.emptyContender()
	if err = cmp.Or(err, rest()); err != nil {
		return r, err
	}
	r.others = []*contender{settle}
	return r, t.race(r.floor, settle)
}
