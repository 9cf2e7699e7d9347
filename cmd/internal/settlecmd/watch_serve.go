package settlecmd

import (
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/watchserver"
)

// serve is watch with no command.
func (a *app) serve(cmd *cli.Command, tree *treeFlags, maxWatches uint) error {
	s, err := a.settings(cmd, tree)
	if err != nil {
		return err
	}
	ix, err := settle.Open(a.root, a.indexOptions(s))
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return watchserver.Serve(ctx, ix, watchserver.Options{
		Selection:  a.selection(s, nil),
		MaxWatches: int(min(maxWatches, math.MaxInt32)),
		Ready: func(watches int, full bool) {
			a.say("watching %s, with %d watches", ix.Root(), watches)
			if full {
				a.say("that is all that it may take, so any other file costs a stat: see fs.inotify.max_user_watches")
			} else if watches == 0 {
				a.say("nothing here can be watched: that takes ext4, XFS or btrfs, with its stamps trusted")
			}
		},
	})
}
