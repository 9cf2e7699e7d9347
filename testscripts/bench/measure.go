//go:build linux && amd64

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

type result struct {
	tree     string
	files    int
	scenario scenario
	floor    *contender
	others   []*contender // settle first
}

// trial is one scenario under way on one tree.
type trial struct {
	*bench
	space    *workspace
	scenario scenario
	server   string
	watcher  *os.Process // `settle watch`, if it serves
}

func (b *bench) measure(space *workspace, s scenario) (r result, err error) {
	defer func() { err = errors.Join(err, space.reset()) }()
	server := newCacheServer()
	defer server.Close()
	t := &trial{bench: b, space: space, scenario: s, server: server.URL}

	r = result{tree: space.shape.name, files: len(space.files), scenario: s}
	if s.watching == rerunning {
		return t.measureSaves(r)
	}
	settle := &contender{name: "settle", launch: t.settleLaunch(s.args), stats: s.stats}
	if s.stats != "" && settle.launch.Argv[0] == b.settle {
		settle.launch.Argv = slices.Insert(settle.launch.Argv, 2, "--cache-stats")
	}
	r.others = []*contender{settle}
	if s.without != "" {
		r.others = append(r.others, &contender{name: "settle without", launch: t.settleLaunch(s.without)})
	}
	if s.watching != noServer {
		r.others = append(r.others, &contender{name: "settle without", launch: t.unserved(s.args)})
	}
	for _, peer := range b.peersFor(s) {
		r.others = append(r.others, t.peerContender(peer))
	}
	stopDaemons, err := t.startDaemons()
	defer stopDaemons()
	if err != nil {
		return r, err
	}
	change, err := t.prepareChange()
	if err != nil {
		return r, err
	}
	for _, c := range r.others {
		c.before = change
	}
	if t.watcher != nil {
		t.pace(settle, r.others)
	}
	// A run with no state gains nothing from an earlier one, and on a large tree takes minutes.
	if s.change != noState || s.shared {
		if _, err := t.start(t.settleLaunch(cmp.Or(s.first, s.args))); err != nil {
			return r, err
		}
		if s.change != fullStore {
			err = b.warm(1, settle)
		}
	}
	for _, c := range r.others[1:] {
		if err == nil {
			err = b.warm(1, c)
			os.Remove(space.path(taskRan))
		}
	}
	if err == nil {
		r.floor, err = t.floorContender()
	}
	if err != nil {
		return r, err
	}
	if s.change == oneEdit || s.change == percentEdited {
		r.floor.before = change // with its pause, since an idle core starts slowly
	}
	// The floor brings the tree into the page cache.
	return r, cmp.Or(b.warm(1, r.floor), b.race(r.floor, r.others...))
}

func (t *trial) peerContender(p peer) *contender {
	c := &contender{name: p.name, launch: p.launch(t.space)}
	if p.runner {
		c.after = func() error {
			if ran, edited := os.Remove(t.space.path(taskRan)) == nil, t.scenario.change == oneEdit; ran != edited {
				return fmt.Errorf("%s is not doing the same job: a file changed: %t; it ran its task: %t", p.name, edited, ran)
			}
			return nil
		}
	}
	return c
}

// floorContender comes after the first run, which makes any outputs.
func (t *trial) floorContender() (*contender, error) {
	if t.scenario.floor == emptyFloor {
		return t.emptyContender()
	}
	list := t.space.scratch("floor-list")
	if !t.scenario.withOutputs {
		if err := removeAll(t.space.path("tree", outputFolder)); err != nil {
			return nil, err
		}
	}
	names, err := t.space.command(t.space.tree(), t.floor, "list", ".")
	err = errors.Join(err, os.WriteFile(list, names, 0o666))
	command := launch{Argv: []string{t.floor, t.scenario.floor, list}, Dir: t.space.tree()}
	return &contender{name: "floor " + t.scenario.floor, launch: command}, err
}

func (t *trial) settleLaunch(args string) launch {
	argv := append([]string{t.settle}, strings.Fields(strings.ReplaceAll(args, serverWord, t.server))...)
	if argv[1] == library {
		argv = append([]string{t.library}, argv[2:]...)
	}
	return launch{Argv: argv, Dir: t.space.tree(), Env: []string{"SETTLE_DIR=" + t.state(), fmt.Sprint("SETTLE_TRACE=", t.scenario.traced)}}
}

// state outlasts the scenario if the library fills it, since a million results take
// a minute to store, and on some disks far longer to remove.
func (t *trial) state() string {
	if strings.HasPrefix(cmp.Or(t.scenario.first, t.scenario.args), library) {
		return t.space.path("library-state")
	}
	return t.space.scratch("state")
}

func (t *trial) start(command launch) (sample, error) { return t.launcher.run(command) }

// prepareChange returns nil if nothing changes between runs.
func (t *trial) prepareChange() (func() error, error) {
	w := t.space
	switch t.scenario.change {
	case oneEdit, percentEdited, thousandEdits:
		counts := map[change]int{oneEdit: 1, percentEdited: max(1, len(w.files)/100), thousandEdits: min(1000, len(w.files))}
		files, err := w.chooseEdits(counts[t.scenario.change])
		return func() error { return w.edit(files) }, err
	case allRead:
		return w.readAll, nil
	case allTouched:
		return w.touchAll, nil
	case noState:
		return func() error { return removeAll(t.state()) }, nil
	case noOutputs:
		err := buildTree(w.scratch("payload"), func(b *builder) { b.spread(1000, 50, 16<<10) })
		return func() error { return removeAll(w.path("tree", outputFolder)) }, err
	case treeCopied:
		_, err := w.command(w.dir, "cp", "-r", w.tree(), w.scratch("copy"))
		return nil, err
	case fullStore:
		full := true
		return func() (err error) {
			if !full {
				_, err = t.start(t.settleLaunch(t.scenario.first))
			}
			full = false
			return err
		}, nil
	}
	return nil, nil
}
