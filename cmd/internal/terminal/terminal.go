// Package terminal holds what the commands share in talking to a person.
package terminal

import (
	"io"
	"os"
	"runtime/debug"

	"golang.org/x/term"
)

// Is reports whether w is a terminal that can redraw a line.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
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
