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

// A rowState is how a row last looked. It only saves asking the store whether the row has changed.
type rowState struct {
	verdict reconcile.Verdict
	block   uint64
	// execution changes when the line is updated, and reorgs when the block is replaced by one of the same number.
	execution *reconcile.Execution
	reorgs    int
	since     time.Time
	// needsAlert is set while it is an open divergence that has had no alert.
	needsAlert, alerted bool
	// look is the number of the last look that saw the row.
	look int
}

// matches is false for nil.
func (s *rowState) matches(row *engine.Row) bool {
	return s != nil && s.verdict == row.Result.Verdict && s.block == row.Result.Block &&
		s.execution == row.Execution && s.reorgs == reorgs(row)
}

// An observer turns the engine's snapshots into events, jobs and alerts.
type observer struct {
	*Watcher
	seen  map[engine.Key]*rowState
	looks int
	// failing has when each endpoint, sweep or record began to fail.
	failing map[string]time.Time
	// lastHealth has the states that the previous health check found.
	lastHealth map[keyValue]bool
	heads      map[string]head
	// gapsSince has when each sweep's gaps were first seen, by their first blocks.
	gapsSince map[sweep.Key]map[uint64]time.Time
	// raised has the divergences that have had an alert, and have yet to go away.
	raised map[engine.Key]*raisedDivergence
	// whyResolved is what the snapshot resolvedIn shows of them.
	whyResolved map[engine.Key]string
	resolvedIn  *engine.Snapshot
	// risks is what the store has noted of them, and risksSeen those that this run has had.
	risks     map[string]string
	risksSeen map[string]bool
}

func newObserver(w *Watcher) *observer {
	return &observer{
		Watcher:   w,
		seen:      map[engine.Key]*rowState{},
		failing:   map[string]time.Time{},
		heads:     map[string]head{},
		gapsSince: map[sweep.Key]map[uint64]time.Time{},
		raised:    map[engine.Key]*raisedDivergence{},
		risks:     map[string]string{},
		risksSeen: map[string]bool{},
	}
}

func (w *Watcher) observe(ctx context.Context) {
	o := newObserver(w)
	w.report("reading its earlier alerts", o.loadRaised())
	noted, err := w.store.NotedUnder(riskPrefix)
	w.report("reading the risks that it has told of", err)
	maps.Copy(o.risks, noted)
	var rows []engine.Row
	var unfinished bool
	var bookmarked time.Time
	// A slow look is followed by a longer pause.
	for began := time.Now(); wait.For(ctx, max(lookEvery, 2*time.Since(began))); {
		began = time.Now()
		s := w.engine.Snapshot()
		if s.Loading {
			continue
		}
		if unfinished || !sameSlice(s.Rows, rows) {
			rows = s.Rows
			unfinished = o.lookAtRows(s, began)
		}
		o.lookAtRisks(s)
		o.lookAtHealth(s, began)
		o.lookForResolved(s, began)
		if time.Since(bookmarked) > time.Second {
			bookmarked = began
			o.saveBookmarks()
		}
	}
	// The record may be rotated before the next start, so the last place is saved too.
	o.saveBookmarks()
}

func sameSlice(a, b []engine.Row) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (o *observer) saveBookmarks() {
	o.report("keeping its place", o.bookmarks.advance(o.engine.Release(o.handled)))
}

func (o *observer) handled(key engine.Key, r *reconcile.Result) bool {
	seen := o.seen[key]
	return seen != nil && seen.verdict == r.Verdict && seen.block == r.Block && !seen.needsAlert
}

// lookAtRows reports whether some are left for the next look.
func (o *observer) lookAtRows(s *engine.Snapshot, now time.Time) (unfinished bool) {
	o.looks++
	var changed, due []*engine.Row
	for i := range s.Rows {
		row := &s.Rows[i]
		seen := o.seen[row.Key()]
		if seen != nil {
			seen.look = o.looks
			seen.needsAlert = row.Open() && !seen.alerted
		}
		switch {
		case row.Result.Verdict == reconcile.Unchecked:
		case len(changed)+len(due) == rowsAtOnce:
			unfinished = true
		case !seen.matches(row):
			changed = append(changed, row)
			unfinished = unfinished || row.Open()
		case seen.needsAlert && now.Sub(seen.since) < settleTime:
			unfinished = true
		case seen.needsAlert:
			due = append(due, row)
		}
	}
	maps.DeleteFunc(o.seen, func(_ engine.Key, seen *rowState) bool { return seen.look != o.looks })
	if !o.enqueue(s, changed, now) ||
		!o.announce(slices.Concat(o.verdicts(changed), o.divergences(due, s.SeveralWallets))...) {
		return true
	}
	for _, row := range changed {
		o.seen[row.Key()] = &rowState{
			verdict:    row.Result.Verdict,
			block:      row.Result.Block,
			execution:  row.Execution,
			reorgs:     reorgs(row),
			since:      now,
			needsAlert: row.Open(),
			look:       o.looks,
		}
	}
	for _, row := range due {
		seen := o.seen[row.Key()]
		seen.needsAlert = false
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
	o.report(storeWrites, err)
	o.newJob.ring()
	return err == nil
}

func (o *observer) verdicts(rows []*engine.Row) (notices []store.Notice) {
	for _, row := range rows {
		x, r := row.Execution, row.Result
		key := fmt.Sprintf("verdict %q %q %d", x.Source, x.ID, x.Attempt)
		value := fmt.Sprintf("%s %d %.8x", r.Verdict, r.Block, row.Hash())
		// At a restart nearly every row has been announced already, and wording one is expensive.
		if old, err := o.store.Noted(key); err != nil || old != value {
			event := o.event(verdictEvent, checkreport.Execution(row))
			notices = append(notices, store.Notice{Key: key, Value: value, Events: []store.Event{event}})
		}
		if o.triggersWorkflow(row) {
			event := o.event(alert.Detected, alert.Detection{TxHash: r.Landed, ChainID: row.ChainID})
			detected := store.Notice{Key: "detected " + r.Landed.Hex(), Value: "yes", Events: []store.Event{event}}
			notices = append(notices, detected)
		}
	}
	return notices
}

// triggersWorkflow leaves out what a record held before it was watched, since each trigger may be billed.
func (o *observer) triggersWorkflow(row *engine.Row) bool {
	x, r := row.Execution, row.Result
	isNew := (x.Swept != nil && x.Swept.NoRecord) || row.Time().After(o.since.Add(-time.Minute))
	isAgents := r.Landed != common.Hash{} && (r.Attribution != nil || row.Agentless)
	return isNew && isAgents && o.courier.Takes(alert.Detected) && o.wanted(row)
}
