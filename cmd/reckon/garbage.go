package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitGarbage keeps a large heap from doubling between collections, as it would by default.
// It gives way to GOGC, and returns when ctx ends.
func limitGarbage(ctx context.Context) error {
	const (
		allowed      = 12 << 20
		leastPercent = 10
	)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for last := 100; os.Getenv("GOGC") == ""; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		metrics.Read(live)
		if percent := int(max(leastPercent, min(100, 100*allowed/(live[0].Value.Uint64()+1)))); percent != last {
			debug.SetGCPercent(percent)
			last = percent
		}
	}
	return nil
}
