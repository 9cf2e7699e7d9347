// Package entry lets the test scripts, which may not import cmd/internal, run
// the commands from their own binary. It is not a stable API.
package entry

import (
	"context"
	"io"

	"github.com/fsclock/fsclock/cmd/internal/probecmd"
	"github.com/fsclock/fsclock/cmd/internal/settlecmd"
	"github.com/fsclock/fsclock/settle"
)

// Settle runs the settle command in os.Args and returns its exit status.
func Settle() int { return settlecmd.Main() }

// Clockprobe runs the clockprobe command in os.Args and returns its exit status.
func Clockprobe() int { return probecmd.Main() }

// SettleOn runs one settle command line on a given filesystem; nil means the system's.
func SettleOn(ctx context.Context, disk settle.Disk, args []string, stdout, stderr io.Writer) int {
	return settlecmd.Execute(ctx, args, stdout, stderr, disk)
}
