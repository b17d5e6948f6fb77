package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/reckon/reckon/internal/wait"
)

// A garbage is how much may gather between collections: so many bytes, within two percentages of the live heap.
type garbage struct{ bytes, least, most uint64 }

var (
	// The console stays open, so it keeps small. A check is soon over, and trades memory for time.
	consoleGarbage = garbage{12 << 20, 10, 100}
	checkGarbage   = garbage{96 << 20, 50, 800}
)

// paceGarbage keeps a large heap from doubling between collections, as it would by default.
// It gives way to GOGC, and returns when ctx ends.
func paceGarbage(ctx context.Context, allowed garbage) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for last := 100; os.Getenv("GOGC") == ""; {
		metrics.Read(live)
		if percent := int(max(allowed.least, min(allowed.most, 100*allowed.bytes/(live[0].Value.Uint64()+1)))); percent != last {
			debug.SetGCPercent(percent)
			last = percent
		}
		if !wait.For(ctx, 100*time.Millisecond) {
			return
		}
	}
}
