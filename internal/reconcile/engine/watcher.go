package engine

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/store"
)

// WatcherStatus is that of reckon watch on the same store. In a snapshot its Seen is zero while it is Running.
type WatcherStatus struct {
	*store.Watcher
	Running bool `json:"running"`
}

// followWatcher keeps the watcher's status current, until ctx ends.
func (e *Engine) followWatcher(ctx context.Context) {
	for ctx.Err() == nil {
		w, err := e.options.Store.Watcher()
		e.problems.StoreRead(err)
		if w != nil {
			status := &WatcherStatus{Watcher: w, Running: w.Running(e.options.Now())}
			if status.Running {
				status.Seen = time.Time{} // an idle console draws nothing
			}
			e.watcher.Store(status)
		}
		wait.For(ctx, store.Heartbeat/2)
	}
}
