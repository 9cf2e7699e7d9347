package watching

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func isWatchable(path string) bool {
	var info unix.Statfs_t
	unix.Statfs(path, &info)
	return slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC}, uint32(info.Type))
}

func (w *world) socket() string { return fmt.Sprint(w.root, "/.settle/watch-", os.Geteuid()) }

func TestEachCommandIsServed(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	for _, line := range []string{"sum", "sum --tree --json", "sum --gitignore", "sum a/**", "status"} {
		got, _ := w.served(line)
		if want, _ := w.ask(line + " --no-cache"); got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}

	w.ask("status --mark")
	w.served("status")
	w.write("a/deep/file", "edited")
	for _, line := range []string{"status", "status --mark"} {
		if got, _ := w.ask(line + " --exit-code"); got != (reply{stdout: "M a/deep/file\n", status: 1}) {
			t.Errorf("%s: %+v", line, got)
		}
	}
	if got, _ := w.served("status --exit-code"); got != (reply{}) {
		t.Errorf("after the mark moved: %+v", got)
	}

	const run = "run --no-trace -i a -- cat a/file"
	if _, counts := w.served(run); !strings.Contains(counts, "hits=1") {
		t.Errorf("run: %s", counts)
	}
	w.write("a/file", "edited")
	if got, _ := w.ask(run); got.stdout != "edited" {
		t.Errorf("run after an edit: %+v", got)
	}
}

func TestAClientThatDiffersScansForItself(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	w.served("sum")
	w.served("sum --gitignore")
	for _, c := range [][]string{{"sum --hash blake3"}, {"sum --trust stamps"}, {"sum --verify"}, {"sum --gitignore", "HOME=" + t.TempDir()}} {
		if got, counts := w.ask(c[0], c[1:]...); got.status != 0 || wasServed(counts) {
			t.Errorf("%q: %+v, %s", c, got, counts)
		}
	}

	// Another build may spell its messages otherwise.
	program, err := os.ReadFile(w.command("").Path)
	upgraded := filepath.Join(t.TempDir(), "settle")
	w.must(err)
	w.must(os.WriteFile(upgraded, program, 0o777))
	if out, err := exec.Command(upgraded, "-C", w.root, "sum", "--cache-stats").CombinedOutput(); err != nil || wasServed(string(out)) {
		t.Errorf("another executable: %v, %s", err, out)
	}
}

func TestAPathThatLeadsEachProcessElsewhereIsNotServed(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	const line = "sum a /proc/self/cwd/file"
	w.write("file", "the server's")
	w.served(line)
	elsewhere := w.command("-C " + w.root + " " + line)
	elsewhere.Dir = w.root + "/b"
	if got, err := elsewhere.Output(); err != nil || !strings.Contains(string(got), fmt.Sprintf("%x", sha256.Sum256([]byte("b/file")))) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARootHasOnePrivateServer(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	if info, err := os.Lstat(w.socket()); err != nil || info.Mode() != os.ModeSocket|0o600 {
		t.Errorf("the socket: %v, %v", info, err)
	}
	if got, _ := w.ask("watch"); got.status != 2 || !strings.Contains(got.stderr, "watched already") {
		t.Errorf("a second server: %+v", got)
	}
	w.served("sum")

	w.server.Process.Signal(syscall.SIGTERM)
	status, words := w.ending()
	if _, err := os.Lstat(w.socket()); status != 0 || err == nil {
		t.Errorf("after a signal: status %d, %q, socket removed: %t", status, words, err != nil)
	}
}

func TestTheServerEndsWithItsSocketOrRoot(t *testing.T) {
	for _, remove := range []func(*world) string{(*world).socket, func(w *world) string { return w.root }} {
		w := newWorld(t)
		w.serve("")
		w.must(os.RemoveAll(remove(w)))
		if status, words := w.ending(); status != 2 || !strings.Contains(words, "is gone") {
			t.Errorf("status %d, %q", status, words)
		}
	}
}

func TestTheServerOutlastsBadRequests(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	t.Chdir(filepath.Dir(w.socket()))
	for _, message := range []string{"", "\xff\xff\xff\xff", "\x09\x00\x00\x00cut", "\x03\x00\x00\x00\xff\xff\xff"} {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		w.must(err)
		defer unix.Close(fd)
		w.must(unix.Connect(fd, &unix.SockaddrUnix{Name: filepath.Base(w.socket())}))
		unix.Write(fd, []byte(message))
	}
	w.served("sum")
}

func TestAFileThatWasOnlyReadIsWatchedAgainUnasked(t *testing.T) {
	w := newWorld(t)
	w.serve("")
	waitFor := func(what string, holds func() bool) {
		for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("gave up waiting for", what)
			}
		}
	}
	waitFor("a watch on each file", func() bool {
		_, counts := w.served("sum")
		return strings.Contains(counts, "watched=4")
	})
	var stat unix.Stat_t
	w.must(unix.Stat(w.root+"/a/deep/file", &stat))
	_, err := os.ReadFile(w.root + "/a/deep/file")
	w.must(err)
	isWatched := func() bool {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", w.server.Process.Pid))
		return slices.ContainsFunc(descriptors, func(name string) bool {
			info, _ := os.ReadFile(name)
			return strings.Contains(string(info), fmt.Sprintf(" ino:%x ", stat.Ino))
		})
	}
	waitFor("a new watch on the file", isWatched)
	w.write("a/deep/file", "edited")
	got, _ := w.ask("sum")
	if want, _ := w.ask("sum --no-cache"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAnIdleServerNeverWakes(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorld(t)
	w.serve("")
	w.served("sum")
	scheduled := func() (all string) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", w.server.Process.Pid))
		for _, name := range threads {
			status, _ := os.ReadFile(name)
			_, switches, _ := strings.Cut(string(status), "voluntary_ctxt_switches")
			all += switches
		}
		return all
	}
	// Longer than any pause that it takes while it has work.
	const stretch = 3 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := scheduled()
		if time.Sleep(stretch); before != "" && scheduled() == before {
			return
		}
	}
	t.Errorf("it was never left unscheduled for %v", stretch)
}

// TestAnswersHoldWhateverBefallsTheServer compares with a twin tree, since reading the watched one would fire its watches.
func TestAnswersHoldWhateverBefallsTheServer(t *testing.T) {
	t.Parallel()
	w, twin := newWorld(t), newWorld(t)
	w.serve("")
	random := rand.New(rand.NewPCG(*seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	rounds, served := 120, 0
	if *long {
		rounds = 2000
	} else if testing.Short() {
		rounds = 40
	}
	for round := range rounds {
		switch random.IntN(20) {
		case 0:
			w.kill()
		case 1:
			if w.server != nil {
				w.server.Process.Signal(syscall.SIGSTOP)
			}
		case 2, 3, 4, 5, 6, 7:
			if w.server == nil {
				w.serve(pick("", "", "--max-watches 5"))
			}
			w.server.Process.Signal(syscall.SIGCONT)
		case 8: // in the middle of what follows
			if server := w.server; server != nil {
				time.AfterFunc(time.Duration(random.IntN(10_000))*time.Microsecond, func() { server.Process.Signal(syscall.SIGSTOP) })
			}
		}

		edit, name, other := random.IntN(8), pick("top", "a/file", "a/deep/file", "b/file", "b/new/file"), pick("a/file", "b/other")
		for _, tree := range []*world{w, twin} {
			path := func(name string) string { return filepath.Join(tree.root, name) }
			switch edit {
			case 0:
				os.Remove(path(name))
			case 1:
				os.Rename(path(name), path(other))
			case 2:
				unix.Renameat2(unix.AT_FDCWD, path("a"), unix.AT_FDCWD, path("b"), unix.RENAME_EXCHANGE)
			case 3:
				os.Link(path(name), path(other))
			case 4, 5:
				tree.write(name, fmt.Sprintf("%08d", round))
			}
		}

		line := pick("sum", "sum --tree", "sum a", "status", "status", "status --mark", "status a/**", "run --no-trace -i a -- settle sum --no-cache a")
		got, counts := w.ask(line)
		if want, _ := twin.ask(strings.Replace(line+" ", " ", " --no-cache ", 1)); got != want {
			t.Fatalf("round %d, %s: got %+v, want %+v", round, line, got, want)
		}
		if wasServed(counts) {
			served++
		}
	}
	if t.Logf("%d of %d answers were served", served, rounds); served == 0 {
		t.Error("the server never answered")
	}
}
