package probecmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/internal/auditlimit"
)

type auditFlags struct {
	options  audit.Options
	command  audit.Command
	contents contentsFlag
	name     string
	hazards  []string
	json     bool
	explore  exploreFlags
}

func newAuditCommand() *cli.Command {
	var flags auditFlags
	cmd := &cli.Command{
		Use:   "audit [DIR] [--setup LINE] [-- COMMAND [ARG...]]",
		Short: "Find out whether a cache goes stale on a mount",
		Long: `Play the known hazards on the mount that holds DIR, and give each a verdict:
stale, safe, or untested with a reason. Safe means that the hazard was really
staged, that the subject was relying on its cache, and that its answer was right.

With no COMMAND, audit the system-clock rule, the temp-probe rule and settle.
settle is also tried on old files, which takes about a minute of waiting. That
is left out if it would take over two minutes, or longer than an --age you give.

With a COMMAND, audit that tool. Each try gets a new scratch folder that holds
the input file: one digit and a newline, or your --contents. The --setup line
runs there once, in a shell. COMMAND must print something derived from the input,
and is stale when it prints something else than it does in a new folder.

The exit status is 1 if settle, or the COMMAND, was stale, and 2 if no hazard
was tested.`,
		Example: `  clockprobe audit
  clockprobe audit --setup 'git init -q' -- sh -c 'git add src && git write-tree'
  clockprobe audit --setup 'echo "out: src/input; cp src/input out" >Makefile' \
      -- sh -c 'make -s && cat out'`,
		Run: func(cmd *cli.Command, args []string) error { return runAudit(cmd, args, flags) },
	}
	cmd.StringVar(&flags.command.Setup, "setup", "", "shell `LINE` to run once in each scratch folder")
	cmd.StringVar(&flags.options.Input, "input", auditlimit.DefaultInput, "`NAME` of the input file in each scratch folder")
	flags.contents.add(cmd)
	cmd.StringVar(&flags.name, "name", "", "`NAME` of the tool in the table (default: taken from COMMAND)")
	cmd.DurationVar(&flags.options.Age, "age", auditlimit.DefaultAge, "longest `TIME` to age an input that is still being read")
	cmd.DurationVar(&flags.command.Timeout, "timeout", auditlimit.DefaultTimeout, "`TIME` allowed for each run of COMMAND")
	cmd.IntVar(&flags.options.Tries, "tries", auditlimit.DefaultTries, "try each hazard `N` times")
	namesVar(cmd, &flags.hazards, "hazard", "play only the hazards with these `NAMES`")
	cmd.BoolVar(&flags.json, "json", false, "print a JSON array")
	flags.explore.add(cmd)
	return cmd
}

func runAudit(cmd *cli.Command, args []string, flags auditFlags) error {
	if dash := cmd.Dash; dash >= 0 {
		args, flags.command.Args = args[:dash], args[dash:]
		if len(flags.command.Args) == 0 {
			return errors.New("no command after --")
		}
	}
	args, err := flags.contents.read(cmd, args, &flags.options)
	if err != nil {
		return err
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
	if !cmd.Given("age") {
		options.Age = 0 // each subject has its own default
	}
	if flags.explore.wanted() {
		return runExplore(cmd, dir, flags, options)
	}

	options.Status = newStatus(cmd.Stderr)
	table, err := audit.Run(cmd.Context, dir, options)
	options.Status("")
	if err != nil {
		return err
	}
	if err := show(cmd.Stdout, flags.json, auditAsJSON(table), auditText(table, flags.command.Args == nil)); err != nil {
		return err
	}
	if flags.command.Args == nil {
		return conclude(table, table.Subjects[2:]) // the naive rules are expected to be stale
	}
	return conclude(table, table.Subjects)
}

// conclude returns nil only if no judged subject was stale, and something was tested.
func conclude(table audit.Table, judged []string) error {
	safe := 0
	for _, subject := range judged {
		if stale := table.Stale(subject); stale > 0 {
			return finding(fmt.Sprintf("%s was stale in %d of its tries", subject, stale))
		}
		safe += table.Hazards(subject, audit.Safe)
	}
	if safe == 0 {
		return fmt.Errorf("no hazard was tested on %s", judged[0])
	}
	return nil
}

func (f auditFlags) auditOptions() (options audit.Options, err error) {
	options = f.options
	switch {
	case options.Tries < 1:
		return options, fmt.Errorf("--tries must be from 1 to %d", auditlimit.MaxTries)
	case f.command.Timeout <= 0:
		return options, errors.New("--timeout must be more than zero")
	case options.Age <= 0:
		return options, errors.New("--age must be more than zero")
	case f.command.Args != nil:
		options.Subjects = []audit.Subject{f.command.Subject(cmp.Or(f.name, toolName(f.command.Args)))}
	case f.command.Setup != "":
		return options, errors.New("--setup needs a command to audit, after --")
	case f.name != "":
		return options, errors.New("--name needs a command to audit, after --")
	default:
		options.Subjects = []audit.Subject{audit.SystemClock(), audit.TempProbe(), audit.Settle(), audit.SettleOld()}
	}

	options.Hazards, err = choose("hazard", f.hazards, audit.Hazards(), func(h audit.Hazard) string { return h.Name })
	return options, err
}
