package probecmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/cmd/internal/terminal"
)

type auditFlags struct {
	options audit.Options
	command audit.Command
	hazards []string
	json    bool
}

func newAuditCommand() *cobra.Command {
	var flags auditFlags
	cmd := &cobra.Command{
		Use:   "audit [DIR] [--setup LINE] [-- COMMAND [ARG...]]",
		Short: "Count how often a cache goes stale on a mount",
		Long: `Play the known hazards on the mount that holds DIR, and count stale results.

With no COMMAND, audit the system-clock rule, the temp-probe rule and settle.

With a COMMAND, audit that tool. Each try gets a new scratch folder that holds
the input file: one digit and a newline. The --setup line runs there once, in a
shell. COMMAND must print something derived from the input, and is stale when it
prints something else than it does in a new folder.

The exit status is 1 if settle, or the COMMAND, was stale.`,
		Example: `  clockprobe audit
  clockprobe audit --setup 'git init -q' -- sh -c 'git add src && git write-tree'
  clockprobe audit --setup 'echo "out: src/input; cp src/input out" >Makefile' \
      -- sh -c 'make -s && cat out'`,
		DisableFlagsInUseLine: true,
		RunE:                  func(cmd *cobra.Command, args []string) error { return runAudit(cmd, args, flags) },
	}
	set := cmd.Flags()
	set.StringVar(&flags.command.Setup, "setup", "", "shell `LINE` to run once in each scratch folder")
	set.StringVar(&flags.options.Input, "input", audit.DefaultInput, "`NAME` of the input file in each scratch folder")
	set.DurationVar(&flags.command.Timeout, "timeout", audit.DefaultTimeout, "limit for each run of COMMAND")
	set.IntVar(&flags.options.Tries, "tries", audit.DefaultTries, "try each hazard `N` times")
	set.StringSliceVar(&flags.hazards, "hazard", nil, "play only the hazards with these `NAMES`")
	set.BoolVar(&flags.json, "json", false, "print a JSON array")
	return cmd
}

func runAudit(cmd *cobra.Command, args []string, flags auditFlags) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, flags.command.Args = args[:dash], args[dash:]
		if len(flags.command.Args) == 0 {
			return errors.New("no command after --")
		}
	}
	if len(args) > 1 {
		return errors.New("audit takes one folder; put a command to audit after --")
	}
	dir := "."
	if len(args) == 1 {
		dir = args[0]
	}
	options, err := flags.auditOptions()
	if err != nil {
		return err
	}

	progress := terminal.NewProgress(cmd.ErrOrStderr())
	progress.Show("preparing")
	options.Progress = func(hazard audit.Hazard, done, total int) {
		progress.Show(fmt.Sprintf("%d/%d %s", done+1, total, hazard.Title))
	}
	table, err := audit.Run(cmd.Context(), dir, options)
	progress.Show("")
	if err != nil {
		return err
	}
	if flags.json {
		err = printJSON(cmd.OutOrStdout(), auditAsJSON(table))
	} else {
		err = printAudit(cmd.OutOrStdout(), table, flags.command.Args == nil)
	}
	if err != nil {
		return err
	}

	// The naive rules come first, and are expected to be stale.
	judged := table.Subjects[len(table.Subjects)-1]
	if stale := table.Stale(judged); stale > 0 {
		return finding(fmt.Sprintf("%s was stale in %d of its tries", judged, stale))
	}
	return nil
}

func (f auditFlags) auditOptions() (options audit.Options, err error) {
	options = f.options
	switch {
	case options.Tries < 1:
		return options, fmt.Errorf("--tries must be from 1 to %d", audit.MaxTries)
	case f.command.Timeout <= 0:
		return options, errors.New("--timeout must be more than zero")
	case f.command.Args != nil:
		options.Subjects = []audit.Subject{f.command.Subject(commandName(f.command.Args))}
	case f.command.Setup != "":
		return options, errors.New("--setup needs a command to audit, after --")
	}

	options.Hazards, err = choose("hazard", f.hazards, audit.Hazards(), func(h audit.Hazard) string { return h.Name })
	return options, err
}

// commandName avoids blaming the shell that merely runs the tool.
func commandName(args []string) string {
	name := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	if slices.Contains([]string{"sh", "bash", "zsh", "cmd", "pwsh", "powershell"}, name) {
		return "command"
	}
	return name
}
