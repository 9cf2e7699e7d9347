// Package depfile reads make-style dependency files, as `cc -MD` writes them.
package depfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSize = 64 << 20

// Parse returns the prerequisites of all rules, sorted and each once. A file
// without a rule is an error: it must not pass for "depends on nothing".
func Parse(r io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, errors.New("larger than the limit of 64 MiB")
	}
	lexer := lexer{rest: strings.ReplaceAll(string(data), "\r\n", "\n"), line: 1}
	var all []string
	rules := 0
	for lexer.rest != "" {
		line := lexer.line
		words := lexer.logicalLine()
		if len(words) == 0 {
			continue
		}
		paths, err := prerequisites(words)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		all = append(all, paths...)
		rules++
	}
	if rules == 0 {
		return nil, errors.New("no rule of the form `target: dependencies`")
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func prerequisites(words []string) ([]string, error) {
	paths, found := afterColon(words)
	if !found {
		return nil, errors.New("want `target: dependencies`")
	}
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "\x00") }) {
		return nil, errors.New("a name holds a NUL byte")
	}
	// Order-only prerequisites, after "|", count like the rest.
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" || path == "|" }), nil
}

// afterColon prefers a colon that ends a word, since compilers leave the ones
// in "C:\a.o" and "a:b.o" unescaped.
func afterColon(words []string) ([]string, bool) {
	for i, word := range words {
		if strings.HasSuffix(word, ":") {
			return words[i+1:], true
		}
	}
	for i, word := range words {
		if _, first, found := strings.Cut(withoutDrive(word), ":"); found {
			return append([]string{first}, words[i+1:]...), true
		}
	}
	return nil, false
}

func withoutDrive(word string) string {
	if len(word) > 2 && (word[1:3] == `:\` || word[1:3] == ":/") {
		return word[2:]
	}
	return word
}
