//go:build linux && amd64

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// outputCase is a command with many outputs or declarations. Its lines are for sh, in an
// empty root, with $N set. The folder ../files holds that many files, and ../folders that many folders.
type outputCase struct {
	name, about string
	// setUp runs once, and before ahead of each timed run. Neither is timed.
	setUp, before string
	args          string // for settle, expanded by sh
	hit           bool
	// A case has either a size, which is compared with ten times that, or a payload to compare with cp -r.
	size    int
	payload func(*builder)
}

func outputCases() []outputCase {
	const (
		fresh      = "rm -rf .settle files folders"
		fileFlags  = " $(seq -f '-o files/%g' $N) -- cp -r ../files ."
		folderOuts = " $(seq -f '-o folders/%g' $N) -- cp -r ../folders ."
		folderIns  = "run $(seq -f '-i folders/%g' $N) -- true"
		eachTree   = "each files -i . -- true {}"
		eachCopy   = "each files -i {} -o {}.out --exclude **/*.out -- cp {} {}.out"
		tree       = "run -i ../folders -o folders -- cp -r ../folders ."
		restore    = "run -i key -o payload -- cp -r ../payload ."
	)
	return []outputCase{
		{name: "restore-1000", about: "1,000 files of 16 KiB", setUp: "touch key", before: "rm -rf payload", args: restore, hit: true,
			payload: func(b *builder) { b.spread(1000, 50, 16<<10) }},
		{name: "restore-node-modules", about: "-node-modules, or else made-up packages", setUp: "touch key", before: "rm -rf payload", args: restore, hit: true,
			payload: nodeModules},

		{name: "grow-o-miss", about: "-o flags", size: 300, before: fresh, args: "run -i ../files" + fileFlags},
		{name: "grow-o-hit", about: "-o flags", size: 1000, args: "run -i ../files" + fileFlags, hit: true},
		{name: "grow-o-only", about: "-o flags, and no -i", size: 1000, setUp: "mkdir files; cp -r ../files other; cd files; seq -f x%g $N | xargs touch", args: "run" + fileFlags, hit: true},
		{name: "grow-o-folders", about: "-o folders", size: 1000, args: "run -i ../folders" + folderOuts, hit: true},
		{name: "grow-i-folders-miss", about: "-i folders", size: 1000, setUp: "cp -r ../folders .", before: "rm -rf .settle", args: folderIns},
		{name: "grow-i-folders-hit", about: "-i folders", size: 1000, setUp: "cp -r ../folders .", args: folderIns, hit: true},
		{name: "grow-each-tree-miss", about: "files of each -i .", size: 200, setUp: "cp -r ../files .", before: "rm -rf .settle", args: eachTree},
		{name: "grow-each-tree-hit", about: "files of each -i .", size: 200, setUp: "cp -r ../files .", args: eachTree, hit: true},
		{name: "grow-each-outputs-miss", about: "files of each -o", size: 200, setUp: "cp -r ../files .", before: "rm -rf .settle files/*.out", args: eachCopy},
		{name: "grow-each-outputs-hit", about: "files of each -o", size: 200, setUp: "cp -r ../files .", args: eachCopy, hit: true},
		{name: "grow-outputs-miss", about: "folders with an output each", size: 2500, before: fresh, args: tree},
		{name: "grow-outputs-hit", about: "folders with an output each", size: 2500, args: tree, hit: true},
		{name: "grow-outputs-restore", about: "folders with an output each", size: 2500, before: "rm -rf folders", args: tree, hit: true},
	}
}

func (b *bench) timeOutputs(opts options) error {
	chosen, err := choose("case", opts.outputs, outputCases(), func(c outputCase) string { return c.name })
	if err != nil || len(chosen) == 0 {
		return err
	}
	fmt.Print("\n### Many outputs\n\n| Case | Traced | Compared | Base | settle | Ratio | Goal |\n|---|---|---|--:|--:|--:|---|\n")
	for _, c := range chosen {
		for _, traced := range []bool{false, true} {
			if err := b.timeOutputCase(c, traced, opts); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

func (b *bench) timeOutputCase(c outputCase, traced bool, opts options) error {
	dir := filepath.Join(b.dir, "outputs.case")
	defer os.RemoveAll(dir)
	base, baseErr := b.prepareOutputs(c, filepath.Join(dir, "base"), c.size, traced, opts)
	timed, err := b.prepareOutputs(c, filepath.Join(dir, "timed"), 10*c.size, traced, opts)
	if err := errors.Join(baseErr, err); err != nil {
		return err
	}
	compared, goal := fmt.Sprintf("CPU for %d and %d %s", c.size, 10*c.size, c.about), 11.0
	if c.payload != nil {
		compared, goal = "time of `cp -r` and of a restore", 1.3
		base.launch.Argv, base.stats = []string{"cp", "-r", "../payload", "."}, ""
	}
	syscall.Sync()
	if err := b.race(base, timed); err != nil {
		return err
	}
	for _, samples := range [][]sample{base.samples, timed.samples} {
		for i := 0; c.payload == nil && i < len(samples); i++ {
			samples[i].Elapsed = samples[i].CPU
		}
	}
	ratio := quantile(timed.ratios(base), 0.5)
	fmt.Printf("| %s | %t | %s | %.1f ms | %.1f ms | %.2f | %s |\n", c.name, traced, compared, base.seconds()*1e3, timed.seconds()*1e3, ratio, verdict(goal, ratio))
	return nil
}

// prepareOutputs leaves a root in which the case has reached its steady state.
func (b *bench) prepareOutputs(c outputCase, dir string, size int, traced bool, opts options) (race *contender, err error) {
	race = &contender{stats: "hits=0", before: func() error {
		_, err := race.launch.shell(c.before)
		return err
	}}
	race.launch = launch{Dir: filepath.Join(dir, "root"), Env: []string{fmt.Sprint("N=", size), fmt.Sprint("SETTLE_TRACE=", traced)}}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(race.launch.Dir, 0o777)); err != nil {
		return nil, err
	}
	switch payload := filepath.Join(dir, "payload"); {
	case c.name == "restore-node-modules" && opts.nodeModules != "":
		err = exec.Command("cp", "-RT", opts.nodeModules, payload).Run()
	case c.payload != nil:
		err = buildTree(payload, c.payload)
	default:
		_, err = race.launch.shell(`cd ..; mkdir files folders; (cd folders; seq $N | xargs mkdir); for i in $(seq $N); do echo $i >files/$i; echo $i >folders/$i/f; done`)
	}
	words, expandErr := race.launch.shell("(" + c.setUp + "\n:); set -f; echo " + c.args)
	if err := errors.Join(err, expandErr); err != nil {
		return nil, err
	}
	command, rest, _ := strings.Cut(string(words), " ")
	race.launch.Argv = append([]string{b.settle, command, "--cache-stats"}, strings.Fields(rest)...)
	if !c.hit {
		return race, nil
	}
	race.stats = "misses=0"
	return race, b.warm(3, race)
}
