// Package terminal holds what the commands share in talking to a person.
package terminal

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Progress is a line that is rewritten in place on a terminal, and absent elsewhere.
type Progress struct {
	to    io.Writer // nil unless it is a terminal
	width int
}

// NewProgress shows nothing yet.
func NewProgress(w io.Writer) *Progress {
	if os.Getenv("TERM") != "dumb" && Is(w) {
		return &Progress{to: w}
	}
	return new(Progress)
}

// Show replaces the line. An empty one clears it.
func (p *Progress) Show(text string) {
	if p.width = max(p.width, len(text)); p.to != nil && p.width > 0 {
		fmt.Fprintf(p.to, "\r%-*s\r", p.width, text)
	}
}

// Printable quotes text that would otherwise break a line or steer a terminal.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// version is set by the linker in a release.
var version string

// Version returns the release, else the module version that Go recorded.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
