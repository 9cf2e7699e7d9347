// Settle-remote-http talks to an HTTP remote for settle, which starts it.
package main

import (
	"os"

	"github.com/fsclock/fsclock/cmd/internal/relay/httprelay"
)

func main() { os.Exit(httprelay.Main()) }
