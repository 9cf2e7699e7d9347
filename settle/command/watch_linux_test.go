package command

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/fspath"
	"github.com/fsclock/fsclock/settle/trace"
)

// tracedScript makes a traced command in a root that holds "in" and these other files.
func tracedScript(t *testing.T, script string, files ...string) Command {
	if err := trace.Available(); err != nil {
		t.Skip(err)
	}
	c := helper(t)
	c.Args = []string{"sh", "-c", script}
	for _, name := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(c.Dir, name)), 0o777))
		write(t, filepath.Join(c.Dir, name), "1\n")
	}
	return c
}

// unwatchable has every folder polled, as on other systems.
type unwatchable struct{ disk.FS }

func TestWatchFollowsAllThatATraceShows(t *testing.T) {
	for name, fsys := range map[string]disk.FS{"watched": nil, "polled": unwatchable{disk.Native()}} {
		for _, replayed := range []bool{false, true} {
			t.Run(name+"/replayed="+strconv.FormatBool(replayed), func(t *testing.T) {
				outside := filepath.Join(fspath.Real(t.TempDir()), "outside")
				write(t, outside, "1")
				c := tracedScript(t, "cat in a/b/deep link "+outside+" >out; test -e missing/x; echo list/*", "a/b/deep", "other/b/deep", "list/x", "unread", "one", "two")
				check(t, os.Symlink("one", filepath.Join(c.Dir, "link")))
				c.Outputs, c.Cache.Settle.Disk = []string{"out"}, fsys
				var w *watching
				// With replayed, each change meets a watch that has only a stored result to go by.
				step := func(change func(), want string) {
					t.Helper()
					if replayed {
						w.stop()
						w = startWatch(t, c)
						w.expect("replayed 0")
					}
					change()
					w.expect(want, "ran 0")
				}
				w = startWatch(t, c)
				w.expect("ran 0")
				step(func() { w.touch("in"); w.save("unread", "2"); w.save("list/x", "2"); w.save(outside, "2") }, "again: M "+outside)
				step(func() { w.save("list/y", "") }, "again: A list/y")
				step(func() { check(t, os.Mkdir(w.path("missing"), 0o777)) }, "again: A missing")
				step(func() { w.save("missing/x", "") }, "again: A missing/x")
				step(func() { check(t, os.Chmod(w.path("in"), 0o600)) }, "again: M in")
				step(func() {
					w.save("other/b/deep", "2")
					check(t, unix.Renameat2(unix.AT_FDCWD, w.path("a"), unix.AT_FDCWD, w.path("other"), unix.RENAME_EXCHANGE))
				}, "again: M a/b/deep")
				step(func() {
					check(t, os.Symlink("two", w.path("next")))
					check(t, os.Rename(w.path("next"), w.path("link")))
				}, "again: M link")
				step(func() { w.save("one", "2"); w.save("two", "2") }, "again: M two")
			})
		}
	}
}

func TestWatchOutlivesAFailureAndReplaysAnUndoneEdit(t *testing.T) {
	w := startWatch(t, tracedScript(t, `read code <code; exit $code`, "code"))
	w.expect("ran 1")
	w.save("in", "unread")
	w.save("code", "0\n")
	w.expect("again: M code", "ran 0")
	w.save("code", "3\n")
	w.expect("again: M code", "ran 3")
	w.save("code", "0\n")
	w.expect("again: M code", "replayed 0")
}

func TestWatchOutlivesItsExecutable(t *testing.T) {
	c := tracedScript(t, "")
	c.Args = []string{"./tool"}
	write(t, filepath.Join(c.Dir, "tool"), "#!/bin/sh\nexit 1\n")
	w := startWatch(t, c)
	w.expect("ran 1")
	check(t, os.Remove(w.path("tool")))
	w.expect("again: D tool", "error")
	w.save("tool", "#!/bin/sh\nexit 2\n")
	w.expect("again: A tool", "ran 2")
}

func (w *watching) expectGone(pid string) {
	w.Helper()
	if stat, _ := os.ReadFile("/proc/" + pid + "/stat"); strings.Contains(string(stat), "(sleep) S") {
		w.Errorf("process %s is still running", pid)
	}
}

func TestWatchRestartsACommandThatNeverEnds(t *testing.T) {
	for _, noTrace := range []bool{false, true} {
		c := tracedScript(t, `cat page; ls >>log; sleep 600 & echo $!; wait`, "page", "log")
		if c.NoTrace = noTrace; noTrace {
			c.Inputs = []string{"page"}
		}
		w := startWatch(t, c)
		for _, text := range []string{"1", "2"} {
			w.prints(text)
			pid := w.next(w.output)
			w.save("in", text)
			w.save("page", map[string]string{"1": "2\n", "2": "3\n"}[text])
			w.expect("restart: M page")
			w.expectGone(pid)
		}
		w.prints("3")
		pid := w.next(w.output)
		w.stop()
		w.expectGone(pid)
	}
}

func TestWatchEndsWhatARunLeftBehind(t *testing.T) {
	w := startWatch(t, tracedScript(t, `sleep 600 >/dev/null 2>&1 & echo $!`))
	w.expect("ran 0")
	pid := w.next(w.output)
	w.save("in", "which that process may have read")
	w.expect("again: M in")
	w.expectGone(pid)
	w.expect("ran 0")
	pid = w.next(w.output)
	w.stop()
	w.expectGone(pid)
}

func TestWatchTellsAFormatterFromItsUser(t *testing.T) {
	w := startWatch(t, tracedScript(t, `text=$(tr a-z A-Z <in); echo "$text" >in; cat in other`, "other"))
	w.expect("ran 0")
	w.save("other", "2\n")
	w.expect("again: M other", "ran 0")
	w.save("in", "edited")
	w.expect("again: M in", "ran 0")
	w.save("in", "edited")
	w.expect("again: M in", "replayed 0")
	w.save("in", "once more")
	w.expect("again: M in", "ran 0")
	w.prints("INPUT", "1", "INPUT", "2", "EDITED", "2", "EDITED", "2", "ONCE MORE")
}

func TestWatchLearnsWhatAnUntracedCommandWrites(t *testing.T) {
	c := tracedScript(t, `echo $$ >>out`, "out")
	c.NoTrace = true
	w := startWatch(t, c)
	for whole := 0; whole < 3; { // any run may be cut short, since it sets itself off
		if event := w.next(w.events); event == "ran 0" {
			whole++
		} else if event == "restart: M out" {
			whole = 0
		}
	}
	w.save("in", "edited")
	w.expect("again: M in", "ran 0")
}

func TestWatchFollowsWhatTheCommandBothChangesAndUses(t *testing.T) {
	for name, test := range map[string]struct{ script, edit, want string }{
		"new folder":       {`mkdir -p posts; echo >posts/own; echo posts/*`, "posts/a", "A posts/a"},
		"new subfolder":    {`mkdir -p posts/old; test -e posts/old/a; true`, "posts/old/a", "A posts/old/a"},
		"touched":          {`touch src/f; cat src/f`, "src/f", "M src/f"},
		"appended to":      {`echo >>src/f; cat src/f`, "src/f", "M src/f"},
		"made executable":  {`chmod +x app; ./app -c true`, "app", "M app"},
		"opened to write":  {`cat <>"$0"`, "$0", "M $0"},
		"changed outside":  {`cat "$0"; echo >>"$0"`, "$0", "M $0"},
		"not removed":      {`rmdir src; cat src/f`, "src/f", "M src/f"},
		"not emptied":      {`touch src/f; rmdir src; test -e src/g; true`, "src/g", "A src/g"},
		"made if missing":  {`test -f cfg || cp in cfg; cat cfg`, "cfg", "M cfg"},
		"listed, and made": {`ls; test -f cfg || cp in cfg; cat cfg in`, "in", "M in"},
		"listed, and gone": {`ls; cat app in >/dev/null; rm -f app`, "in", "M in"},
	} {
		for _, again := range []bool{false, true} {
			t.Run(name+"/again="+strconv.FormatBool(again), func(t *testing.T) {
				c, outside := scriptWithApp(t, test.script)
				w := startWatch(t, c)
				w.expect("ran 0")
				if again { // which is a replay, if the result was stored
					w.stop()
					check(t, errors.Join(os.RemoveAll(w.path("posts")), os.RemoveAll(w.path("cfg"))))
					w = startWatch(t, c)
					w.next(w.events)
				}
				w.save(strings.ReplaceAll(test.edit, "$0", outside), "edited")
				w.expect("again: " + strings.ReplaceAll(test.want, "$0", outside))
			})
		}
	}
}

// scriptWithApp adds src/f, a copy of the shell called app, and a file outside the root, which is $0.
func scriptWithApp(t *testing.T, script string) (c Command, outside string) {
	c, outside = tracedScript(t, script, "src/f"), filepath.Join(fspath.Real(t.TempDir()), "db")
	c.Args = append(c.Args, outside)
	write(t, outside, "1\n")
	shell, err := os.ReadFile("/bin/sh")
	check(t, err)
	write(t, filepath.Join(c.Dir, "app"), string(shell))
	return c, outside
}

func TestWatchRestartsAServerForWhatItBothChangesAndUses(t *testing.T) {
	for script, edit := range map[string]string{
		`text=$(tr a-z A-Z <in); echo "$text" >in`: "in",
		`touch in; test -s in; cat in`:             "in",
		`chmod +x app; ./app -c true`:              "app",
		`cat <>"$0"`:                               "$0",
		`rmdir src; cat src/f`:                     "src/f",
	} {
		t.Run(script, func(t *testing.T) {
			c, outside := scriptWithApp(t, "{ "+script+"; } >/dev/null; echo up; sleep 600")
			edit := strings.ReplaceAll(edit, "$0", outside)
			w := startWatch(t, c)
			w.prints("up")
			// The file counts again a moment after it is closed, and nothing tells when that is.
			for i := 0; len(w.events) == 0 && i < 3000; i++ {
				w.save(edit, strconv.Itoa(i))
				time.Sleep(60 * time.Millisecond) // longer than a burst of saves
			}
			w.expect("restart: M " + edit)
		})
	}
}

func TestWatchLeavesOutWhatTheCommandOnlyWrites(t *testing.T) {
	w := startWatch(t, tracedScript(t, `rm -r dist; mkdir dist; ls dist; cat in >out; cat out; echo >>log`, "dist/old", "out", "log"))
	w.expect("ran 0")
	for _, name := range []string{"dist/new", "out", "log", "in"} {
		w.save(name, "edited")
	}
	w.expect("again: M in")
}
