// Settlevet finds cacheable rules that reach files, the environment, the clock,
// randomness, the network or processes without the cache knowing.
//
//	go vet -vettool="$(command -v settlevet)" ./...
//	settlevet ./...
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/fsclock/fsclock/cmd/internal/vet"
)

func main() { singlechecker.Main(vet.NewAnalyzer()) }
