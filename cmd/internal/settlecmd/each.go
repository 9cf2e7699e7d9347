package settlecmd

import (
	"errors"

	"github.com/fsclock/fsclock/cmd/internal/cli"
)

func (a *app) newEachCommand() *cli.Command {
	var f runFlags
	cmd := &cli.Command{
		Use:   "each GLOB... [flags] -- COMMAND [ARG...]",
		Short: "Run a command once for each file, and again only where the inputs changed",
		Long: `Do what 'settle run' does, once for each file that a GLOB selects, in parallel
and with the output in path order. {} stands for the file in the command, -i, -o
and --depfile. The file itself always counts. Where commands cannot be traced,
-i or --depfile must say what else does.

With {}+ the changed files are passed in batches, whose output is not replayed.
All that a batch reads counts for each of its files, unless -i {} says that they
are independent.`,
		Example: `  settle each '**/*.go' -- gofmt -l {}
  settle each '**/*.go' -- gofmt -w {}
  settle each 'src/**/*.ts' -i {} -- prettier --check {}+
  settle each 'src/*.c' --depfile {}.d -o {}.o -- cc -MD -c {} -o {}.o`,
		Run: func(cmd *cli.Command, args []string) (err error) {
			if f.command.Each, f.command.Args, err = splitAtDash(cmd, args); err != nil {
				return err
			}
			if len(f.command.Each) == 0 {
				return errors.New("name the files with a GLOB before --: " + cmd.Synopsis())
			}
			if f.jobs < 0 {
				return errors.New("--jobs cannot be negative")
			}
			f.perFile = true
			return a.withCommand(cmd, &f, a.run)
		},
	}
	f.register(cmd)
	cmd.IntVar(&f.jobs, "jobs", 0, "run up to `N` commands at once (default: one for each CPU)")
	cmd.Letter('j', "jobs")
	return cmd
}
