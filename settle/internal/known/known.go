// Package known is what settle takes on trust about other programs. The data is
// all in table.go, one slice for each kind of line, and docs/known-tools.md shows it.
// Lists are constant strings, so the table costs nothing until it is consulted.
package known

import (
	"path"
	"strings"
)

// Variables is a line of the table about environment variables.
type Variables struct {
	Names  string // separated by blanks
	Counts Counts
	// Beside names variables that must all be set for the line to apply.
	Beside string
	// Patterns are for path.Match, separated by blanks. Counts says what they match.
	Patterns string
	Reason   string
}

// Counts says how much of a variable is in a command's key.
type Counts uint8

const (
	// Wholly is how a variable counts unless the table says otherwise.
	Wholly Counts = iota
	// Never leaves the variable out of the key.
	Never
	// IfSet keys only whether the variable has a value.
	IfSet
	// Untraced marks the name of a file that commands write to. It counts wholly,
	// unless a trace shows that the command did not open the file.
	Untraced
	// LessOptions leaves out the words that match Patterns, up to a "--".
	LessOptions
	// LessFolder marks a temporary folder whose last name matches Patterns. Its
	// path does not count, in this variable or in any other.
	LessFolder
)

// Paths is a line of the table about files.
type Paths struct {
	// Globs are separated by blanks. One that starts with a variable applies if that holds an absolute path.
	Globs  string
	Reason string
}

// CopiesTimes reports whether a program's name is among TimeCopiers.
func CopiesTimes(program string) bool { return lists(TimeCopiers, program) }

// MeansCallerGoesByTimes reports whether a NAME=value sets one of TimedCallers.
func MeansCallerGoesByTimes(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return value != "" && lists(TimedCallers, name)
}

// InDependencies reports whether a path passes through one of DependencyFolders.
func InDependencies(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if lists(DependencyFolders, name) {
			return true
		}
	}
	return false
}

func lists(list, name string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == name {
			return true
		}
	}
	return false
}

// IsPlaceholder reports whether a file's name is among Placeholders.
func IsPlaceholder(name string) bool { return lists(Placeholders, name) }

// IsArchive reports whether a file's name matches one of Archives.
func IsArchive(name string) bool { return Matches(Archives, name) }

// IsCompiler reports whether a program's name matches one of Compilers.
func IsCompiler(program string) bool { return Matches(Compilers, program) }

// IsWalker reports whether a program's name is among Walkers.
func IsWalker(program string) bool { return lists(Walkers, program) }

// HoldsSettings reports whether a file's name matches one of Settings.
func HoldsSettings(name string) bool { return Matches(Settings, name) }

// Matches reports whether a name matches one of some patterns for path.Match, which blanks separate.
func Matches(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}
