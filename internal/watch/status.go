package watch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
)

// This file keeps the watcher's status in the store, for --status and for a console.

// storeWrites names the one problem that stops the watcher from working.
const storeWrites = "writing to the store"

func (w *Watcher) heartbeat(ctx context.Context) {
	for ctx.Err() == nil {
		status := w.refreshStatus()
		w.report(storeWrites, w.store.SaveWatcher(&status))
		wait.For(ctx, store.Heartbeat)
	}
}

func (w *Watcher) refreshStatus() store.Watcher {
	s := w.engine.Snapshot()
	queued, undelivered, err := w.store.Backlog()
	w.report("reading the store", err)
	w.mu.Lock()
	defer w.mu.Unlock()
	status := &w.status
	status.Seen = time.Now().UTC()
	status.Queued = queued
	status.Undelivered = undelivered
	status.Lag = lag(s)
	status.Uncovered = uncovered(s)
	status.Online = len(s.Endpoints) > 0 && allUp(s) && !s.SweepFailed() && s.UncheckedCause == ""
	status.Instances = instances(s)
	status.Problems = slices.Sorted(maps.Values(w.problems))
	return *status
}

func allUp(s *engine.Snapshot) bool {
	return !slices.ContainsFunc(s.Endpoints, func(ep endpoints.Status) bool { return !ep.Up })
}

// lag is the most blocks by which any sweep trails its chain.
func lag(s *engine.Snapshot) (blocks uint64) {
	for _, c := range s.Sweeps {
		for _, ep := range s.Endpoints {
			if ep.ChainID == c.ChainID && c.Span != nil && ep.Head > c.Span.To {
				blocks = max(blocks, ep.Head-c.Span.To)
			}
		}
	}
	return blocks
}

func uncovered(s *engine.Snapshot) (blocks uint64) {
	for _, c := range s.Sweeps {
		blocks += c.Uncovered()
	}
	return blocks
}

// instances has, for each chain, that of the first endpoint that is up.
func instances(s *engine.Snapshot) (ids []int64) {
	served := map[uint64]bool{}
	for _, ep := range s.Endpoints {
		if ep.Up && !served[ep.ChainID] {
			served[ep.ChainID] = true
			ids = append(ids, ep.Instance)
		}
	}
	return ids
}

// setupOf is equal for watchers that ask the same questions of the same records and wallets.
func setupOf(o engine.Options, sources []string) string {
	subjects := slices.Clone(sources)
	for _, agent := range o.Policy.Agents {
		subjects = append(subjects, agent.Hex())
	}
	slices.Sort(subjects)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t %d %q %s %s",
		subjects, o.Sweep, o.Pool.ChainID, o.Reading.Map, o.Reading.Dates, o.Reading.Zone))
	return fmt.Sprintf("%x", sum[:8])
}
