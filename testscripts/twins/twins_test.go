// Package twins plays random histories on two trees: one in which settle runs
// the commands, and one in which they run bare. After each run it checks that
//
//   - no file is lost: a hit removes nothing that the command would leave, and no one else's file changes;
//   - a clean build equals the twin's, in files, stdout and exit status;
//   - any run leaves what the bare command would, on the tree as it was or without the command's
//     own outputs, unless a result stands because its inputs and outputs are as it left them.
//
// Each scenario is played untraced and, where that can be had, traced. Without -o a traced run gets
// no allowance: it leaves what the bare command would on the tree as it was.
//
// A failure prints its seed and a shortened history. These variables change what is played:
//
//	SETTLE_TEST_DEEP    if set, three seeds in place of one, and the rare histories too
//	SETTLE_TEST_SEEDS   a count, such as 500, or a range, such as 17-17
//	SETTLE_TEST_BINARY  the settle to test, by an absolute path; by default, this checkout's
//	SETTLE_TEST_WITH    flags and variables for every run, such as "--trust=none SETTLE_MAX_SIZE=1MB"
package twins

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fsclock/fsclock/cmd/entry"
	"github.com/fsclock/fsclock/internal/effort"
	"github.com/fsclock/fsclock/settle/trace"
)

const (
	deepSeeds      = 3
	runsPerHistory = 12
)

var (
	settleProgram = cmp.Or(os.Getenv("SETTLE_TEST_BINARY"), "settle")

	extraFlags, extraVariables = splitExtras(os.Getenv("SETTLE_TEST_WITH"))
)

func splitExtras(words string) (flags, variables []string) {
	for word := range strings.FieldsSeq(words) {
		if word[0] != '-' && strings.Contains(word, "=") {
			variables = append(variables, word)
		} else {
			flags = append(flags, word)
		}
	}
	return flags, variables
}

func environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SETTLE_") })
	return slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, extraVariables)
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"settle": func() { os.Exit(entry.Settle()) }, "tool": toolMain, "calls": callsMain})
}

// A scenario is a way to call settle, and the tools that are run that way.
type scenario struct {
	name  string
	tools []string
	line  string

	incremental bool // a second run does not do as the first did
	appends     bool
	inPlace     bool

	traced bool // set by forEachScenario
}

func (s *scenario) declaresOutputs() bool { return strings.Contains(s.line, " -o ") }

func (s *scenario) number() uint64 {
	return uint64(slices.IndexFunc(scenarios, func(other *scenario) bool { return other.name == s.name }))
}

func (s *scenario) each() bool { return strings.HasPrefix(s.line, "each") }

var scenarios = []*scenario{
	{name: "never-cleans", tools: []string{"cc"}, line: "run -o out"},
	{name: "never-cleans-each", tools: []string{"cc"}, line: "each src/**/*.txt -i {} -o out/{}.o"},
	{name: "empties-its-folder", tools: []string{"bundle"}, line: "run -i src -o out"},
	{name: "by-time", tools: []string{"make"}, line: "run -i src -o out", incremental: true},
	{name: "by-time-each", tools: []string{"make"}, line: "each src/**/*.txt -i {} -o out/{}.o", incremental: true},
	{name: "state-file", tools: []string{"tsc"}, line: "run -i src -o out -o state.json", incremental: true},
	{name: "formatter", tools: []string{"format"}, line: "run -i src -o src", inPlace: true},
	{name: "formatter-each", tools: []string{"format"}, line: "each src/**/*.txt -i {} -o {}", inPlace: true},
	{name: "numbers-its-files", tools: []string{"migrate"}, line: "run -i src -o out", incremental: true},
	{name: "appends", tools: []string{"journal"}, line: "run -i src -o out", incremental: true, appends: true},
	{name: "shared-folder", tools: []string{"cc", "doc"}, line: "run -i src -o out"},
	{name: "unstored-log", tools: []string{"chatty"}, line: "run -i src -o out -o !out/*.log"},

	{name: "flagless", tools: []string{"cc", "doc"}, line: "run"},
	{name: "flagless-each", tools: []string{"cc"}, line: "each src/**/*.txt"},
	{name: "flagless-empties-its-folder", tools: []string{"bundle"}, line: "run"},
	{name: "flagless-renames-its-folder", tools: []string{"stage"}, line: "run"},
	{name: "flagless-by-time", tools: []string{"make"}, line: "run", incremental: true},
	{name: "flagless-by-time-each", tools: []string{"make"}, line: "each src/**/*.txt", incremental: true},
	{name: "flagless-state-file", tools: []string{"tsc"}, line: "run", incremental: true},
	{name: "flagless-formatter-each", tools: []string{"format"}, line: "each src/**/*.txt", inPlace: true},
	{name: "flagless-numbers-its-files", tools: []string{"migrate"}, line: "run", incremental: true},
	{name: "flagless-appends", tools: []string{"journal"}, line: "run", incremental: true, appends: true},
}

func seeds(t *testing.T) (first, last uint64) {
	text := os.Getenv("SETTLE_TEST_SEEDS")
	switch {
	case text == "" && (testing.Short() || !effort.Deep()):
		return 1, 1
	case text == "":
		return 1, deepSeeds
	case !strings.Contains(text, "-"):
		text = "1-" + text
	}
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := strconv.ParseUint(from, 10, 64)
	last, lastErr := strconv.ParseUint(to, 10, 64)
	if firstErr != nil || lastErr != nil || first > last {
		t.Fatal("SETTLE_TEST_SEEDS must be a count or a range, such as 500 or 17-20")
	}
	return first, last
}

func forEachScenario(t *testing.T, test func(*testing.T, *scenario)) {
	for _, s := range scenarios {
		for mode, traced := range map[string]bool{"untraced": false, "traced": true} {
			if !traced && !s.declaresOutputs() {
				continue
			}
			t.Run(mode+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				played := *s
				if played.traced = traced; traced {
					needTracing(t)
				}
				test(t, &played)
			})
		}
	}
}

func needTracing(t *testing.T) {
	if err := trace.Available(); err != nil {
		t.Skip(err)
	}
}

func describe(w *world, found *fault) string {
	return fmt.Sprintf("%s\n\n%s\n\n%s", found.kind, strings.Join(w.history, "\n"), found.detail)
}

// shrink drops each step without which the same kind of fault is still found.
func shrink(w *world, steps []step, found *fault) (*world, *fault) {
	for i := len(steps) - 2; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(steps), i, i+1)
		if smaller, taken, again := play(w.scenario, w.options, fewer); again != nil && again.kind == found.kind {
			w, steps, found, i = smaller, fewer[:taken], again, min(i, taken-1)
		}
	}
	return w, found
}

func TestRandomHistories(t *testing.T) {
	first, last := seeds(t)
	forEachScenario(t, func(t *testing.T, s *scenario) {
		first, last := first, last
		if s.traced && os.Getenv("SETTLE_TEST_SEEDS") == "" { // for speed, the scenarios share the seeds out
			first += s.number() % deepSeeds
			last = first
		}
		hits, reported := map[string]int{}, map[string]bool{}
		for seed := first; seed <= last; seed++ {
			opts, steps := invent(s, seed)
			w, taken, found := play(s, opts, steps)
			for tool, count := range w.hits {
				hits[tool] += count
			}
			if found != nil && !reported[found.kind] {
				reported[found.kind] = true
				t.Errorf("SETTLE_TEST_SEEDS=%d-%[1]d: %s", seed, describe(shrink(w, steps[:taken], found)))
			}
		}
		t.Log("hits:", hits)
		for _, tool := range s.tools {
			if hits[tool] == 0 && s.declaresOutputs() && last-first+1 >= deepSeeds && !t.Failed() {
				t.Errorf("%s never hit, so the histories showed nothing", tool)
			}
		}
	})
}

func hitStep(tool string) step {
	return func(w *world) *fault {
		want := w.hits[tool] + len(w.tasksOf(tool, w.files()))
		if found := w.run(tool, false); found != nil || w.hits[tool] == want {
			return found
		}
		return faultf("no hit", "the last run should have been replayed")
	}
}

// A settle that always ran the command would pass every other check.
func TestHitsHappen(t *testing.T) {
	forEachScenario(t, func(t *testing.T, s *scenario) {
		for _, tool := range s.tools {
			run, hit := runStep(tool, false), hitStep(tool)
			clean, edit, toOther := move(cleanAll).step(0, 0), move(editSource).step(0, 1), move(switchBranch).step(0, 0)
			steps := []step{
				run, hit, // nothing changed
				clean, hit,
				move(cloneAfresh).step(0, 0), hit, // from the remote
				edit, run, hit, // over earlier outputs
				toOther, runStep(tool, true), toOther, toOther, clean, hit, // what --clean made is a clean result
			}
			switch {
			case s.inPlace: // the first run changes its own inputs
				steps = []step{run, run, hit, edit, run, run, hit}
			case !s.declaresOutputs() && s.appends:
				steps = []step{run, clean, hit}
			case !s.declaresOutputs():
				steps = []step{run, run, hit, clean, hit, move(cloneAfresh).step(0, 0), hit, edit, run, run, hit}
			}
			if w, _, found := play(s, options{pure: true}, steps); found != nil {
				t.Error(describe(w, found))
			}
		}
	})
}

// These histories need so many things to coincide that a few seeds seldom find them.
func TestRareHistories(t *testing.T) {
	seeded := os.Getenv("SETTLE_TEST_SEEDS") != ""
	if !seeded && !effort.Deep() {
		t.Skip("played only with SETTLE_TEST_DEEP or SETTLE_TEST_SEEDS, for speed")
	}
	do := func(m move) step { return m.step(0, 1) } // on the first source or output
	forEachScenario(t, func(t *testing.T, s *scenario) {
		if s.traced && !s.incremental && !seeded {
			t.Skip("played only with SETTLE_TEST_SEEDS, for speed")
		}
		run := runStep(s.tools[0], false)
		for name, steps := range map[string][]step{
			"a touch cures a missed edit":        {run, do(editKeepingMtime), run, do(touchSource), run, do(cleanAll), run},
			"an edit is overwritten, and redone": {run, do(editOutput), do(touchSource), run, do(editOutput), run},
			"a clone has committed outputs":      {run, do(commitOutputs), do(editSource), do(cloneAfresh), do(touchSource), run, do(cloneAfresh), run},
			"--clean meets a user's files":       {run, do(editOutput), do(dropNote), do(editSource), runStep(s.tools[0], true)},
		} {
			if w, _, found := play(s, options{pure: true}, steps); found != nil {
				t.Errorf("%s: %s", name, describe(w, found))
			}
		}
	})
}
