package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
)

// A garbage is how much may gather between collections: so many bytes, within two percentages of the live heap.
type garbage struct{ bytes, least, most uint64 }

var (
	// The console stays open, so it keeps small. A check is soon over, and trades memory for time.
	consoleGarbage = garbage{12 << 20, 10, 100}
	checkGarbage   = garbage{96 << 20, 50, 800}
)

const (
	// ceiling keeps the whole process under 1 GB, with its code and SQLite's caches.
	ceiling = 870e6
	// leastRoom is the percentage of the live heap by which the ceiling gives way, so that collecting never takes over.
	leastRoom = 20
)

// paceGarbage keeps a large heap from doubling between collections, as it would by default.
// It gives way to GOGC and GOMEMLIMIT, and returns when ctx ends.
func paceGarbage(ctx context.Context, allowed garbage) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent, limit := uint64(100), uint64(0); os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == ""; {
		metrics.Read(sample)
		live := sample[0].Value.Uint64()
		if next := max(allowed.least, min(allowed.most, 100*allowed.bytes/(live+1))); next != percent {
			debug.SetGCPercent(int(next))
			percent = next
		}
		if next := max(ceiling, live+live*leastRoom/100); next != limit {
			debug.SetMemoryLimit(int64(next))
			limit = next
		}
		if !wait.For(ctx, 100*time.Millisecond) {
			return
		}
	}
}
