package cli

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"text/tabwriter"
)

func (c *Command) addHelpFlags() {
	c.Bool("help", false, "help for "+c.name())
	c.Letter('h', "help")
	if c.Version != nil {
		c.Bool("version", false, "version for "+c.name())
		c.Letter('v', "version")
	}
}

func (c *Command) newHelpCommand() *Command {
	return &Command{
		Use:     "help [COMMAND]",
		Short:   "Show the help of a command",
		choices: c.commandNames(),
		Run: func(_ *Command, args []string) error {
			if len(args) == 0 {
				c.addHelpFlags()
				return c.printHelp()
			}
			cmd, err := c.subcommand(args[0])
			if err != nil {
				return err
			}
			return cmd.printHelp()
		},
	}
}

// shownFlag is a flag as help and completion offer it.
type shownFlag struct {
	name, letter            string // with their dashes; letter may be empty
	value, usage, byDefault string
}

func (c *Command) shownFlags() (shown []shownFlag) {
	letters := map[string]string{}
	for letter, name := range c.letters {
		letters[name] = "-" + string(letter)
	}
	c.VisitAll(func(f *flag.Flag) {
		if value, usage := flag.UnquoteUsage(f); !slices.Contains(c.hidden, f.Name) {
			shown = append(shown, shownFlag{"--" + f.Name, letters[f.Name], value, usage, f.DefValue})
		}
	})
	return shown
}

func (c *Command) printHelp() error {
	page := tabwriter.NewWriter(c.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(page, "%s\n\nUsage:\n  %s\n", cmp.Or(c.Long, c.Short), c.Synopsis())
	if c.Example != "" {
		fmt.Fprintf(page, "\nExamples:\n%s\n", c.Example)
	}
	if c.Commands != nil {
		fmt.Fprintf(page, "\nCommands (see '%s COMMAND --help'):\n", c.name())
	}
	for _, name := range c.commandNames() {
		fmt.Fprintf(page, "  %s\t%s\n", name, c.Commands[name]().Short)
	}
	fmt.Fprint(page, "\nFlags:\n")
	for _, f := range c.shownFlags() {
		if f.letter != "" {
			f.letter += ","
		}
		if !slices.Contains([]string{"", "0", "false"}, f.byDefault) {
			f.usage += " (default " + f.byDefault + ")"
		}
		fmt.Fprintf(page, "  %3s %s %s\t%s\n", f.letter, f.name, f.value, f.usage)
	}
	return page.Flush()
}
