// Command clockprobe tells how a mount's clock behaves, and whether a tool goes stale on it.
package main

import (
	"os"

	"github.com/fsclock/fsclock/cmd/internal/probecmd"
)

func main() {
	os.Exit(probecmd.Main())
}
