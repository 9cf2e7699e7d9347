//go:build linux && amd64

package main

import (
	"slices"
	"strings"
)

// scenario is a settle command and the state in which it finds the tree.
type scenario struct {
	name string
	// first runs once, untimed; the default is args. Both are split at spaces.
	first, args string
	change      change // made before each run
	floor       string // "stat", "hash" or "empty"
	peers       []string
	stats       string // see contender
	// goals are the most that the ratio to the floor should be, by tree.
	goals map[string]float64
	// withOutputs has the floor check the outputs too.
	withOutputs bool
	// without is a second settle command to compare with.
	without  string
	perFile  bool // starts a process for each file
	watching watching
	traced   bool
	shared   bool // its first run fills a remote
}

type change string

const (
	unchanged     change = ""
	oneEdit       change = "one file edited"
	percentEdited change = "1% of the files edited"
	allTouched    change = "every file touched"
	noState       change = "no state"
	noOutputs     change = "the outputs deleted"
	treeCopied    change = "an output for every file"
	fullStore     change = "a result stored for each file"
)

const (
	outputFolder = "bench-output"
	// serverWord stands for the URL of an HTTP cache on loopback.
	serverWord = "SERVER"
	// library, as the first word of a command, stands for a Go program with a cached task for each file.
	library = "pertask"
)

func scenarios() []scenario {
	const (
		tree        = "sum --tree"
		mark        = "status --mark"
		run         = "run -- true"
		each        = "each ** -i {} -- true {}"
		eachFacts   = "each ** -i {} --facts ../scratch/facts.jsonl -- true {}"
		eachOutputs = "each ** --exclude " + outputFolder + " -i {} -o " + outputFolder + "/{} -- install -D -m 644 {} " + outputFolder + "/{}"
		tasks       = library + " ."
		warm        = "read=0"
		hit         = "misses=0 !hits=0"
		miss        = "!misses=0 !writes=0"
	)
	type goals = map[string]float64
	words := strings.Fields
	return slices.Concat(startupScenarios(), []scenario{
		{name: "sum-warm", args: tree, floor: "stat", peers: gits, stats: warm, goals: goals{"copies": 1.15, "ten": 3}},
		{name: "sum-edit", args: tree, change: oneEdit, floor: "stat", peers: gits, stats: "read=1", goals: goals{"copies": 1.3}},
		{name: "sum-edit-percent", args: tree, change: percentEdited, floor: "stat", peers: gits, stats: "!read=0"},
		{name: "sum-touched", args: tree, change: allTouched, floor: "hash", peers: gits[:1], stats: "reused=0"},
		{name: "sum-cold", args: tree, change: noState, floor: "hash", peers: words("sha256sum"), stats: "reused=0", goals: goals{"copies": 1.15}},
		{name: "sum-cold-blake3", args: tree + " --hash blake3", change: noState, floor: "hash", peers: words("b3sum"), stats: "reused=0"},
		{name: "sum-no-cache", args: tree + " --no-cache", floor: "hash"},
		{name: "sum-verify", args: tree + " --verify", floor: "hash", stats: "reused=0"},
		{name: "sum-lines", args: "sum", floor: "stat", stats: warm},
		{name: "sum-json", args: "sum --json", floor: "stat", stats: warm},
		{name: "sum-gitignore", args: tree + " --gitignore", floor: "stat", peers: gits, stats: warm},
		{name: "sum-globs", args: tree + " --exclude **/*.{orig,rej} --exclude **/tmp-*/** **/*.*", floor: "stat", stats: warm},

		{name: "status-warm", first: mark, args: "status", floor: "stat", peers: gits, stats: warm, goals: goals{"gosrc": 1.3}},
		{name: "status-edit", first: mark, args: "status", change: oneEdit, floor: "stat", peers: gits, stats: "read=1"},
		{name: "status-json", first: mark, args: "status --json", change: percentEdited, floor: "stat", stats: "!read=0"},
		{name: "status-mark", args: mark, change: oneEdit, floor: "stat", stats: "read=1"},

		{name: "run-hit", args: run, floor: "stat", peers: runners, stats: hit, goals: goals{"gosrc": 1.4}},
		{name: "run-miss", args: run, change: oneEdit, floor: "stat", peers: append(words("command"), runners...), stats: miss, goals: goals{"gosrc": 3}},
		{name: "run-cold", args: run, change: noState, floor: "hash", stats: miss},
		{name: "run-touched", args: run, change: allTouched, floor: "hash", peers: words("task turbo"), stats: hit},
		{name: "run-gitignore", args: "run --gitignore -- true", floor: "stat", stats: hit},
		{name: "run-globs", args: "run -i **/*.* --exclude **/*.{orig,rej} -- true", floor: "stat", stats: hit},
		{name: "run-outputs", args: "run -o " + outputFolder + " -- cp -rT ../scratch/copy " + outputFolder, change: treeCopied, floor: "stat", withOutputs: true, stats: hit},
		{name: "run-restore", args: "run -o " + outputFolder + " -- cp -r ../scratch/payload " + outputFolder, change: noOutputs, floor: "stat", peers: words("cp"), stats: hit},
		{name: "run-remote-folder", args: "run --pure --remote ../scratch/remote -- true", shared: true, change: noState, floor: "hash", stats: hit},
		{name: "run-remote-http", args: "run --pure --remote " + serverWord + " -- true", shared: true, change: noState, floor: "hash", stats: hit},

		{name: "each-hit", args: each, floor: "stat", stats: hit, goals: goals{"gosrc": 2.5}, perFile: true},
		{name: "each-edit", args: each, change: oneEdit, floor: "stat", stats: "misses=1", perFile: true},
		{name: "each-edit-percent", args: each, change: percentEdited, floor: "stat", stats: miss, perFile: true},
		{name: "each-touched", args: each, change: allTouched, floor: "hash", stats: hit, perFile: true},
		{name: "each-in-place", args: "each ** -i {} -o {} -- true {}", floor: "stat", stats: hit, perFile: true},
		{name: "each-outputs", args: eachOutputs, floor: "stat", withOutputs: true, stats: hit, goals: goals{"gosrc": 2.5}, perFile: true},
		{name: "traced-each-outputs", args: eachOutputs, traced: true, floor: "stat", withOutputs: true, stats: hit, goals: goals{"gosrc": 2.5}, perFile: true},
		{name: "each-restore", args: eachOutputs, change: noOutputs, floor: "stat", stats: hit, perFile: true},
		{name: "each-cold", args: each, change: noState, floor: "hash", peers: words("xargs"), stats: "hits=0", perFile: true},
		{name: "each-cold-facts", args: eachFacts, without: each, change: noState, floor: "hash", stats: "hits=0", perFile: true},
		{name: "each-hit-facts", args: eachFacts, without: each, floor: "stat", stats: hit, perFile: true},
		{name: "each-remote-folder", args: "each ** -i {} --pure --remote ../scratch/remote -- true {}", shared: true, change: noState, floor: "hash", stats: hit, perFile: true},
		{name: "each-remote-http", args: "each ** -i {} --pure --remote " + serverWord + " -- true {}", shared: true, change: noState, floor: "hash", stats: hit, perFile: true},

		{name: "traced-hit", args: "run -- grep -rl ^package.unsafe .", traced: true, floor: "stat", stats: hit, goals: goals{"gosrc": 1.5}},
		{name: "traced-miss", args: "run -- grep -rl ^package.unsafe .", traced: true, change: oneEdit, floor: "hash", peers: words("grep"), stats: miss},
		{name: "traced-each-hit", args: "each ** -- wc {}", traced: true, floor: "stat", stats: hit, goals: goals{"gosrc": 2.5}, perFile: true},
		{name: "traced-each-cold", args: "each ** -- true {}", traced: true, change: noState, floor: "hash", peers: words("xargs"), stats: "hits=0", perFile: true},
		{name: "batch-hit", args: "each ** -i {} -- wc {}+", traced: true, floor: "stat", stats: hit},
		{name: "batch-cold", args: "each ** -i {} -- wc {}+", traced: true, change: noState, floor: "hash", stats: "hits=0"},

		{name: "library-cold", args: tasks, change: noState, floor: "hash", stats: "hits=0 !writes=0"},
		{name: "library-hit", args: tasks, floor: "stat", stats: hit},

		{name: "gc-keep", first: tasks, args: "gc", floor: "stat"},
		{name: "facts-open", first: tasks, args: "run -i .gitignore --facts /dev/null -- true", floor: "stat", stats: hit},
		{name: "gc-evict", first: tasks, args: "gc --max-size 1", change: fullStore, floor: "stat"},
		{name: "facts-summary", first: eachFacts, args: "facts ../scratch/facts.jsonl", floor: "stat", perFile: true},
		{name: "facts-json", first: eachFacts, args: "facts --json ../scratch/facts.jsonl", floor: "stat", perFile: true},
		{name: "facts-dot", first: eachFacts, args: "facts --dot ../scratch/facts.jsonl", floor: "stat", perFile: true},
	}, watchScenarios())
}
