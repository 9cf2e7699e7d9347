package probecmd

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fsclock/fsclock/clockprobe/audit"
	"github.com/fsclock/fsclock/cmd/internal/cli"
	"github.com/fsclock/fsclock/internal/auditlimit"
)

// contentsFlag is --contents A B. A flag has one value, so B arrives as an argument.
type contentsFlag struct {
	first string
	// secondAt is B's place among the arguments.
	secondAt int
}

func (c *contentsFlag) add(cmd *cli.Command) {
	cmd.Func("contents", "two files `A B` of one size: the input before an edit, and after", func(path string) error {
		c.first, c.secondAt = path, cmd.ArgsSoFar()
		return nil
	})
}

// read puts the two files into options, and returns the other arguments.
func (c *contentsFlag) read(cmd *cli.Command, args []string, options *audit.Options) (rest []string, err error) {
	if !cmd.Given("contents") {
		return args, nil
	}
	if c.secondAt >= len(args) {
		return nil, errors.New("--contents takes two files")
	}
	var beforeErr, afterErr error
	options.Contents.Before, beforeErr = readPast(c.first, auditlimit.MaxContents)
	options.Contents.After, afterErr = readPast(args[c.secondAt], auditlimit.MaxContents)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, fmt.Errorf("--contents: %w", err)
	}
	if !cmd.Given("input") {
		options.Input += filepath.Ext(c.first) // compilers go by it
	}
	return slices.Concat(args[:c.secondAt], args[c.secondAt+1:]), nil
}
