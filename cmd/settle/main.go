// Settle hashes trees and caches commands, and never reuses anything stale.
package main

import (
	"os"

	"github.com/fsclock/fsclock/cmd/internal/settlecmd"
)

func main() { os.Exit(settlecmd.Main()) }
