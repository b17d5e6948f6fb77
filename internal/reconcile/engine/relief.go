package engine

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
)

// This file is a console's engine beside a watcher that has the same work. It reads the
// watcher's results from the store, and takes over whenever that one stops or falls offline.

// reliefEvery is how often the store is read for the watcher's news.
const reliefEvery = 500 * time.Millisecond

// queueWait is how long the watcher has, after storing a verdict, to queue its trade. Its filter may leave that out.
const queueWait = 5 * time.Second

// Setup is equal for engines that ask the same questions of the same records and wallets.
func (e *Engine) Setup() string {
	o := e.options
	var parts []string
	for _, feed := range e.feeds {
		parts = append(parts, feed.Held().Source())
	}
	for _, agent := range o.Policy.Agents {
		parts = append(parts, agent.Hex())
	}
	slices.Sort(parts)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t %d %q %s %s", parts, o.Sweep, o.ChainID, o.Reading.Map, o.Reading.Dates, o.Reading.Zone))
	return fmt.Sprintf("%x", sum[:8])
}

// Lineages lists those of the chains that its endpoints serve. Of several endpoints with one chain id, the first that is up counts.
func (e *Engine) Lineages() (ids []int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	served := map[uint64]bool{}
	for _, ep := range e.endpoints {
		if ep.up() && !served[ep.tip.ChainID] {
			served[ep.tip.ChainID], ids = true, append(ids, ep.lineage.ID)
		}
	}
	return ids
}

// hearWatcher reads its status, and then whatever it has settled.
func (e *Engine) hearWatcher() {
	w, err := e.options.Store.Watcher()
	e.storeFailed("read", err)
	running := w.Running(e.options.Now())
	relieved := running && w.Online && w.Setup == e.Setup() &&
		!slices.ContainsFunc(e.Lineages(), func(id int64) bool { return id == unstored || !slices.Contains(w.Lineages, id) })
	e.mu.Lock()
	shown := &WatcherStatus{Watcher: w, Running: running, Shared: relieved}
	if w == nil {
		shown = nil
	} else if running {
		w.Seen = time.Time{} // an idle console draws nothing
	}
	if !reflect.DeepEqual(shown, e.watcher) {
		e.watcher = shown
		e.touched.Store(true)
	}
	var lent []*entry
	for _, list := range [][]*entry{e.entries, e.swept} {
		for i := 0; relieved && i < len(list); i++ {
			if en := list[i]; !en.busy && (en.due || !en.settled) && e.lent(en) {
				en.busy, lent = true, append(lent, en)
			}
		}
	}
	e.mu.Unlock()
	e.restore(lent)
}

// WatcherStatus is that of reckon watch on the same store. Its Seen is zero while it is Running.
type WatcherStatus struct {
	*store.Watcher
	Running bool `json:"running"`
	// Shared is set while this engine leaves its work to the watcher.
	Shared bool `json:"-"`
}

// relieved needs the lock held.
func (e *Engine) relieved() bool { return e.watcher != nil && e.watcher.Shared }

// lent reports whether an entry is left to the watcher. The lock is held.
func (e *Engine) lent(en *entry) bool {
	x := en.execution
	if !e.relieved() || en.fresh || !gather.NeedsEndpoint(x, e.options.Policy) {
		return false
	} else if x.Swept == nil {
		return true
	}
	// What is before its bookmark, the watcher has stored already or may never have seen.
	c := e.coverage[sweepKey{x.ChainID, x.Agent}]
	return c == nil || (c.bookmark != nil && en.sighted >= *c.bookmark)
}

// leftToWatcher reports whether the watcher is about to investigate a transaction, or has just done so.
func (e *Engine) leftToWatcher(row *Row) bool {
	e.mu.Lock()
	relieved, en := e.relieved(), e.index.of(row.Execution)
	lent := en != nil && e.lent(en)
	e.mu.Unlock()
	if !relieved {
		return false
	}
	j, err := e.options.Store.Job(row.Result.Landed)
	if err != nil || j == nil {
		return err == nil && lent && e.options.Now().Sub(row.CheckedAt) < queueWait
	}
	e.refreshTrades()
	e.trades.mu.Lock()
	defer e.trades.mu.Unlock()
	t := e.trades.of(row)
	return (j.State == store.Queued && j.Attempts == 0) || (t != nil && t.Loss != nil && (t.Finding == "" || t.Settings == settingsOf(e.optionsFor(row.Case))))
}
