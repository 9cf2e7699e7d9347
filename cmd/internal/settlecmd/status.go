package settlecmd

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/watchserver"
)

type statusFlags struct {
	tree     treeFlags
	list     listFlags
	name     string
	mark     bool
	exitCode bool
}

func (a *app) newStatusCommand() *cli.Command {
	var f statusFlags
	cmd := &cli.Command{
		Use:   "status [PATH|GLOB...]",
		Short: "List what was added, modified or deleted since the mark",
		Long: `List each file that was added (A), modified (M) or deleted (D) since the mark,
judged by content. Before the first mark, every file is added.`,
		Example: `  settle status --mark
  settle status --name docs --exit-code 'docs/**' || make docs`,
		Run: func(cmd *cli.Command, args []string) error { return a.status(cmd, &f, args) },
	}
	f.tree.register(cmd)
	f.list.register(cmd)
	cmd.BoolVar(&f.mark, "mark", false, "then move the mark to exactly what was listed")
	cmd.StringVar(&f.name, "name", "default", "use the mark called `NAME`")
	cmd.BoolVar(&f.exitCode, "exit-code", false, "exit with 1 if anything changed")
	return cmd
}

func (a *app) status(cmd *cli.Command, f *statusFlags, args []string) error {
	s, err := a.settings(cmd, &f.tree)
	if err != nil {
		return err
	}
	ix, err := settle.Open(a.root, a.indexOptions(s))
	if err != nil {
		return err
	}
	sel := a.selection(s, args)
	sel.AllowMissing = true // a path that was deleted is a change, not an error
	// Moving the mark takes a snapshot, which the server does not send.
	answer, ok := watchserver.Ask(ix, watchserver.Query{Selection: sel, Mark: f.name})
	if ok && f.name != "" && (!f.mark || answer.Marked && len(answer.Changes) == 0) {
		if err := a.printChanges(f.list, answer.Changes, func() []string { return answer.Unmatched }); err != nil {
			return err
		}
		return a.endStatus(s, f, answer.Changes, answer.Stats)
	}

	mark, err := ix.Mark(f.name)
	unmarked := errors.Is(err, fs.ErrNotExist)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return fmt.Errorf("%w\nrestore that file, or delete it to start the mark afresh", err)
	} else if err != nil && !unmarked {
		return err
	}
	snapshot, err := a.scan(cmd.Context, ix, sel)
	if err != nil {
		return err
	}
	changes := snapshot.Since(mark)
	if err := a.printChanges(f.list, changes, snapshot.Unmatched); err != nil {
		return err // the mark must not pass what nobody saw
	}
	if f.mark && (len(changes) > 0 || unmarked) {
		if err := ix.SetMark(f.name, snapshot.Over(mark)); err != nil {
			return fmt.Errorf("the mark was not moved: %w", err)
		}
	}
	return a.endStatus(s, f, changes, ix.Stats())
}

func (a *app) endStatus(s settings, f *statusFlags, changes []settle.Change, stats settle.Stats) error {
	a.printStats(s, cache.Stats{Stats: stats})
	if f.exitCode && len(changes) > 0 {
		return exitFinding
	}
	return nil
}

func (a *app) printChanges(flags listFlags, changes []settle.Change, unmatched func() []string) error {
	if len(changes) == 0 {
		for _, pattern := range unmatched() {
			a.say("warning: nothing matches %s", pattern)
		}
	}
	printer := a.newListPrinter(flags)
	for _, change := range changes {
		if flags.json {
			printer.object(change.Path, []byte(`,"status":"`+change.Op.String()+`"`))
		} else {
			printer.line([]byte{byte(change.Op), ' '}, change.Path)
		}
	}
	return printer.finish()
}
