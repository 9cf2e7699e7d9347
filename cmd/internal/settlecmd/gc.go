package settlecmd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/command"
)

type gcFlags struct {
	maxSize        config.Size
	maxAge         config.Age
	facts          string
	unpinAll, json bool
}

func (a *app) newGCCommand() *cli.Command {
	var f gcFlags
	cmd := &cli.Command{
		Use:   "gc",
		Short: "Trim the stored results to their size and age caps",
		Long: `Remove the least recently used results until the store is within its caps, and
what killed runs left behind. Marks and pinned results stay. Runs also do this
by themselves when it is due.`,
		Example: `  settle gc
  settle gc --max-size 500MB --max-age 7d`,
		NoArgs: true,
		Run:    func(cmd *cli.Command, _ []string) error { return a.gc(cmd.Context, &f) },
	}
	cmd.Func("max-size", "keep at most `SIZE` (default 5GiB)", f.maxSize.Set)
	cmd.Func("max-age", "remove results unused for `AGE` (default 30d)", f.maxAge.Set)
	cmd.BoolVar(&f.unpinAll, "unpin-all", false, "first remove every pin")
	cmd.BoolVar(&f.json, "json", false, "print JSON")
	registerFacts(cmd, &f.facts)
	return cmd
}

func (a *app) gc(ctx context.Context, f *gcFlags) error {
	return a.collect(f.facts, f.json, func(opts cache.Options) (cache.GCReport, error) {
		opts.MaxSize = cmp.Or(int64(f.maxSize), opts.MaxSize)
		opts.MaxAge = cmp.Or(time.Duration(f.maxAge), opts.MaxAge)
		return command.GC(ctx, a.root, opts, f.unpinAll)
	})
}

// collect runs a removal of results under the root's settings, and prints its report.
func (a *app) collect(facts string, json bool, remove func(cache.Options) (cache.GCReport, error)) error {
	loaded, err := config.Load(a.root)
	if err != nil {
		return err
	}
	loaded.Cache.Enabled = true // a cache that was turned off may still take up room
	opts := a.cacheOptions(settings{Config: loaded})
	closeFacts, err := a.openFacts(facts, &opts)
	if err != nil {
		return err
	}
	defer closeFacts()
	report, err := remove(opts)
	if err != nil {
		return err
	}
	return a.printGCReport(report, json)
}

func (a *app) printGCReport(report cache.GCReport, json bool) (err error) {
	if json {
		_, err = fmt.Fprintf(a.stdout, `{"removed":%d,"freed":%d,"results":%d,"size":%d,"pinned":%d}`+"\n",
			report.Removed, report.Freed, report.Results, report.Size, report.Pinned)
		return err
	}
	noun := "results"
	if report.Removed == 1 {
		noun = "result"
	}
	_, err = fmt.Fprintf(a.stdout, "removed %d %s (%s); kept %d (%s), %d pinned\n",
		report.Removed, noun, config.Size(report.Freed), report.Results, config.Size(report.Size), report.Pinned)
	return err
}
