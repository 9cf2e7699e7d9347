//go:build unix

// Package faults breaks the settle command on purpose, and holds what it does
// next against --no-cache. The long form takes minutes and fills a lab mount:
//
//	sudo testscripts/with-mounts go test ./testscripts/faults -long -seed 7
package faults

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fsclock/fsclock/cmd/entry"
	"github.com/fsclock/fsclock/internal/effort"
)

var (
	long  = flag.Bool("long", false, "run the long form: 2,000 kills and stops, and a full disk")
	parts = flag.Int("parts", 1, "run one part in this many of the long form; give each its own seed")
	seed  = flag.Uint64("seed", 1, "seed of the edits and of the choice of commands")
)

// rounds picks a count for the short or the long form. Only a deep run does all of the short form.
func rounds(short, whenLong int) int {
	if *long {
		return max(short, whenLong / *parts)
	}
	if testing.Short() || !effort.Deep() {
		return (short + 2) / 3
	}
	return short
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"settle":  func() { os.Exit(entry.Settle()) },
		"build":   build,
		"convert": convert,
	})
}

// build prints a digest of src, at enough length to need a blob, and fills out from it.
func build() {
	hash := sha256.New()
	must(filepath.WalkDir("src", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			hash.Write(data)
		}
		return err
	}))
	sum := hash.Sum(nil)
	line := fmt.Appendf(nil, "%x\n", sum)
	os.Stdout.Write(bytes.Repeat(line, 500))
	for i, char := range sum[:8] {
		// Which outputs exist varies too, so that restores have leftovers to remove.
		if name := fmt.Sprintf("out/%d", i); char%4 == 0 {
			os.Remove(name)
		} else {
			put(name, bytes.Repeat(line, i+1))
		}
	}
	put("out/always", line)
}

// convert copies a file to obj and to stdout.
func convert() {
	data, err := os.ReadFile(os.Args[1])
	must(err)
	os.Stdout.Write(data)
	put(filepath.Join("obj", os.Args[1]), data)
}

func put(path string, data []byte) {
	must(os.MkdirAll(filepath.Dir(path), 0o777))
	must(os.WriteFile(path, data, 0o666))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
