package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/cmd/internal/child"
	"github.com/fsclock/fsclock/cmd/internal/environ"
	"github.com/fsclock/fsclock/cmd/internal/outputs"
	"github.com/fsclock/fsclock/cmd/internal/spool"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// ErrUncacheable is wrapped when a run cannot be cached and RequireCacheable is set.
var ErrUncacheable = errors.New("require_cacheable is set")

// Runner carries out one Request.
type Runner struct {
	*Request
	root        *root
	tool        tool
	commandLine string // tells this command's outputs from those of others
	environment environ.Environment
	screen      *screen
	rule        cache.Rule[result]

	cache       *cache.Cache
	tree        *outputs.Tree
	caching     bool
	disabled    string
	passedStdin io.Reader
	keyedStdin  *spool.Spool

	supervisor child.Supervisor
	stamper    settle.Stamper
	spools     spool.File
	notes      notes
	said       map[string]bool
	code       int
}

// New checks a request and finds its command. A missing one is a *child.StartError.
func New(request Request, stdout, stderr io.Writer) (*Runner, error) {
	root, err := workingRoot()
	if err != nil {
		return nil, err
	}
	if err := request.normalize(root); err != nil {
		return nil, err
	}
	r := &Runner{Request: &request, root: root, screen: newScreen(stdout, stderr), said: map[string]bool{}}
	if r.tool, err = findTool(r.Args[0], r.perFile()); err != nil {
		return nil, err
	}
	r.commandLine = strings.Join(r.Args, "\x00")
	r.environment = r.Env.Apply(os.Environ(), root.given)
	r.rule = cache.Rule[result]{Name: "run", Purity: cache.Local, Do: r.do, Expect: r.expect, Accept: r.accept, Outside: r.readsOutside()}
	if r.perFile() {
		r.rule.Name = "each"
	}
	if r.Pure {
		r.rule.Purity = cache.Pure
	}
	return r, nil
}

// Rule is the rule to open the cache with.
func (r *Runner) Rule() cache.AnyRule { return &r.rule }

// Disabled says why this run could not use the cache, if that was not the user's choice.
func (r *Runner) Disabled() string { return r.disabled }

// Reraise passes on an interrupt, unless the command dealt with it. Call it last,
// once the cache is closed.
func (r *Runner) Reraise() {
	if r.code == r.supervisor.ExitCode() {
		r.supervisor.Reraise()
	}
}

// Run runs or replays the request, and returns the exit code. Unless caching is
// set, it only runs.
func (r *Runner) Run(ctx context.Context, c *cache.Cache, caching bool, stdin *os.File) (int, error) {
	r.cache, r.caching = c, caching
	r.tree = outputs.Open(c.Index(), r.Own)
	defer r.tree.Close() // a ledger that is not saved costs only a run
	if caching {
		r.spools.Dir = c.Index().StateDir()
		r.stamper.ProbeDir = c.Index().StateDir()
	}
	if err := r.prepare(ctx, stdin); err != nil {
		return 0, err
	}
	files, err := r.files(ctx)
	if err != nil {
		return 0, err
	}
	if r.DryRun {
		err = r.dryRun(ctx, files)
	} else {
		r.code, err = r.runAll(ctx, files)
	}
	if flushErr := r.screen.goLive(); err == nil {
		err = flushErr
	}
	return r.code, err
}

// prepare settles what the command reads from stdin, and completes the rule.
func (r *Runner) prepare(ctx context.Context, stdin *os.File) error {
	var obstacle error
	switch {
	case r.KeyStdin:
		r.keyedStdin = r.spools.New()
		if _, err := io.Copy(r.keyedStdin, stdin); err != nil {
			return fmt.Errorf("--stdin: %w", err)
		}
	case child.HasInput(stdin):
		r.passedStdin = stdin
		obstacle = fmt.Errorf("standard input is open; add <%s, or --stdin to read and key it", os.DevNull)
	}
	if r.caching && obstacle == nil {
		r.rule.Key, obstacle = r.key(ctx)
	}
	if r.caching && obstacle != nil {
		if r.RequireCacheable {
			return fmt.Errorf("%w, but %w", ErrUncacheable, obstacle)
		}
		r.say("not cached: %v", obstacle)
		r.caching = false
		r.disabled, _, _ = strings.Cut(obstacle.Error(), ";")
	}
	if !r.caching {
		r.rule.Purity = cache.Unverified
	}
	return nil
}

// files lists the subjects in path order. `run` has one, with no name.
func (r *Runner) files(ctx context.Context) ([]string, error) {
	if !r.perFile() {
		return []string{""}, nil
	}
	selection := r.selection(r.Files...)
	selection.NamesOnly, selection.FollowLinks = true, false
	snapshot, err := r.cache.Index().Scan(ctx, selection)
	if err != nil {
		return nil, err
	}
	for _, glob := range snapshot.Unmatched() {
		r.say("%s matches nothing", glob)
	}
	files := make([]string, 0, snapshot.MaxLen())
	for entry := range snapshot.All() {
		if entry.Kind == settle.File || entry.Kind == settle.Symlink && leadsToFile(entry.Path) {
			files = append(files, entry.Path)
		}
	}
	if !slices.IsSorted(files) {
		slices.Sort(files)
	}
	return files, nil
}

func leadsToFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (r *Runner) job(file string) job { return job{r.Request, file} }

func (r *Runner) outputsOf(file string) outputs.Set {
	return r.tree.Set(r.job(file).outputGlobs(), r.commandLine, file)
}

func (r *Request) readsOutside() bool {
	return slices.ContainsFunc(slices.Concat(r.Inputs, r.Files), func(glob string) bool {
		return strings.Contains(glob, "..") || filepath.IsAbs(glob)
	})
}
