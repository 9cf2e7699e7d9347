package cli

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ListVar defines a flag that may be repeated. Each value is taken whole, commas and all.
func (c *Command) ListVar(list *[]string, name, usage string) {
	c.Func(name, usage, func(value string) error {
		*list = append(*list, value)
		return nil
	})
}

// DurationVar is package flag's, with an error that names the fault.
func (c *Command) DurationVar(duration *time.Duration, name string, value time.Duration, usage string) {
	c.Func(name, usage, func(text string) (err error) {
		*duration, err = time.ParseDuration(text)
		return err
	})
	*duration, c.Lookup(name).DefValue = value, value.String()
}

// FolderVar defines a flag that completes to folders.
func (c *Command) FolderVar(folder *string, name, value, usage string) {
	c.StringVar(folder, name, value, usage)
	c.folders = append(c.folders, name)
}

// Letter gives a flag a short form.
func (c *Command) Letter(letter rune, name string) {
	if c.letters == nil {
		c.letters = map[rune]string{}
	}
	c.letters[letter] = name
}

// Exclusive refuses any two of these flags together.
func (c *Command) Exclusive(names ...string) { c.exclusive = append(c.exclusive, names) }

// Hide leaves flags out of help and completion.
func (c *Command) Hide(names ...string) { c.hidden = append(c.hidden, names...) }

// Given reports whether the command line has a flag.
func (c *Command) Given(name string) (given bool) {
	c.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

// ArgsSoFar tells a flag that is being set how many arguments came before it.
func (c *Command) ArgsSoFar() int { return len(c.args) }

func (c *Command) isOn(name string) bool {
	f := c.Lookup(name)
	return f != nil && f.Value.String() == "true"
}

func (c *Command) checkExclusive() error {
	for _, names := range c.exclusive {
		if given := slices.DeleteFunc(names, func(name string) bool { return !c.Given(name) }); len(given) > 1 {
			return fmt.Errorf("--%s and --%s cannot be used together", given[0], given[1])
		}
	}
	return nil
}

// isSwitch reports whether f is a flag that needs no value.
func isSwitch(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

// missingValue is the name of a flag that ends the line, and needs a value.
type missingValue string

func (name missingValue) Error() string { return "flag needs an argument: --" + string(name) }

// parse sets the flags, which may stand anywhere before --, and collects the arguments.
func (c *Command) parse(words []string) (err error) {
	for c.Dash = -1; len(words) > 0 && err == nil; {
		word := words[0]
		switch words = words[1:]; {
		case word == "--":
			c.Dash, c.args, words = len(c.args), append(c.args, words...), nil
		case strings.HasPrefix(word, "--"):
			words, err = c.parseLong(word[2:], words)
		case len(word) > 1 && word[0] == '-':
			words, err = c.parseLetters(word[1:], words)
		default:
			c.args = append(c.args, word)
		}
	}
	return err
}

// parseLong takes --name, --name=value or --name value.
func (c *Command) parseLong(word string, next []string) (rest []string, err error) {
	name, value, joined := strings.Cut(word, "=")
	switch f := c.Lookup(name); {
	case f == nil:
		return nil, fmt.Errorf("unknown flag: --%s", name)
	case joined:
		return next, c.set(name, value)
	case isSwitch(f):
		return next, c.set(name, "true")
	}
	return c.setToNext(name, next)
}

// parseLetters takes a cluster such as -qn, whose last flag may have a value: -qivalue, -qi=value or -qi value.
func (c *Command) parseLetters(word string, next []string) (rest []string, err error) {
	for i, letter := range word {
		name, known := c.letters[letter]
		switch after := word[i+1:]; {
		case !known:
			return nil, fmt.Errorf("unknown shorthand flag: %q in -%s", letter, word[i:])
		case len(after) > 1 && after[0] == '=':
			return next, c.set(name, after[1:])
		case isSwitch(c.Lookup(name)):
			c.set(name, "true") // a switch always takes that
		case after != "":
			return next, c.set(name, after)
		default:
			return c.setToNext(name, next)
		}
	}
	return next, nil
}

func (c *Command) setToNext(name string, next []string) (rest []string, err error) {
	if len(next) == 0 {
		return nil, missingValue(name)
	}
	return next[1:], c.set(name, next[0])
}

func (c *Command) set(name, value string) error {
	if err := c.Set(name, value); err != nil {
		return fmt.Errorf("invalid argument %q for --%s: %w", value, name, err)
	}
	return nil
}
