package rules

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"go/parser"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/vet/testdata/helper"
	"github.com/fsclock/fsclock/settle/cache"
)

var clean = &rule{Name: "clean", Purity: cache.Pure, Do: func(t *cache.Task) (string, error) {
	data, err := fs.ReadFile(t.FS(), filepath.Join("a", t.Getenv("A")))
	if os.IsNotExist(err) || errors.Is(err, os.ErrPermission) {
		fmt.Fprintln(os.Stderr, err.Error())
	}
	parser.ParseFile(nil, "a", data, 0)
	hash := sha256.New()
	hash.Write(data)
	io.Copy(io.Discard, strings.NewReader(""))
	rand.New(rand.NewPCG(1, 2)).IntN(5)
	t.Now().Add(time.Hour)
	_, cancel := context.WithCancel(t.Context())
	defer cancel()
	local := func(text string) string { return helper.Shout(text) }
	for word := range slices.Values([]string{"a"}) {
		helper.Apply(local, word)
	}
	t.Network(func(context.Context) error { _, err := net.LookupHost("localhost"); return err })
	return "", t.Observe(cache.Inputs{}, func() ([]string, error) { return nil, exec.Command("cc").Run() })
}}

var waived = &rule{Name: "waived", Purity: cache.Pure, Do: func(*cache.Task) (string, error) {
	helper.Trace()
	time.Now() //settlevet:ignore for the log
	time.Now() // want reaches the clock
	//settlevet:ignore the vendored table never changes,
	// and a reason may take several lines
	helper.Load("table")
	helper.Load("other") // want reaches files

	/* want needs a reason */ //settlevet:ignore
	time.Now()                // want reaches the clock
	return "", nil
}}
