package settlecmd

import (
	"errors"
	"fmt"

	"github.com/fsclock/fsclock/cmd/internal/cli"
)

func (a *app) newRunCommand() *cli.Command {
	var f runFlags
	cmd := &cli.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command, or replay it if nothing that it depends on has changed",
		Long: `Run a command. Next time, if its inputs, arguments, executable and environment
are the same, replay its stdout, stderr and exit code, and restore its outputs.

On Linux the command is traced: all that it looks at is an input, and all that it
writes in the root is an output. With -o it hits sooner. Elsewhere, declare both.
A restore never replaces a file that settle did not leave there: the command runs instead.`,
		Example: `  settle run -- go vet ./...
  settle run -o dist -- npm run build
  settle run --no-trace -i src -i package.json -o dist -- npm run build
  settle run --pure --remote /mnt/cache -o bin -- make`,
		Run: func(cmd *cli.Command, args []string) (err error) {
			if f.command.Args, err = commandAfterDash(cmd, args); err != nil {
				return err
			}
			return a.withCommand(cmd, &f, a.run)
		},
	}
	f.register(cmd)
	return cmd
}

func splitAtDash(cmd *cli.Command, args []string) (before, command []string, err error) {
	dash := cmd.Dash
	if dash < 0 || dash == len(args) {
		return nil, nil, errors.New("put the command after --: " + cmd.Synopsis())
	}
	return args[:dash], args[dash:], nil
}

// commandAfterDash refuses anything but flags before it.
func commandAfterDash(cmd *cli.Command, args []string) ([]string, error) {
	before, command, err := splitAtDash(cmd, args)
	if len(before) > 0 {
		return nil, fmt.Errorf("unexpected %q before --: quote globs, and give each its own -i or -o", before[0])
	}
	return command, err
}
