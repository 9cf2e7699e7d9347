// Package effort tells the costly tests how much work to do. Only tests import it.
package effort

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// Deep reports whether SETTLE_TEST_DEEP asks for the seeds, rounds and bounds that a plain `go test` has no time for.
// Call it from a test, not at start-up, so that the go command knows that a cached pass depends on the variable.
func Deep() bool { return os.Getenv("SETTLE_TEST_DEEP") != "" }

// Quick reports whether to do the least: with -short, or under the race detector. It is for work
// in one goroutine, such as a model search, which the detector slows many times over and cannot fault.
func Quick() bool { return testing.Short() || Race() }

// Race reports whether the race detector is built in.
func Race() bool { return race() }

var race = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
})

// RunSearches runs a package's tests with fewer garbage collections. A model search keeps
// little and discards much, so at the usual pace the collector takes a quarter of its time.
func RunSearches(m *testing.M) {
	// Unlike a higher GOGC, this does not multiply the memory of a search that keeps a lot.
	ballast := make([]byte, 64<<20)
	m.Run()
	runtime.KeepAlive(ballast)
}
