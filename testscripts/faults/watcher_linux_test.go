package faults

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// serve starts a watch server, and returns what waits for it to answer.
func (w *world) serve() (server *background, awaitReady func()) {
	cmd := w.command(w.tree, "watch")
	said, stderr, err := os.Pipe()
	w.check(err)
	w.Cleanup(func() { said.Close() })
	defer stderr.Close()
	cmd.Stderr = stderr
	return w.start(cmd), func() {
		defer said.Close()
		switch line, _ := bufio.NewReader(said).ReadString('\n'); {
		case strings.Contains(line, "before Linux 6.8"), strings.Contains(line, "with 0 watches"):
			w.Skip(line)
		case !strings.HasPrefix(line, "settle: watching"):
			w.Fatalf("the server said %q", line)
		}
	}
}

var (
	counts      = regexp.MustCompile(`^(files=|Cache: ).*\n$`)
	sparedStats = regexp.MustCompile(`watched=[1-9]`)
)

// ask runs a client, and meanwhile the fault. It reports whether a server's watches were used.
func (w *world) ask(args []string, fault func()) (served bool) {
	w.Helper()
	var stdout, stderr strings.Builder
	cmd := w.command(w.tree, withFlag(args, "--cache-stats")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	client := w.start(cmd)
	fault()
	if err := client.wait(); err != nil || !counts.MatchString(stderr.String()) {
		w.Fatalf("%q: %v\n%s", args, err, &stderr)
	}
	w.expect(args, stdout.String())
	return sparedStats.MatchString(stderr.String())
}

// withBulk adds a source that takes a while to hash. A server otherwise answers too soon for a signal to find it at work.
func (w *world) withBulk(do func()) {
	for _, root := range []string{w.tree, w.twin} {
		bulk := filepath.Join(root, "src", "bulk")
		w.check(errors.Join(os.WriteFile(bulk, nil, 0o666), os.Truncate(bulk, 32<<20)))
		defer os.Remove(bulk)
	}
	do()
}

// awaitBusy returns once a server is reading the bulk, or seems not to have been asked.
func awaitBusy(server *background) {
	bytesRead := func() (count int64) {
		counters, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", server.Process.Pid))
		fmt.Sscanf(string(counters), "rchar: %d", &count)
		return count
	}
	for before, start := bytesRead(), time.Now(); bytesRead() < before+64<<10 && time.Since(start) < time.Second; {
		time.Sleep(100 * time.Microsecond)
	}
}

func TestServerKilledOrStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	clients, noFault := commands()[:3], func() {}
	var server *background
	served := 0
	for round := range rounds(12, 300) {
		if server == nil {
			early, _ := w.serve()
			w.pause(30 * time.Millisecond) // as it takes its lock, scans, saves the index or binds
			early.end(syscall.SIGKILL)
			var awaitReady func()
			server, awaitReady = w.serve()
			awaitReady()
		}
		args, signal := clients[round%len(clients)], []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL}[round%2]
		// A stale answer can come only from watches that have begun to count.
		for range 8 {
			if w.ask(args, noFault) {
				served++
				break
			}
		}

		w.disturb()
		if args[0] == "sum" && round/6%2 == 0 { // between taking the request and answering it
			w.withBulk(func() {
				w.ask(args, func() {
					awaitBusy(server)
					server.Process.Signal(signal)
				})
			})
		} else {
			w.ask(args, func() {
				w.pause(10 * time.Millisecond)
				server.Process.Signal(signal)
			})
		}
		// The socket of a killed server is still there. A stopped one has yet to hear of this edit.
		w.disturb()
		w.ask(args, noFault)
		w.disturb()
		if signal == syscall.SIGKILL {
			server.end(signal)
			server = nil
		} else {
			server.Process.Signal(syscall.SIGCONT)
		}
		w.ask(args, noFault)
		w.expectMarks()
	}
	if t.Logf("%d of %d faults met a server that was answering", served, rounds(12, 300)); served == 0 {
		t.Error("the server never answered")
	}
	if server == nil { // a new one clears away the socket
		var awaitReady func()
		server, awaitReady = w.serve()
		awaitReady()
	}
	w.check(server.end(syscall.SIGTERM))
	w.expectRecovery()
}

// The command succeeds when it is asked to end, so only settle can know that its result is partial.
const politeBuild = `trap 'exit 0' TERM; echo begun; build; sleep 0.03; echo finished`

func TestWatchedCommandKilledOrStopped(t *testing.T) {
	for name, flags := range map[string][]string{"traced": {"-o", "out"}, "declared": {"--no-trace", "-i", "src", "-o", "out"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			args := slices.Concat([]string{"run"}, flags, []string{"--", "sh", "-c", politeBuild})
			faults := []func(*watcher){
				func(c *watcher) { c.Process.Signal(syscall.SIGTERM) },
				func(c *watcher) { c.Process.Signal(syscall.SIGKILL) },
				func(c *watcher) { c.signalGroup(syscall.SIGKILL) },
				func(c *watcher) { c.stopAWhile(c.Process.Pid) },
				func(c *watcher) { c.stopAWhile(-c.Process.Pid) },
			}
			cutShort := 0
			for round := 0; round < max(len(faults), rounds(0, 200)) || cutShort == 0; round++ {
				// New content, so that the command has to run.
				w.check(w.write(sourceCount-1, 1+2*round))
				c, first := w.watch(args), w.now[0]
				if round%2 == 1 { // the fault meets a second run, or a restart
					c.await("begun")
					w.pause(80 * time.Millisecond)
					w.check(w.write(sourceCount-1, 2+2*round))
				} else if w.random.IntN(4) > 0 {
					c.await("begun")
				}
				w.pause(60 * time.Millisecond)
				faults[round%len(faults)](c)
				c.wait()
				if printed := c.printed(); printed != "" && !strings.HasSuffix(printed, "finished\n") {
					cutShort++
				}
				// A wrong result shows when the content that it was stored under comes back.
				expectHealthy := func() {
					w.forgetMemos() // or so many edits of one file earn a hint
					w.expectHealthy(args)
				}
				if expectHealthy(); w.now[0] != first {
					w.check(w.write(0, first))
					expectHealthy()
				}
				if round%2 == 1 {
					w.check(w.write(sourceCount-1, 1+2*round))
					expectHealthy()
				}
			}
			t.Logf("%d runs were cut short", cutShort)
		})
	}
}

// A watcher is `settle watch -- COMMAND`.
type watcher struct {
	*background
	args   []string // of the run that shares its results
	stdout string
}

func (w *world) watch(args []string) *watcher {
	stdout, err := os.Create(filepath.Join(w.TempDir(), "stdout"))
	w.check(err)
	defer stdout.Close()
	cmd := w.command(w.tree, slices.Concat([]string{"watch"}, args[1:])...)
	cmd.Stdout = stdout
	return &watcher{w.start(cmd), args, stdout.Name()}
}

func (c *watcher) printed() string {
	text, err := os.ReadFile(c.stdout)
	c.w.check(err)
	return string(text)
}

func (c *watcher) await(text string) {
	c.until("it prints "+text, func() bool { return strings.Contains(c.printed(), text) })
}

func (c *watcher) until(what string, holds func() bool) {
	c.w.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if printed := c.printed(); time.Since(start) > patience {
			c.w.Fatalf("gave up waiting until %s; it ends in %q", what, printed[max(0, len(printed)-200):])
		}
	}
}

// stopAWhile has another run the same command meanwhile, on other sources. The watcher must then catch up.
func (c *watcher) stopAWhile(target int) {
	w := c.w
	syscall.Kill(target, syscall.SIGSTOP)
	w.check(w.write(0, 1-w.now[0]))
	want, _ := w.succeed(w.command(w.twin, withFlag(c.args, "--no-cache")...))

	// Its outputs are not compared yet, since the stopped run may have a part in them.
	var got strings.Builder
	client := w.command(w.tree, c.args...)
	client.Stdout = &got
	if err := w.start(client).wait(); err != nil || got.String() != want {
		w.Fatalf("beside a stopped watcher: %v, and printed\n%.400s\nwant\n%.400s", err, &got, want)
	}

	syscall.Kill(target, syscall.SIGCONT)
	c.until("it has caught up", func() bool { return strings.HasSuffix(c.printed(), want) })
	c.Process.Signal(syscall.SIGTERM)
}
