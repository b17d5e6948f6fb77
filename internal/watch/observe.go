package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
	"github.com/reckon/reckon/reconcile"
)

const (
	lookEvery = 100 * time.Millisecond
	// settleTime lets a second endpoint, or the agent's next line, take a divergence back before anyone is woken.
	settleTime = 2 * time.Second
	// rowsAtOnce bounds how long one look holds the store.
	rowsAtOnce = 500
)

// A rowState is how a row last looked. It only saves asking the store whether that is news.
type rowState struct {
	verdict reconcile.Verdict
	block   uint64
	// execution tells an updated line from its earlier self, and reorgs one block from another of its number.
	execution *reconcile.Execution
	reorgs    int
	since     time.Time
	// owed is set while it is an open divergence that has had no alert.
	owed, alerted bool
	// look is the last that saw the row.
	look int
}

// An observer turns the engine's snapshots into events, jobs and alerts.
type observer struct {
	*Watcher
	seen  map[engine.Key]*rowState
	looks int
	// failing has when each endpoint or sweep began to, and said the notices of the last look at them.
	failing map[string]time.Time
	said    map[[2]string]bool
	heads   map[string]head
	// gapsSince has when each sweep's gaps were first seen, by their first blocks.
	gapsSince map[sweep.Key]map[uint64]time.Time
	// raised has the divergences that have had an alert, and have yet to go away.
	raised map[engine.Key]*raisedDivergence
	// whyResolved is what the snapshot resolvedIn shows of them.
	whyResolved map[engine.Key]string
	resolvedIn  *engine.Snapshot
}

func newObserver(w *Watcher) *observer {
	return &observer{
		Watcher:   w,
		seen:      map[engine.Key]*rowState{},
		failing:   map[string]time.Time{},
		heads:     map[string]head{},
		gapsSince: map[sweep.Key]map[uint64]time.Time{},
		raised:    map[engine.Key]*raisedDivergence{},
	}
}

func (w *Watcher) observe(ctx context.Context) {
	o := newObserver(w)
	w.report("reading its earlier alerts", o.loadRaised())
	var rows []engine.Row
	var unfinished bool
	var tidied time.Time
	for began := time.Now(); wait.For(ctx, max(lookEvery, 2*time.Since(began))); {
		began = time.Now()
		s := w.engine.Snapshot()
		if s.Loading {
			continue
		}
		if unfinished || len(s.Rows) != len(rows) || (len(rows) > 0 && &s.Rows[0] != &rows[0]) {
			rows, unfinished = s.Rows, o.lookAtRows(s, began)
		}
		o.lookAtHealth(s, began)
		o.lookForResolved(s, began)
		if time.Since(tidied) > time.Second {
			tidied = began
			o.keepPlace()
		}
	}
	// A rotation may be what stops it.
	o.keepPlace()
}

func (o *observer) keepPlace() {
	o.report("keeping its place", o.bookmarks.advance(o.engine.Release(o.handled)))
}

func (o *observer) handled(key engine.Key, r *reconcile.Result) bool {
	seen := o.seen[key]
	return seen != nil && seen.verdict == r.Verdict && seen.block == r.Block && !seen.owed
}

// lookAtRows reports whether some are left for the next look.
func (o *observer) lookAtRows(s *engine.Snapshot, now time.Time) (unfinished bool) {
	o.looks++
	var changed, due []*engine.Row
	for i := range s.Rows {
		row := &s.Rows[i]
		seen := o.seen[row.Key()]
		if seen != nil {
			seen.look, seen.owed = o.looks, row.Open() && !seen.alerted
		}
		switch r := row.Result; {
		case r.Verdict == reconcile.Unchecked:
		case len(changed)+len(due) == rowsAtOnce:
			unfinished = true
		case seen == nil || seen.verdict != r.Verdict || seen.block != r.Block || seen.execution != row.Execution || seen.reorgs != reorgs(row):
			changed, unfinished = append(changed, row), unfinished || row.Open()
		case row.Open() && !seen.alerted && now.Sub(seen.since) < settleTime:
			unfinished = true
		case row.Open() && !seen.alerted:
			due = append(due, row)
		}
	}
	maps.DeleteFunc(o.seen, func(_ engine.Key, seen *rowState) bool { return seen.look != o.looks })
	if !o.enqueue(s, changed, now) || !o.tell(slices.Concat(o.verdicts(changed), o.divergences(due))...) {
		return true
	}
	for _, row := range changed {
		o.seen[row.Key()] = &rowState{verdict: row.Result.Verdict, block: row.Result.Block, execution: row.Execution, reorgs: reorgs(row), since: now, owed: row.Open(), look: o.looks}
	}
	for _, row := range due {
		seen := o.seen[row.Key()]
		seen.owed = false
		seen.alerted = true
		if o.wanted(row) {
			o.raised[row.Key()] = raisedOf(row)
		}
	}
	return unfinished
}

func reorgs(row *engine.Row) (n int) {
	for _, change := range row.History {
		if change.Cause == "reorg" {
			n++
		}
	}
	return n
}

func (o *observer) wanted(row *engine.Row) bool { return o.Keep == nil || o.Keep(row) }

// enqueue reports whether each trade among the rows now has its job on disk.
func (o *observer) enqueue(s *engine.Snapshot, changed []*engine.Row, now time.Time) bool {
	touched := map[common.Hash]bool{}
	for _, row := range changed {
		touched[row.Result.Landed] = o.wanted(row) || touched[row.Result.Landed]
	}
	// Of several rows with one transaction, the one with a quote decides its terms.
	var rows []*engine.Row
	for i := 0; i < len(s.Rows) && len(changed) > 0; i++ {
		if touched[s.Rows[i].Result.Landed] {
			rows = append(rows, &s.Rows[i])
		}
	}
	var jobs []store.Job
	for _, row := range investigator.Candidates(rows) {
		jobs = append(jobs, jobOf(investigator.InquiryOf(row), row))
	}
	if len(jobs) == 0 {
		return true
	}
	err := o.store.Enqueue(jobs, now)
	o.report(writing, err)
	o.queued.ring()
	return err == nil
}

func (o *observer) verdicts(rows []*engine.Row) (notices []store.Notice) {
	for _, row := range rows {
		x, r := row.Execution, row.Result
		key, value := fmt.Sprintf("verdict %q %q %d", x.Source, x.ID, x.Attempt), fmt.Sprintf("%s %d %.8x", r.Verdict, r.Block, row.Hash())
		// At a restart nearly every row is old news, and explaining one is dear.
		if old, err := o.store.Noted(key); err != nil || old != value {
			notices = append(notices, store.Notice{Key: key, Value: value, Events: []store.Event{o.event(verdictEvent, checkreport.Execution(row))}})
		}
		// A record's past is not detected now, and each trigger may be billed.
		if fresh := (x.Swept != nil && x.Swept.NoRecord) || row.Time().After(o.since.Add(-time.Minute)); fresh && o.courier.Takes(alert.Detected) && o.wanted(row) &&
			r.Landed != (common.Hash{}) && (r.Attribution != nil || row.Agentless) {
			notices = append(notices, store.Notice{Key: "detected " + r.Landed.Hex(), Value: "yes", Events: []store.Event{o.event(alert.Detected, alert.Detection{TxHash: r.Landed, ChainID: row.ChainID})}})
		}
	}
	return notices
}
