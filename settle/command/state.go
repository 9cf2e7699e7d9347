package command

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/backstage"
	"github.com/fsclock/fsclock/settle/internal/disk"
	"github.com/fsclock/fsclock/settle/internal/inner"
	"github.com/fsclock/fsclock/settle/internal/memo"
	"github.com/fsclock/fsclock/settle/internal/outputs"
	"github.com/fsclock/fsclock/settle/internal/spool"
	"github.com/fsclock/fsclock/settle/internal/statefile"
)

func storeOptions(opts cache.Options) cache.Options {
	opts.Name, opts.Version, opts.Key, opts.Rules = "settle", version, nil, nil
	return opts
}

func closeCache(c *cache.Cache, opts cache.Options) {
	if err := c.Close(); err != nil && opts.Settle.Warn != nil {
		opts.Settle.Warn(fmt.Errorf("the fact stream is incomplete: %w", err))
	}
}

func outputsFolder(c *cache.Cache) *statefile.Folder {
	return inner.Of(c.Index()).Location.OwnPrivate("outputs")
}

// GC trims the results that are stored for the tree at dir to the caps in opts,
// and removes what killed runs left behind. With unpin, it first removes every pin.
func GC(ctx context.Context, dir string, opts cache.Options, unpin bool) (report cache.GCReport, err error) {
	c, err := cache.Open(ctx, dir, storeOptions(opts))
	if err != nil {
		return report, err
	}
	defer closeCache(c, opts)
	if unpin {
		if err := backstage.OfCache(c).UnpinAll(ctx); err != nil {
			return report, err
		}
	}
	if report, err = c.GC(ctx); err != nil {
		return report, err
	}
	spool.Sweep(c.Index().StateDir())
	memo.Prune(outputsFolder(c))
	tree := outputs.Open(c.Index(), outputsFolder(c), outputs.Options{})
	return report, cmp.Or(tree.Sweep(), tree.Close())
}

// CleanOptions names what Clean removes beside results that are not pinned.
type CleanOptions struct{ Pins, Marks bool }

// Clean forgets the results that are stored for the tree at dir, and for any that shares its
// state folder. It still knows which outputs are each command's own, so that later runs may replace them.
func Clean(ctx context.Context, dir string, opts cache.Options, also CleanOptions) (cache.GCReport, error) {
	opts.MaxSize = 1 // zero is the default cap
	report, err := GC(ctx, dir, opts, also.Pins)
	if err == nil && also.Marks {
		err = statefile.Locate(cmp.Or(opts.Settle.Disk, disk.Native()), dir, opts.Settle.StateDir).RemoveMarks()
	}
	return report, err
}
