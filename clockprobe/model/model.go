// Package model checks rules for trusting stamps against simulated filesystems.
package model

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fsclock/fsclock/fsmodel"
)

// Options choose the table. The zero value is every rule on every profile, with
// two files, two runs, one edit, one tick and one crash.
type Options struct {
	Rules    []Rule
	Profiles []fsmodel.Profile
	// Deep allows two edits over three runs.
	Deep bool
	// Hazards allows fsmodel.DefaultActions, not only everyday edits.
	Hazards bool
	// Progress is told, one call at a time, how many cells are done.
	Progress func(done, total int)
}

// A Cell is the result of one rule on one profile.
type Cell struct {
	Rule string
	fsmodel.Result
}

// Table checks the cells on all cores, and returns them profile by profile. Those
// that a cancelled context cuts short are incomplete.
func Table(ctx context.Context, opts Options) []Cell {
	if len(opts.Rules) == 0 {
		opts.Rules = Rules()
	}
	if len(opts.Profiles) == 0 {
		opts.Profiles = fsmodel.Profiles()
	}
	cells := make([]Cell, len(opts.Profiles)*len(opts.Rules))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var reporting sync.Mutex
	done := 0
	for i := range cells {
		profile, rule := opts.Profiles[i/len(opts.Rules)], opts.Rules[i%len(opts.Rules)]
		group.Go(func() error {
			cells[i] = Cell{rule.Name, fsmodel.Check(ctx, rule.Subject, opts.Config(profile))}
			reporting.Lock()
			defer reporting.Unlock()
			if done++; opts.Progress != nil {
				opts.Progress(done, len(cells))
			}
			return nil
		})
	}
	group.Wait() // no task fails
	return cells
}

// Config returns what is explored on a profile.
func (o Options) Config(profile fsmodel.Profile) fsmodel.Config {
	config := fsmodel.Config{
		Profile: profile,
		Bounds:  fsmodel.DefaultBounds(),
		Actions: []fsmodel.Action{fsmodel.Tick, fsmodel.Write, fsmodel.Kill, fsmodel.Crash},
	}
	if o.Hazards {
		config.Actions = fsmodel.DefaultActions()
	}
	if o.Deep {
		config.Bounds.Runs, config.Bounds.Edits = 3, 2
	}
	if profile.Resolution > time.Microsecond || profile.Skew != 0 {
		systemDisk := fsmodel.Linux250Hz // the fine-grained local disk of a machine that has mounted the profile
		systemDisk.Tick = profile.Tick
		config.Mounts = map[string]fsmodel.Profile{"/tmp": systemDisk}
	}
	return config
}
