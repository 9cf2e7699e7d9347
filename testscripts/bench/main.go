//go:build linux && amd64

// Bench times the settle command as a whole process, interleaved with
// testscripts/floor and with each installed peer, and prints Markdown tables.
//
//	go run ./testscripts/bench                          a quick look
//	go run ./testscripts/bench -list                    the trees, scenarios and peers
//	go run ./testscripts/bench -trees copies -scenarios 'sum-*,status-warm'
//	go run ./testscripts/bench -trees all -scenarios all
//	go run ./testscripts/bench -trees none -tools all -node-modules DIR -make-project DIR
//
// It builds its trees once, in -dir, which should be on a filesystem whose
// stamps settle trusts. All of them take about 12 GB. The page cache stays warm:
// "cold" means that settle has no state.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	module         = "github.com/fsclock/fsclock"
	quickTrees     = "ten,gosrc"
	quickScenarios = "sum-warm,sum-edit,sum-cold,status-warm,run-hit"
)

type options struct {
	dir, settle                              string
	trees, scenarios, peers                  string
	tools, outputs, nodeModules, makeProject string
	runs, processes                          int
	budget                                   time.Duration
	list, prepare                            bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if os.Getenv(launcherVariable) != "" {
		serveLaunches()
		return
	}
	var opts options
	flag.StringVar(&opts.dir, "dir", "", "`folder` that keeps the trees (default: fsclock-bench in the user's cache folder)")
	flag.StringVar(&opts.settle, "settle", "", "`binary` to time (default: built from this checkout)")
	flag.StringVar(&opts.trees, "trees", quickTrees, "`names` or globs with commas between, or all")
	flag.StringVar(&opts.scenarios, "scenarios", quickScenarios, "`names` or globs with commas between, or all")
	flag.StringVar(&opts.peers, "peers", "all", "`names` or globs with commas between, all, or none")
	flag.StringVar(&opts.tools, "tools", "none", "real tools to time under settle: `names` or globs with commas between, or all")
	flag.StringVar(&opts.outputs, "outputs", "none", "cases of many outputs or flags: `names` or globs with commas between, or all")
	flag.StringVar(&opts.nodeModules, "node-modules", "", "`folder` with typescript, eslint, prettier and vite-plus, on the filesystem of -dir")
	flag.StringVar(&opts.makeProject, "make-project", "", "`folder` of C sources with a makefile")
	flag.IntVar(&opts.runs, "runs", 3, "least number of timed runs of each program")
	flag.IntVar(&opts.processes, "processes", 100_000, "most files on which to start a process each; a million take ten minutes")
	flag.DurationVar(&opts.budget, "time", time.Second, "least time given to each program in each scenario")
	flag.BoolVar(&opts.list, "list", false, "list the trees, scenarios and peers")
	flag.BoolVar(&opts.prepare, "prepare", false, "build the binaries, trees and peers' files, and time nothing")
	flag.Parse()
	if flag.NArg() > 0 || opts.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if opts.list {
		printList()
	} else if err := run(opts); err != nil {
		log.Fatal(err)
	}
}

func run(opts options) error {
	chosenShapes, treesErr := choose("tree", opts.trees, shapes(), func(s shape) string { return s.name })
	chosenScenarios, scenariosErr := choose("scenario", opts.scenarios, scenarios(), func(s scenario) string { return s.name })
	chosenPeers, peersErr := choose("peer", opts.peers, peers(), func(p peer) string { return p.name })
	if err := errors.Join(treesErr, scenariosErr, peersErr); err != nil {
		return err
	}
	b, err := newBench(opts, installed(chosenPeers))
	if err != nil {
		return err
	}
	defer b.launcher.stop()

	var results []result
	var failures []error
	for _, shape := range chosenShapes {
		space, err := openWorkspace(b.dir, shape)
		if err != nil {
			return err
		}
		if err := b.preparePeers(space, chosenScenarios); err != nil {
			return err
		}
		if opts.prepare {
			continue
		}
		printHeading(space)
		for _, scenario := range chosenScenarios {
			if scenario.perFile && len(space.files) > opts.processes {
				fmt.Printf("| %s | skipped: more files than -processes | | | | | | | |\n", scenario.name)
				continue
			}
			result, err := b.measure(space, scenario)
			if err != nil {
				fmt.Printf("| %s | failed | | | | | | | |\n", scenario.name)
				failures = append(failures, fmt.Errorf("%s on %s: %w", scenario.name, shape.name, err))
				continue
			}
			printResult(result)
			results = append(results, result)
		}
	}
	printScaling(results)
	return errors.Join(append(failures, b.timeTools(opts), b.timeOutputs(opts))...)
}

// choose returns the items that a flag's list of globs names, in their own order.
func choose[T any](what, list string, all []T, name func(T) string) ([]T, error) {
	switch list {
	case "all":
		return all, nil
	case "none":
		return nil, nil
	}
	wanted := map[string]bool{}
	for pattern := range strings.SplitSeq(list, ",") {
		found := false
		for _, item := range all {
			if matched, _ := path.Match(strings.TrimSpace(pattern), name(item)); matched {
				wanted[name(item)], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("no %s is called %q; see -list", what, pattern)
		}
	}
	return slices.DeleteFunc(all, func(item T) bool { return !wanted[name(item)] }), nil
}

// bench is what all measurements share.
type bench struct {
	dir, settle, floor, library string
	peers                       []peer
	runs                        int
	budget                      time.Duration
	launcher                    *launcher
}

func newBench(opts options, peers []peer) (b *bench, err error) {
	if opts.dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; give -dir", err)
		}
		opts.dir = filepath.Join(cache, "fsclock-bench")
	}
	b = &bench{peers: peers, runs: opts.runs, budget: opts.budget}
	if b.dir, err = filepath.Abs(opts.dir); err != nil {
		return nil, err
	}
	if b.floor, err = b.build("testscripts/floor"); err != nil {
		return nil, err
	}
	if b.library, err = b.build("settle/cache/testdata/" + library); err != nil {
		return nil, err
	}
	if opts.settle == "" {
		if _, err = b.build("cmd/settle-remote-http"); err == nil {
			b.settle, err = b.build("cmd/settle")
		}
	} else {
		b.settle, err = filepath.Abs(opts.settle)
	}
	if err != nil {
		return nil, err
	}
	b.launcher, err = startLauncher()
	return b, err
}

func (b *bench) build(pkg string) (binary string, err error) {
	binary = filepath.Join(b.dir, "bin", path.Base(pkg))
	if out, err := exec.Command("go", "build", "-o", binary, module+"/"+pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s, which needs a checkout as the working folder: %w\n%s", pkg, err, out)
	}
	return binary, nil
}
