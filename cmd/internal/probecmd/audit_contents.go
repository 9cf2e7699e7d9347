package probecmd

import (
	"errors"
	"fmt"
	"io"
	"os"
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
	if options.Contents.Before, err = readContent(c.first); err != nil {
		return nil, err
	}
	if options.Contents.After, err = readContent(args[c.secondAt]); err != nil {
		return nil, err
	}
	if !cmd.Given("input") {
		options.Input += filepath.Ext(c.first) // compilers go by it
	}
	return slices.Concat(args[:c.secondAt], args[c.secondAt+1:]), nil
}

// readContent stops just past the size that the audit refuses.
func readContent(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--contents: %w", err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, auditlimit.MaxContents+1))
}
