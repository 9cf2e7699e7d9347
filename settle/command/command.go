package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/internal/outputs"
)

// placeholder stands for the file of Command.Each.
const placeholder = "{}"

// Command is a command line, and what its result depends on. Only Args is
// required. Each field that has a flag of `settle run` means what that flag does.
type Command struct {
	// Dir is the root: where the command runs, and where relative paths start.
	// The default is the working directory.
	Dir  string
	Args []string
	// Each holds globs. If there are any, the command runs once for each file that
	// they select, with {} standing for the file in Args, Inputs, Outputs and Depfile.
	// An argument {}+ stands for a batch of files, whose output is shown and not replayed.
	Each []string

	Inputs []string
	// Outputs holds globs. One that starts with "!" takes paths out of the others.
	Outputs []string
	// Exclude and Gitignore narrow Inputs and Each. Ignore does too, and it is what
	// --exclude sets: its paths do not count even if a trace shows that they were read.
	Exclude, Ignore []string
	Gitignore       bool
	Depfile         string
	// Reserved holds globs for what the calling program itself writes during the
	// run, such as a log. They are neither inputs nor outputs.
	Reserved []string

	// Environ is what the command inherits. The default is os.Environ.
	Environ        []string
	Env, IgnoreEnv []string

	// Stdin is nil for no input. A run that reads any is cached only with KeyStdin.
	Stdin    *os.File
	KeyStdin bool
	// Stdout and Stderr get the command's output, live or replayed. Nil discards it.
	// For an *os.File that is a terminal, the command gets a pseudo-terminal.
	Stdout, Stderr io.Writer
	// ForwardSignals passes the process's signals on to the command, once one runs.
	ForwardSignals bool

	Pure, Clean, CacheFailures, NoTrace bool

	// Cache configures the store. Its Name, Version, Key, Rules and LookupEnv are ignored.
	Cache cache.Options
}

func (c *Command) perFile() bool { return len(c.Each) > 0 }

// showsLive is false where commands run side by side, and their output waits for its turn.
func (c *Command) showsLive() bool { return !c.perFile() || c.Batched() && c.Cache.Jobs <= 1 }

// identity tells the command's outputs, and what is remembered of it, from those of others.
func (c *Command) identity() string { return strings.Join(c.Args, "\x00") }

// normalize checks the command, and spells its paths relative to the root, so
// that equal commands in two checkouts have one key.
func (c *Command) normalize(root *root) error {
	if len(c.Args) == 0 {
		return errors.New("there is no command to run")
	}
	if err := c.checkPlaceholders(); err != nil {
		return err
	}
	for _, list := range []struct {
		flag  string
		globs *[]string
		check func(string) error
	}{
		{"each", &c.Each, settle.CheckGlob},
		{"-i", &c.Inputs, settle.CheckGlob},
		{"-o", &c.Outputs, outputs.CheckGlob},
		{"exclude", &c.Exclude, settle.CheckGlob},
		{"--exclude", &c.Ignore, settle.CheckGlob},
	} {
		var globs []string
		for _, glob := range *list.globs {
			var negation string
			if list.globs == &c.Outputs && isNegated(glob) {
				negation, glob = glob[:1], glob[1:]
			}
			glob = root.relative(glob)
			if err := list.check(glob); err != nil {
				return fmt.Errorf("%s: %w", list.flag, err)
			}
			globs = append(globs, negation+glob)
		}
		slices.Sort(globs)
		*list.globs = slices.Compact(globs)
	}
	c.Exclude = slices.Concat(c.Exclude, slices.DeleteFunc(slices.Clone(c.Ignore), func(glob string) bool { return slices.Contains(c.Exclude, glob) }))
	c.Depfile = root.relative(c.Depfile)
	var reserved []string
	for _, glob := range c.Reserved {
		if glob = path.Clean(root.relativeGlob(glob)); glob != "." && !strings.HasPrefix(glob+"/", "../") && !filepath.IsAbs(glob) {
			reserved = append(reserved, glob)
		}
	}
	c.Reserved = reserved
	return nil
}

// isNegated leaves "!(a|b)" to be refused as another dialect's.
func isNegated(output string) bool {
	return strings.HasPrefix(output, "!") && !strings.HasPrefix(output, "!(")
}

func (c *Command) checkPlaceholders() error {
	if !c.perFile() {
		if slices.ContainsFunc(slices.Concat(c.Inputs, c.Outputs, []string{c.Depfile}), hasPlaceholder) {
			return errors.New("{} stands for a file only in `settle each`")
		}
		return nil
	}
	if c.Batched() {
		if err := c.checkBatch(); err != nil {
			return err
		}
	}
	if c.Clean && len(c.Outputs) == 0 {
		return errors.New("--clean needs -o, to tell one file's outputs from another's")
	}
	if c.NoTrace && len(c.Inputs) == 0 && c.Depfile == "" {
		return errors.New(`say what each result depends on:
  -i {}               the file alone
  -i GLOB             the file, and these too
  -i .                the whole tree
  --depfile {}.d      the file, and what the command lists there`)
	}
	if !slices.ContainsFunc(c.Args, hasPlaceholder) {
		return errors.New("the command has no {}, so it would not be told which file to work on")
	}
	// Parallel commands would record each other's half-written files.
	for _, output := range append([]string{c.Depfile}, c.Outputs...) {
		if output != "" && !isNegated(output) && !hasPlaceholder(output) {
			return fmt.Errorf("output %q has no {}: each file needs outputs of its own, such as out/{}.o", output)
		}
	}
	return nil
}

func hasPlaceholder(text string) bool { return strings.Contains(text, placeholder) }

// selection selects globs, or the whole tree, as the user has narrowed it.
func (c *Command) selection(globs ...string) settle.Selection {
	return settle.Selection{Globs: globs, Exclude: slices.Concat(c.Exclude, c.Reserved), Gitignore: c.Gitignore, FollowLinks: true}
}

func (c *Command) readsOutside() bool {
	return slices.ContainsFunc(slices.Concat(c.Inputs, c.Each), func(glob string) bool {
		return strings.Contains(glob, "..") || filepath.IsAbs(glob)
	})
}
