package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/child"
	"github.com/fsclock/fsclock/settle/internal/environ"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/known"
	"github.com/fsclock/fsclock/settle/internal/memo"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/spool"
	"github.com/fsclock/fsclock/settle/internal/watched"
)

// Session is a Command with its cache open.
type Session struct {
	command     Command
	root        *root
	tool        tool
	environment environ.Environment
	stdin       func() io.Reader
	screen      *screen
	layout      layout

	cache    *cache.Cache
	rule     cache.Rule[result]
	disabled *Obstacle
	tree     *outputs.Tree // nil if there can be no outputs
	tracing  *tracing      // nil if commands are not traced
	hints    hints
	batches  batches
	subjects []string // the files of Each, sorted

	supervisor *child.Supervisor
	watched    *watched.Inputs // nil but in Watch
	unmatched  unmatched
	spools     spool.File
}

// Run opens a session, runs or replays a command that has no Each, and closes the session.
func Run(ctx context.Context, command Command) (outcome Outcome, err error) {
	if command.perFile() {
		return Outcome{}, errors.New("command: Run has one outcome; use Open for Each")
	}
	s, err := Open(ctx, command)
	if err != nil {
		return Outcome{}, err
	}
	for outcome, err = range s.Run(ctx) {
	}
	return outcome, errors.Join(err, s.Close())
}

// Open checks a command and finds its executable. A missing one is a *StartError.
func Open(ctx context.Context, command Command) (_ *Session, err error) {
	s := &Session{command: command, screen: newScreen(command.Stdout, command.Stderr)}
	c := &s.command
	if s.root, err = newRoot(c.Dir); err != nil {
		return nil, err
	}
	policy := environ.Policy{Named: c.Env, OnlyNamed: c.Pure, Ignored: c.IgnoreEnv}
	if err := errors.Join(policy.Check(), c.normalize(s.root)); err != nil {
		return nil, err
	}
	if c.Environ == nil {
		c.Environ = os.Environ()
	}
	s.environment = policy.Apply(c.Environ, s.root.given)
	if !c.perFile() || !hasPlaceholder(c.Args[0]) {
		if s.tool.path, err = s.find(c.Args[0]); err != nil {
			return nil, err
		}
	}
	untraceable := c.whyUntraceable()
	s.supervisor, s.layout = &child.Supervisor{Forward: c.ForwardSignals}, layoutOf(c)
	if err := s.openCache(ctx); err != nil {
		return nil, err
	}
	s.chooseTracing(untraceable)
	s.openOutputs()
	if err := s.prepare(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) openCache(ctx context.Context) (err error) {
	c := &s.command
	s.rule = cache.Rule[result]{Name: "run", Purity: cache.Local, Do: s.do, Expect: s.expect, Fits: s.fits, Accept: s.accept, Outside: c.readsOutside()}
	if c.perFile() {
		s.rule.Name = "each"
	}
	if c.Pure {
		s.rule.Purity = cache.Pure
	}
	opts := storeOptions(c.Cache)
	opts.Rules = []cache.AnyRule{&s.rule}
	opts.Jobs = min(cmp.Or(opts.Jobs, runtime.GOMAXPROCS(0)), child.MaxParallel())
	if c.Batched() {
		opts.Jobs = min(opts.Jobs, max(1, c.Cache.Jobs))
	}
	opts.LookupEnv = s.lookupEnv
	if s.cache, err = cache.Open(ctx, s.root.given, opts); err != nil {
		return err
	}
	if !opts.Settle.NoState {
		s.spools.Dir = s.cache.Index().StateDir()
		s.hints.memo = memo.Read(outputsFolder(s.cache), c.identity())
	}
	return nil
}

// lookupEnv answers for the command's variables, and for the made-up ones through which a result asks about other things.
func (s *Session) lookupEnv(name string) (string, bool) {
	switch {
	case strings.HasPrefix(name, sharedPrefix):
		return "", s.sharedHolds(name)
	case name == rootVariable:
		return s.root.given + "\x00" + s.root.resolved(), true
	}
	if path, found := strings.CutPrefix(name, redirectPrefix); found {
		return s.screen.redirection(s.root.abs(strings.TrimSuffix(path, ")")))
	}
	if value, found := s.layout.lookup(name); found {
		return value, true
	}
	return s.environment.Lookup(name)
}

func (s *Session) openOutputs() {
	c := &s.command
	if len(c.Outputs) == 0 && c.Depfile == "" && s.tracing == nil {
		return
	}
	s.tree = outputs.Open(s.cache.Index(), outputsFolder(s.cache), outputs.Options{
		Command:  c.identity(),
		Reserved: c.Reserved,
		Clean:    c.Clean,
		Freshen:  slices.ContainsFunc(c.Environ, known.MeansCallerGoesByTimes),
		Callers:  s.environment.Callers,
		Stands:   slices.ContainsFunc(c.Outputs, func(output string) bool { return !isNegated(output) }),
		RealRoot: s.root.resolved,
		Ignored:  func(path string) bool { return s.tracing.places().Ignored(path) },
	})
}

// prepare settles what the command reads from stdin, and completes the rule's key.
func (s *Session) prepare(ctx context.Context) error {
	c := &s.command
	var keyedStdin *spool.Spool
	switch {
	case c.Stdin == nil:
	case c.KeyStdin:
		keyedStdin = s.spools.New()
		if _, err := io.Copy(keyedStdin, c.Stdin); err != nil {
			return fmt.Errorf("--stdin: %w", err)
		}
		s.stdin = keyedStdin.Reader
	case s.layout.isPiped() || s.layout.terminals[0] != nil:
		s.stdin = func() io.Reader { return c.Stdin }
	case s.layout.stdin == child.Input:
		s.stdin = func() io.Reader { return c.Stdin }
		s.disabled = &Obstacle{"standard input is open", stdinAdvice}
	}
	if c.Cache.Settle.NoState {
		s.disabled = nil
	} else if s.disabled == nil {
		s.rule.Key, s.disabled = s.key(ctx, keyedStdin)
	}
	return nil
}

// caching is false if commands only run. The rule's key is then empty, and nothing is ever stored under that.
func (s *Session) caching() bool { return s.disabled == nil && !s.command.Cache.Settle.NoState }

// Disabled says why this session cannot use the cache, unless that was the caller's choice.
func (s *Session) Disabled() *Obstacle { return s.disabled }

// Run runs or replays the command: once, or for each file in path order. An
// outcome comes after its output has been written. An error is that file's alone.
func (s *Session) Run(ctx context.Context) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		defer context.AfterFunc(ctx, s.supervisor.Cancel)()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer s.hints.conclude()
		s.supervisor.OnIdle(cancel)
		files, err := s.files(ctx)
		if err != nil {
			yield(Outcome{}, err)
			return
		}
		if s.command.Batched() {
			s.runBatches(ctx, files, yield)
			return
		}
		for done, err := range s.rule.Each(ctx, s.cache, files) {
			if !yield(s.conclude(ctx, done, err)) {
				return
			}
		}
	}
}

// Plan says what Run would do, in the same order, and changes nothing.
func (s *Session) Plan(ctx context.Context) ([]Outcome, error) {
	files, err := s.files(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := s.rule.Plan(ctx, s.cache, files)
	var outcomes []Outcome
	for _, planned := range slices.Concat(plan.ToRun, plan.Cached) {
		outcomes = append(outcomes, s.outcomeOf(planned))
	}
	slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.File, b.File) })
	return outcomes, errors.Join(err, s.planUnmatched(ctx))
}

// files lists the subjects in path order. A command without Each has one, with no name.
func (s *Session) files(ctx context.Context) ([]string, error) {
	if !s.command.perFile() {
		return []string{""}, nil
	}
	if s.command.Batched() {
		s.batches.ctx = ctx
	}
	selection := s.command.selection(s.command.Each...)
	selection.NamesOnly, selection.FollowLinks = true, false
	snapshot, err := s.cache.Index().Scan(ctx, selection)
	if err != nil {
		return nil, err
	}
	s.unmatched.each = snapshot.Unmatched()
	files := make([]string, 0, inner.Of(snapshot).MaxLen())
	for entry := range snapshot.All() {
		if entry.Kind == settle.File || entry.Kind == settle.Symlink && s.leadsToFile(entry.Path) {
			files = append(files, entry.Path)
		}
	}
	if !slices.IsSorted(files) {
		slices.Sort(files)
	}
	s.subjects = files
	return files, nil
}

func (s *Session) leadsToFile(path string) bool {
	info, err := os.Stat(s.root.abs(path))
	return err == nil && info.Mode().IsRegular()
}

// Stdout writes to Command.Stdout in its turn: after any output that is still held back.
func (s *Session) Stdout() io.Writer { return s.screen.stdout() }

// Stderr is the same for Command.Stderr.
func (s *Session) Stderr() io.Writer { return s.screen.stderr() }

// Signal returns the signal that asked this process to stop, or nil. No command starts after one.
func (s *Session) Signal() os.Signal { return s.supervisor.Signal() }

// Cache is the session's cache, as for its Stats, or to Pin an Outcome's Key.
func (s *Session) Cache() *cache.Cache { return s.cache }

// Close writes any output that is held back, and saves what was learned. Only the first can fail it.
func (s *Session) Close() error {
	err := s.screen.goLive()
	if s.tree != nil {
		s.tree.Close() // a ledger that is not saved costs only a run
	}
	closeCache(s.cache, s.command.Cache)
	return err
}
