package rules

import (
	crypto "crypto/rand"
	"fmt"
	"go/parser"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/vet/testdata/helper"
	"github.com/fsclock/fsclock/settle/cache"
)

var direct = &cache.Rule[string]{Name: "direct", Purity: cache.Pure, Do: func(t *cache.Task) (string, error) {
	os.Stat("a")                       // want rule "direct" reaches files: os.Stat; use Task.FS
	filepath.Glob("*")                 // want reaches files: filepath.Glob
	parser.ParseFile(nil, "a", nil, 0) // want reaches files: parser.ParseFile with no source
	os.LookupEnv("A")                  // want reaches the environment: os.LookupEnv
	_ = os.Args[1]                     // want reaches the environment: os.Args
	time.Now()                         // want reaches the clock: time.Now
	rand.N(5)                          // want reaches randomness: rand.N
	io.ReadAll(crypto.Reader)          // want reaches randomness: rand.Reader
	http.DefaultClient.Do(nil)         // want reaches the network: http.Client.Do
	exec.LookPath("cc")                // want reaches processes: exec.LookPath
	fmt.Println()                      // want reaches the standard streams: fmt.Println
	fmt.Fprintln(os.Stdout)            // want reaches the standard streams: os.Stdout
	syscall.Getpid()                   // want reaches the operating system: syscall.Getpid
	return "", nil
}}

var indirect = cache.Rule[string]{Name: "indirect", Purity: cache.Local, Do: indirectBody}

var now = time.Now

var disk = os.DirFS(".")

func indirectBody(t *cache.Task) (string, error) {
	helper.Load("a")             // want reaches files: helper.Load → helper.read → os.ReadFile at helper/helper.go:15
	helper.Settings().Home()     // want reaches the environment: deeper.Settings.Home → os.Getenv at deeper/deeper.go:7
	helper.Stamp(1)              // want reaches the clock: helper.Stamp → time.Now
	helper.Apply(os.Getenv, "A") // want reaches the environment: os.Getenv
	even(4)                      // want reaches randomness: rules.even → rules.odd → rand.Int
	odd(3)                       // want reaches randomness: rules.odd → rand.Int
	now()                        // want reaches the clock: rules.now → time.Now
	disk.Open("a")               // want reaches files: rules.disk → os.DirFS
	io.ReadAll(lazyFile{})       // want reaches files: rules.lazyFile.Read → os.ReadFile
	go func() {
		defer os.Remove("a") // want reaches files: os.Remove
	}()
	return "", nil
}

func even(n int) bool { return n == 0 || odd(n-1) }
func odd(n int) bool  { return n != rand.Int() && even(n-1) }

type lazyFile struct{}

func (lazyFile) Read(p []byte) (int, error) {
	data, err := os.ReadFile("a")
	return copy(p, data), err
}
