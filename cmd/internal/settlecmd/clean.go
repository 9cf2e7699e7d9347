package settlecmd

import (
	"context"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/command"
)

type cleanFlags struct {
	command.CleanOptions
	facts string
	json  bool
}

func (a *app) newCleanCommand() *cli.Command {
	var f cleanFlags
	cmd := &cli.Command{
		Use:   "clean",
		Short: "Forget the stored results",
		Long: `Remove every stored result, so that each command runs again. Marks and pinned
results stay unless you say otherwise. Outputs in the tree, and a remote, are
left alone.`,
		Example: `  settle clean
  settle clean --pins --marks`,
		NoArgs: true,
		Run:    func(cmd *cli.Command, _ []string) error { return a.clean(cmd.Context, &f) },
	}
	cmd.BoolVar(&f.Pins, "pins", false, "remove pinned results too, and their pins")
	cmd.BoolVar(&f.Marks, "marks", false, "remove this root's marks too")
	cmd.BoolVar(&f.json, "json", false, "print JSON")
	registerFacts(cmd, &f.facts)
	return cmd
}

func (a *app) clean(ctx context.Context, f *cleanFlags) error {
	return a.collect(f.facts, f.json, func(opts cache.Options) (cache.GCReport, error) {
		return command.Clean(ctx, a.root, opts, f.CleanOptions)
	})
}
