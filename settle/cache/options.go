package cache

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/fsclock/fsclock/settle"
	"github.com/fsclock/fsclock/settle/cachefact"
	"github.com/fsclock/fsclock/settle/store"
)

// The caps on the local store, unless Options gives others.
const (
	defaultMaxSize = 5 << 30
	defaultMaxAge  = 30 * 24 * time.Hour
)

// Options configures a Cache. Only Name is required.
type Options struct {
	// Name is the program's. It keeps apart programs that share a root or a store.
	Name string
	// Version stands for the program's code in every key. The default is the
	// digest of the running executable, which cannot be forgotten in a release.
	Version string
	// Key is the configuration: whatever else can change the result of any rule.
	Key []KeyPart
	// Rules lists every rule that will be run or called. The set is part of
	// every key, so that a change to a nested rule reaches its callers.
	Rules []AnyRule

	// Settle configures the index. Its StateDir, Disk and Warn serve the cache
	// too, and its NoState turns the cache off: nothing is read or created.
	Settle settle.Options
	// Remote is a store that shares the results of Pure rules. The default is none.
	Remote store.Store
	// Progress is told, one call at a time, how many bytes of the parts on their way
	// to or from Remote have moved. Once none is on its way, both are zero.
	Progress func(done, total int64)
	// Jobs is how many tasks may run at once. They start in input order. The
	// default is Settle.Workers, or else one for each CPU.
	Jobs int

	// Force runs every task, and stores the results.
	Force bool
	// Verify runs every task, and compares with what would have been reused: see Result.Previous.
	Verify bool
	// RequireCacheable makes Open fail if any rule is Unverified.
	RequireCacheable bool

	// MaxSize caps the local store's bytes on disk, and MaxAge the time since a
	// result's last use. Zero means 5 GiB and 30 days, and a negative value no cap.
	MaxSize int64
	MaxAge  time.Duration

	// LookupEnv answers questions about variables. The default is os.LookupEnv.
	LookupEnv func(name string) (string, bool)
	// Facts receives what the store holds at Open, and every later change. The default is none.
	Facts cachefact.Sink
}

func (o Options) withDefaults() Options {
	o.Jobs = max(1, cmp.Or(o.Jobs, o.Settle.Workers, runtime.GOMAXPROCS(0)))
	if o.MaxSize = cmp.Or(o.MaxSize, defaultMaxSize); o.MaxSize < 0 {
		o.MaxSize = math.MaxInt64
	}
	o.MaxAge = cmp.Or(o.MaxAge, defaultMaxAge)
	if o.LookupEnv == nil {
		o.LookupEnv = os.LookupEnv
	}
	return o
}

// workers is how many goroutines may do the cache's own work.
func (o Options) workers() int {
	return max(1, cmp.Or(o.Settle.Workers, min(runtime.GOMAXPROCS(0), maxWorkers)))
}

// maxWorkers hides the latency of a remote or a disk, and still fits a limit of 64 descriptors.
const maxWorkers = 16

// waitingWorkers is how many goroutines may do work that mostly waits. Where a mount
// discards blocks at once, removing a file takes 2 ms, and sixteen take no longer than one.
func (o Options) waitingWorkers() int {
	if o.Settle.Workers == 1 {
		return 1
	}
	return maxWorkers
}

// remoteWorkers is how many goroutines may look for results, or upload them.
func (o Options) remoteWorkers() int {
	if o.Remote == nil {
		return o.workers()
	}
	return o.waitingWorkers()
}
