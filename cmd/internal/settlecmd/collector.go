package settlecmd

import (
	"runtime"
	"runtime/debug"
)

const (
	// firstHeap is the size at which Go first collects garbage, at its usual pace.
	firstHeap = 4 << 20
	// A heap may hold this much garbage, or this share of what is live if that is more.
	garbageBytes, garbagePercent = 12 << 20, 5
)

// paceCollector sets the pace of the garbage collector, and again after each
// collection. At the usual pace, collecting took a fifth of a short run, and
// doubled the memory of a long one, whose heap has few pointers to follow.
func paceCollector(live uint64) {
	debug.SetGCPercent(int(max(garbagePercent, 100*garbageBytes/max(live, firstHeap))))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		paceCollector(stats.HeapAlloc)
	}, struct{}{})
}
