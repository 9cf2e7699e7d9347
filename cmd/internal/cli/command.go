// Package cli gives the standard flag package GNU syntax, subcommands, help and
// shell completion.
//
// Cobra does all that, but imports net. Go then links the C library, and loading
// it takes nearly as long as the rest of a cache hit.
package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Command is a program, or one of its subcommands.
type Command struct {
	flag.FlagSet
	// Use is the synopsis. It starts with the command's name.
	Use, Short, Long, Example string
	// Run gets the arguments that are not flags. Without it, the command shows its help.
	Run    func(cmd *Command, args []string) error
	NoArgs bool

	// Only a program has these.
	Version  func() string
	Commands map[string]func() *Command // each is built only if it is needed
	Shared   func(*Command)             // adds the flags that every command has

	// Execute sets these.
	Context        context.Context
	Stdout, Stderr io.Writer
	// Dash is the number of arguments before --, or -1 if there is none.
	Dash int

	parent    *Command
	args      []string
	choices   []string // what its argument completes to
	letters   map[rune]string
	exclusive [][]string
	hidden    []string
	folders   []string // the flags that take one
}

// Execute runs a program's command line.
func (c *Command) Execute(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	c.Context, c.Stdout, c.Stderr = ctx, stdout, stderr
	c.Commands["help"], c.Commands["completion"] = c.newHelpCommand, c.newCompletionCommand
	if c.Shared != nil {
		c.Shared(c)
	}
	if len(args) > 1 && (args[0] == askCompletions || args[0] == askBareCompletions) {
		return c.printCompletions(args[1:], args[0] == askCompletions)
	}
	cmd, args, err := c.find(args)
	if err != nil {
		return err
	}
	if err := cmd.parse(args); err != nil {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.path())
	}
	switch {
	case cmd.isOn("help"):
		return cmd.printHelp()
	case cmd.isOn("version"):
		_, err := fmt.Fprintln(stdout, c.name(), "version", c.Version())
		return err
	case cmd.Run == nil:
		return cmd.printHelp()
	case cmd.NoArgs && len(cmd.args) > 0:
		return fmt.Errorf("unexpected %q: %s takes no arguments", cmd.args[0], cmd.name())
	}
	if err := cmd.checkExclusive(); err != nil {
		return err
	}
	return cmd.Run(cmd, cmd.args)
}

// find returns the command that args name, and args without that name.
func (c *Command) find(args []string) (*Command, []string, error) {
	if at := c.firstWord(args); at >= 0 && (c.Commands[args[at]] != nil || c.Run == nil) {
		cmd, err := c.subcommand(args[at])
		return cmd, slices.Concat(args[:at], args[at+1:]), err
	}
	c.addHelpFlags()
	return c, args, nil
}

// firstWord skips flags. One that the program does not know may be a subcommand's, and is taken to have a value.
func (c *Command) firstWord(args []string) int {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case arg == "":
		case arg[0] != '-':
			return i
		case strings.Contains(arg, "="):
		case strings.HasPrefix(arg, "--") && !isSwitch(c.Lookup(arg[2:])),
			len(arg) == 2 && !isSwitch(c.Lookup(c.letters[rune(arg[1])])):
			i++
		}
	}
	return -1
}

func (c *Command) subcommand(name string) (*Command, error) {
	if c.Commands[name] == nil {
		return nil, fmt.Errorf("unknown command %q: choose from %s", name, strings.Join(c.commandNames(), ", "))
	}
	cmd := c.Commands[name]()
	cmd.parent, cmd.Context, cmd.Stdout, cmd.Stderr = c, c.Context, c.Stdout, c.Stderr
	if c.Shared != nil {
		c.Shared(cmd)
	}
	cmd.addHelpFlags()
	return cmd, nil
}

func (c *Command) commandNames() []string { return slices.Sorted(maps.Keys(c.Commands)) }

func (c *Command) name() string {
	name, _, _ := strings.Cut(c.Use, " ")
	return name
}

func (c *Command) path() string {
	if c.parent == nil {
		return c.name()
	}
	return c.parent.name() + " " + c.name()
}

// Synopsis is Use, after the program's name.
func (c *Command) Synopsis() string { return c.path() + strings.TrimPrefix(c.Use, c.name()) }
