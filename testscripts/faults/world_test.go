//go:build unix

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	sourceCount = 120
	editedCount = 4 // the first files; few, so that earlier states come back and hit
	versions    = 2
)

// The commands under test, by their first word.
func commands() [][]string {
	return [][]string{
		{"sum", "src"},
		{"status", "--mark", "--name", "moving", "src"},
		{"run", "-i", "src", "-o", "out", "--", "build"},
		{"each", "src/0/00[0-3]", "-j", "8", "-i", "{}", "-o", "obj/{}", "--", "convert", "{}"},
		{"gc", "--max-size", "200kB"},
	}
}

// world is a tree that suffers faults, and a twin that only --no-cache has seen.
type world struct {
	*testing.T
	random     *rand.Rand
	tree, twin string
	state      string
	env        []string
	// inherited is what a background command has too. It is in a traced command's key.
	inherited []*os.File
	// The version of each edited file: now, and at the mark called "moving".
	now, marked [editedCount]int
}

func newWorld(t *testing.T, state string) *world {
	t.Logf("seed %d", *seed)
	w := &world{T: t, random: rand.New(rand.NewPCG(*seed, 0)), tree: t.TempDir(), twin: t.TempDir(), state: state}
	w.env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "SETTLE_DIR="+state)
	null, err := os.Open(os.DevNull)
	w.check(err)
	t.Cleanup(func() { null.Close() })
	if w.inherited = []*os.File{null}; state == "" {
		w.state = filepath.Join(w.tree, ".settle")
	}
	for i := range sourceCount {
		w.check(w.write(i, 0))
	}
	w.succeed(w.command(w.tree, "status", "--mark", "--name", "fixed", "src"))
	w.succeed(w.command(w.tree, commands()[1]...))
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func sourceName(i int) string { return fmt.Sprintf("src/%d/%03d", i/20, i) }

// write changes a source in place and keeps its size, so that only the times can tell.
func (w *world) write(i, version int) error {
	for _, root := range []string{w.tree, w.twin} {
		path := filepath.Join(root, sourceName(i))
		os.MkdirAll(filepath.Dir(path), 0o777)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		fmt.Fprintf(file, "file %d, version %d\n", i, version)
		if err := file.Close(); err != nil {
			return err
		}
	}
	if i < editedCount {
		w.now[i] = version
	}
	return nil
}

// disturb edits a source, and now and then deletes the outputs.
func (w *world) disturb() {
	w.check(w.write(w.random.IntN(editedCount), w.random.IntN(versions)))
	if w.random.IntN(3) == 0 {
		for _, root := range []string{w.tree, w.twin} {
			w.check(os.RemoveAll(filepath.Join(root, "out")))
			w.check(os.RemoveAll(filepath.Join(root, "obj")))
		}
	}
}

func (w *world) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("settle", args...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = dir, w.env, w.inherited
	return cmd
}

// limited runs settle in the tree under a ulimit.
func (w *world) limited(limit string, args []string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", "ulimit " + limit + ` && exec settle "$@"`, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = w.tree, w.env, w.inherited
	return cmd
}

func attempt(cmd *exec.Cmd) (stdout, stderr string, err error) {
	var errs bytes.Buffer
	cmd.Stderr = &errs
	out, err := cmd.Output()
	return string(out), errs.String(), err
}

func (w *world) succeed(cmd *exec.Cmd) (stdout, stderr string) {
	w.Helper()
	stdout, stderr, err := attempt(cmd)
	if err != nil {
		w.Fatalf("%q: %v\n%s", cmd.Args, err, stderr)
	}
	return stdout, stderr
}

func withFlag(args []string, flag string) []string { return slices.Insert(slices.Clone(args), 1, flag) }

// expect holds what a command printed, and the tree that it left, against the truth.
func (w *world) expect(args []string, stdout string) {
	w.Helper()
	var want string
	switch args[0] {
	case "gc":
		return
	case "status":
		want, w.marked = w.changesSince(w.marked), w.now
	default:
		want, _ = w.succeed(w.command(w.twin, withFlag(args, "--no-cache")...))
	}
	if stdout != want {
		w.Fatalf("%q printed\n%.400s\nwant\n%.400s", args, stdout, want)
	}
	if outputs := map[string]string{"run": "out", "each": "obj"}[args[0]]; outputs != "" {
		if diff := cmp.Diff(w.read(w.twin, outputs), w.read(w.tree, outputs)); diff != "" {
			w.Fatalf("%q left (-want +got):\n%s", args, diff)
		}
	}
}

// expectHealthy runs a command with no fault. It must be right, and have nothing to warn of.
func (w *world) expectHealthy(args []string) {
	w.Helper()
	stdout, stderr := w.succeed(w.command(w.tree, args...))
	if stderr != "" {
		w.Fatalf("%q said: %s", args, stderr)
	}
	w.expect(args, stdout)
}

// forgetMemos removes what settle remembers of a command besides its results.
func (w *world) forgetMemos() {
	memos, _ := filepath.Glob(w.state + "/*/memo-*")
	for _, memo := range memos {
		w.check(os.Remove(memo))
	}
}

func (w *world) changesSince(marked [editedCount]int) string {
	var lines strings.Builder
	for i, version := range marked {
		if version != w.now[i] {
			fmt.Fprintln(&lines, "M", sourceName(i))
		}
	}
	return lines.String()
}

// expectMarks allows the moving mark to be where it was or to have moved, and nothing between.
func (w *world) expectMarks() {
	w.Helper()
	fixed, _ := w.succeed(w.command(w.tree, "status", "--name", "fixed", "src"))
	if want := w.changesSince([editedCount]int{}); fixed != want {
		w.Fatalf("since the fixed mark: got\n%swant\n%s", fixed, want)
	}
	moving, _ := w.succeed(w.command(w.tree, "status", "--name", "moving", "src"))
	if moving == "" {
		w.marked = w.now
	} else if want := w.changesSince(w.marked); moving != want {
		w.Fatalf("since the moving mark: got\n%swant\n%s", moving, want)
	}
}

func (w *world) read(root, dir string) map[string]string {
	files := map[string]string{}
	w.walk(filepath.Join(root, dir), func(path string) {
		data, err := os.ReadFile(path)
		w.check(err)
		files[strings.TrimPrefix(path, root)] = string(data)
	})
	return files
}

func (w *world) walk(dir string, visit func(path string)) {
	w.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return err
	}))
}

// expectRecovery checks every command, that results hit again, and that gc can
// bring the state down to the few files that a tree with no faults has.
func (w *world) expectRecovery() {
	w.Helper()
	for _, args := range commands()[:4] {
		w.expectHealthy(args)
	}
	for _, args := range commands()[2:4] {
		if _, stats := w.succeed(w.command(w.tree, withFlag(args, "--cache-stats")...)); !strings.Contains(stats, " misses=0 ") {
			w.Fatalf("%q no longer hits: %s", args, stats)
		}
	}
	yesterday := time.Now().Add(-25 * time.Hour)
	// Folders too: that in which a killed restore staged its files goes by its own time.
	w.check(filepath.WalkDir(w.state, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, yesterday, yesterday))
	}))
	w.succeed(w.command(w.tree, "gc", "--max-size", "1"))
	for _, path := range slices.Sorted(maps.Keys(w.read(w.state, "."))) {
		if !isLasting(path) {
			w.Errorf("left in the state folder: %s", path)
		}
	}
	entries, err := os.ReadDir(w.tree)
	w.check(err)
	for _, entry := range entries {
		if !slices.Contains([]string{".settle", "src", "out", "obj"}, entry.Name()) {
			w.Errorf("left in the tree: %s", entry.Name())
		}
	}
}

func isLasting(path string) bool {
	return slices.ContainsFunc([]string{".gitignore", "index*", "*fixed*", "*moving*", "usage", "ledger-*", "watch-*"},
		func(pattern string) bool {
			matched, _ := filepath.Match(pattern, filepath.Base(path))
			return matched
		})
}
