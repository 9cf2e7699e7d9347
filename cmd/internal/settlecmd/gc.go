package settlecmd

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/command"
)

func (a *app) newGCCommand() *cli.Command {
	cmd := &cli.Command{
		Use:   "gc",
		Short: "Trim the stored results to their size and age caps",
		Long: `Remove the least recently used results until the store is within its caps, and
what killed runs left behind. Marks and pinned results stay. Runs also do this
by themselves when it is due.`,
		Example: `  settle gc
  settle gc --max-size 500MB --max-age 7d`,
		NoArgs: true,
	}
	var maxSize config.Size
	var maxAge config.Age
	cmd.Func("max-size", "keep at most `SIZE` (default 5GiB)", maxSize.Set)
	cmd.Func("max-age", "remove results unused for `AGE` (default 30d)", maxAge.Set)
	unpinAll := cmd.Bool("unpin-all", false, "first remove every pin")
	return a.collecting(cmd, func(opts cache.Options) (cache.GCReport, error) {
		opts.MaxSize = cmp.Or(int64(maxSize), opts.MaxSize)
		opts.MaxAge = cmp.Or(time.Duration(maxAge), opts.MaxAge)
		return command.GC(cmd.Context, a.root, opts, *unpinAll)
	})
}

type removal func(cache.Options) (cache.GCReport, error)

// collecting completes a command that removes results.
func (a *app) collecting(cmd *cli.Command, remove removal) *cli.Command {
	json, facts := cmd.Bool("json", false, "print JSON"), new(string)
	registerFacts(cmd, facts)
	cmd.Run = func(*cli.Command, []string) error { return a.collect(*facts, *json, remove) }
	return cmd
}

// collect runs a removal under the root's settings, and prints its report.
func (a *app) collect(facts string, json bool, remove removal) error {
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
