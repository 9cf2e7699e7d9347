package settlecmd

import (
	"errors"
	"flag"
	"fmt"

	"github.com/fsclock/fsclock/cmd/internal/cli"
)

func (a *app) newWatchCommand() *cli.Command {
	var (
		f          runFlags
		maxWatches uint
	)
	cmd := &cli.Command{
		Use:   "watch [flags] [-- COMMAND [ARG...]]",
		Short: "Run a command whenever its inputs change, or with none, keep checks fast",
		Long: `With a command, do as run does, and again whenever something that the command
depends on has other content. If it is still running then, it is restarted.

With none, watch the tree, in the foreground, until interrupted. Meanwhile sum, status
and hits of run ask this process, and stat only what has changed. On any doubt they
scan for themselves, with the same answers. That takes Linux 6.8 or later.`,
		Example: `  settle watch -- go test ./...
  settle watch --no-trace -i src -o dist -- npm run build
  settle watch &
  settle status --cache-stats`,
		Run: func(cmd *cli.Command, args []string) error {
			if len(args) == 0 && cmd.Dash < 0 {
				if err := refuseRunFlags(cmd); err != nil {
					return err
				}
				return a.serve(cmd, &f.tree, maxWatches)
			}
			if cmd.Given("max-watches") {
				return errors.New("--max-watches is for watch with no command")
			}
			return a.watchCommand(cmd, &f, args)
		},
	}
	f.register(cmd)
	cmd.Hide("dry-run", "stdin")
	cmd.UintVar(&maxWatches, "max-watches", 0, "with no command, hold at most `N` watches (default: half of the user's limit)")
	return cmd
}

// refuseRunFlags catches a command that was left out by mistake.
func refuseRunFlags(cmd *cli.Command) (err error) {
	var serving cli.Command
	new(treeFlags).register(&serving)
	cmd.Visit(func(given *flag.Flag) {
		if serving.Lookup(given.Name) == nil && given.Name != "directory" && given.Name != "max-watches" {
			err = fmt.Errorf("--%s needs a command: put it after --", given.Name)
		}
	})
	return err
}
