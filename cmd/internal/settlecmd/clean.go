package settlecmd

import (
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/command"
)

func (a *app) newCleanCommand() *cli.Command {
	var f command.CleanOptions
	cmd := &cli.Command{
		Use:   "clean",
		Short: "Forget the stored results",
		Long: `Remove every stored result, so that each command runs again. Marks and pinned
results stay unless you say otherwise. Outputs in the tree, and a remote, are
left alone.`,
		Example: `  settle clean
  settle clean --pins --marks`,
		NoArgs: true,
	}
	cmd.BoolVar(&f.Pins, "pins", false, "remove pinned results too, and their pins")
	cmd.BoolVar(&f.Marks, "marks", false, "remove this root's marks too")
	return a.collecting(cmd, func(opts cache.Options) (cache.GCReport, error) {
		return command.Clean(cmd.Context, a.root, opts, f)
	})
}
