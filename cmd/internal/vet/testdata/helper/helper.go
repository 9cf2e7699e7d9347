package helper

import (
	"os"
	"strings"
	"time"

	"github.com/fsclock/fsclock/cmd/internal/vet/testdata/deeper"
	"github.com/fsclock/fsclock/settle/cache"
)

func Load(name string) []byte { return read(name) }

func read(name string) []byte {
	data, _ := os.ReadFile(name)
	return data
}

func Settings() deeper.Settings { return deeper.Settings{} }

func Shout(text string) string { return strings.ToUpper(text) }

func Stamp[T any](T) time.Time { return time.Now() }

func Apply(f func(string) string, text string) string { return f(text) }

// Trace is waived for every caller.
//
//settlevet:ignore only the log sees the time
func Trace() {
	println(time.Now().Unix())
}

type Plugin interface{ Check() string }

func Run(plugin Plugin) string { return plugin.Check() }

func Body(*cache.Task) (string, error) { return os.Hostname() }
