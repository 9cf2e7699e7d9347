package settlecmd

import (
	"cmp"
	"fmt"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
)

// treeFlags are the flags of every command that looks at the tree.
type treeFlags struct {
	exclude        []string
	gitignore      bool
	trust          settle.Trust
	cache, noCache bool
	cacheStats     bool
}

func (f *treeFlags) register(cmd *cli.Command) {
	cmd.ListVar(&f.exclude, "exclude", "leave out what `GLOB` matches (repeatable)")
	cmd.BoolVar(&f.gitignore, "gitignore", false, "leave out what git ignores")
	cmd.TextVar(&f.trust, "trust", settle.TrustAuto, "`MODE` for believing stamps: auto, stamps or none")
	cmd.BoolVar(&f.cache, "cache", false, "use the cache even if the settings turn it off")
	cmd.BoolVar(&f.noCache, "no-cache", false, "read everything; use and create no cached state")
	cmd.BoolVar(&f.cacheStats, "cache-stats", false, "print the cache's counts to stderr")
	cmd.Exclusive("cache", "no-cache")
}

// settings are the flags laid over the variables and settle.toml.
type settings struct {
	config.Config
	disabledBy string // why the cache is off, or ""
	cacheStats bool
}

func (a *app) settings(cmd *cli.Command, f *treeFlags) (settings, error) {
	loaded, err := config.Load(a.root)
	if err != nil {
		return settings{}, err
	}
	s := settings{Config: loaded, cacheStats: f.cacheStats}
	for _, pattern := range f.exclude {
		if err := settle.CheckGlob(pattern); err != nil {
			return settings{}, fmt.Errorf("--exclude: %w", err)
		}
	}
	s.Exclude = append(s.Exclude, f.exclude...)
	if cmd.Given("gitignore") {
		s.Gitignore = f.gitignore
	}
	if cmd.Given("trust") {
		s.Trust = f.trust
	}
	switch {
	case f.noCache:
		s.disabledBy = "--no-cache"
	case !f.cache && !s.Cache.Enabled:
		s.disabledBy = "turned off in the settings"
	}
	s.Cache.Enabled = s.disabledBy == ""
	return s, nil
}

// indexOptions returns the options for an index under these settings.
func (a *app) indexOptions(s settings) settle.Options {
	opts := settle.Options{Trust: s.Trust, Disk: a.disk, Warn: a.warn}
	if !s.Cache.Enabled {
		opts.NoState, opts.Trust = true, settle.TrustNone
	}
	return opts
}

// printStats prints the --cache-stats line, if it was asked for.
func (a *app) printStats(s settings, stats cache.Stats) {
	if stats.Disabled = cmp.Or(s.disabledBy, stats.Disabled); s.cacheStats {
		fmt.Fprintln(a.stderr, stats)
	}
}
