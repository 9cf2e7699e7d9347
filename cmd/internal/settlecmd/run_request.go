package settlecmd

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/relay"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/command"
)

// withCommand gives use the command that the flags and settings make, and reports one that cannot start.
func (a *app) withCommand(cmd *cli.Command, f *runFlags, use func(*cli.Command, *runFlags, settings, command.Command) error) error {
	s, err := a.settings(cmd, &f.tree)
	if err != nil {
		return err
	}
	if cmd.Given("remote-read-only") {
		s.Cache.RemoteReadOnly = f.remoteReadOnly
	}
	if !cmd.Given("no-trace") {
		f.command.NoTrace = s.Cache.NoTrace
	}
	f.explain = f.explain || f.json
	line, err := a.command(f, s)
	if err != nil {
		return err
	}
	if remote, ok := line.Cache.Remote.(*relay.Store); ok {
		defer remote.Close()
	}
	closeFacts, err := a.openFacts(f.facts, &line.Cache)
	if err != nil {
		return err
	}
	defer closeFacts()
	err = use(cmd, f, s, line)
	if unstarted, ok := errors.AsType[*command.StartError](err); ok {
		a.say("%v", unstarted)
		// Only a shell takes NAME=value at the start of a command.
		if variable, _, assigns := strings.Cut(line.Args[0], "="); assigns && variable != "" && !strings.ContainsAny(variable, `/\.- `) {
			a.say("to set %s, put the assignment before settle, or write env after --", variable)
		}
		return exitStatus(unstarted.ExitCode)
	}
	return err
}

// command lays the settings and this process's surroundings under the flags.
func (a *app) command(f *runFlags, s settings) (line command.Command, err error) {
	line = f.command
	line.Dir, line.Exclude, line.Gitignore = a.root, s.Exclude, s.Gitignore
	line.Ignore = slices.Concat(f.tree.exclude, s.Cache.Ignore)
	line.IgnoreEnv = append(line.IgnoreEnv, s.Cache.IgnoreEnv...)
	line.Stdin, line.Stdout, line.Stderr, line.ForwardSignals = os.Stdin, a.stdout, a.stderr, true
	line.Cache = a.cacheOptions(s)
	line.Cache.RequireCacheable = s.Cache.RequireCacheable
	line.Cache.Force, line.Cache.Verify, line.Cache.Jobs = f.force || s.Cache.Force && !f.verify, f.verify, f.jobs
	// A settle that the command starts must know of these two.
	if line.Environ = os.Environ(); !s.Cache.Enabled {
		line.Environ = append(line.Environ, "SETTLE_CACHE=false")
	}
	if line.Cache.Force {
		line.Environ = append(line.Environ, "SETTLE_FORCE=true")
	}
	if f.facts != "" {
		line.Reserved = append(line.Reserved, globFor(f.facts))
	}
	if state := os.Getenv("SETTLE_DIR"); state != "" {
		if state, err = filepath.Abs(state); err == nil {
			line.Reserved = append(line.Reserved, globFor(state))
		}
	}
	if err := chooseRemote(&s.Cache, f.remote); err != nil {
		return line, err
	}
	switch {
	case line.Pure && s.Cache.Enabled && s.Cache.Remote != "":
		if !isURL(s.Cache.Remote) {
			// Only the store's own names: the folder may hold inputs too.
			line.Reserved = append(line.Reserved, globFor(s.Cache.Remote)+"/{entries,blobs,.gitignore,.tmp-settle-*}")
			s.Cache.Remote = a.fromRoot(s.Cache.Remote)
		}
		line.Cache.Remote, err = a.openRemote(s.Cache)
		line.Cache.Progress = terminal.NewProgress(a.stderr).Transfers("settle: remote cache")
	case f.remote != "" && !line.Pure:
		a.say("--remote is not used: results are shared only with --pure")
	}
	return line, err
}

func globFor(path string) string { return settle.EscapeGlob(filepath.ToSlash(path)) }

func (a *app) cacheOptions(s settings) cache.Options {
	return cache.Options{Settle: a.indexOptions(s), MaxSize: s.Cache.MaxSize, MaxAge: s.Cache.MaxAge}
}

// run carries out run or each.
func (a *app) run(cmd *cli.Command, f *runFlags, s settings, line command.Command) error {
	session, err := command.Open(cmd.Context, line)
	if err != nil {
		return err
	}
	r := &reporter{runFlags: f, session: session, requireCacheable: s.Cache.RequireCacheable, said: map[string]bool{}}
	code, err := r.run(cmd.Context)
	if closeErr := session.Close(); err != nil || closeErr != nil {
		return cmp.Or(err, closeErr)
	}
	if disabled := session.Disabled(); disabled != nil {
		s.disabledBy = disabled.Cause
	}
	r.showSavings(a.stderr)
	a.printStats(s, session.Cache().Stats())
	if session.Signal() == os.Interrupt && code == terminal.ExitInterrupted {
		dieByInterrupt()
	}
	if code != 0 {
		return exitStatus(code)
	}
	return nil
}

// dieByInterrupt lets a shell leave its loop, which it does only if its child died that way.
func dieByInterrupt() {
	signal.Reset(os.Interrupt)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(os.Interrupt) == nil {
		time.Sleep(time.Second) // another thread may be the one to take it
	}
}
