// Pertask runs one cached task for each file of a tree, for the benchmarks.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"runtime/pprof"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cache"
	"github.com/fsclock/fsclock/settle/cachefact"
)

var (
	work    = flag.Int("work", 0, "how many rounds of SHA-256 each task computes")
	noCache = flag.Bool("no-cache", false, "keep no state")
	typed   = flag.Bool("json", false, "give a struct, which is stored as JSON, and not a string")
	plan    = flag.Bool("plan", false, "only make a plan")
	expect  = flag.Bool("expect", false, "tell the cache what each task will ask")
	facts   = flag.String("facts", "", "write facts to this file")
	profile = flag.String("cpuprofile", "", "write a profile to this file")
)

func main() {
	flag.Parse()
	if *profile != "" {
		pprof.StartCPUProfile(must(os.Create(*profile)))
		defer pprof.StopCPUProfile()
	}
	type count struct{ Lines int }
	if *typed {
		run("json", func(lines int) count { return count{lines} })
	} else {
		run("text", func(lines int) string { return fmt.Sprintln(lines, "lines") })
	}
}

func run[T any](name string, describe func(lines int) T) {
	rule := &cache.Rule[T]{Name: name, Purity: cache.Pure, Do: func(t *cache.Task) (T, error) {
		data, err := fs.ReadFile(t.FS(), t.Subject())
		var sum [32]byte
		for range *work { //settlevet:ignore it only takes time
			sum = sha256.Sum256(sum[:])
		}
		return describe(bytes.Count(data, []byte("\n"))), err
	}}
	if *expect {
		rule.Expect = func(file string) []cache.Question { return []cache.Question{{Kind: cache.AskContent, Name: file}} }
	}
	opts := cache.Options{
		Name:    "pertask",
		Version: "1", // so that a stored tree serves the next build too
		Rules:   []cache.AnyRule{rule},
		Settle:  settle.Options{NoState: *noCache, Warn: func(err error) { log.Fatal(err) }},
	}
	if *facts != "" {
		opts.Facts = cachefact.JSONLines(must(os.Create(*facts)))
	}
	ctx := context.Background()
	c := must(cache.Open(ctx, flag.Arg(0), opts))
	files := listFiles(ctx, c.Index())
	if *plan {
		fmt.Printf(" to-run=%d ", len(must(rule.Plan(ctx, c, files)).ToRun))
	} else {
		for result, err := range rule.Each(ctx, c, files) {
			must(result.Value, err)
		}
	}
	must(0, c.Close())
	fmt.Fprintln(os.Stderr, c.Stats())
}

func listFiles(ctx context.Context, index *settle.Index) []string {
	names := must(index.Scan(ctx, settle.Selection{NamesOnly: true}))
	var files []string
	for entry := range names.All() {
		if entry.Kind == settle.File {
			files = append(files, entry.Path)
		}
	}
	return files
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
