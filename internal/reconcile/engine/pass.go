package engine

import (
	"context"
	"slices"
	"time"
	"unique"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// An outcome is a finding, judged.
type outcome struct {
	gather.Finding
	result  *reconcile.Result
	settled bool
	history []store.Change
	depth   depth
}

func (e *Engine) judge(f gather.Finding) outcome {
	result := reconcile.Judge(f.Execution, f.Evidence, e.options.Policy)
	return outcome{Finding: f, result: &result, settled: gather.Settled(f.Execution, f.Evidence, e.options.Policy, &result)}
}

// take needs the lock held.
func (e *Engine) take(en *entry, o outcome) {
	ev := o.Evidence
	// Most are checked in the same second as the one before, and have no history.
	if at := ev.At.Truncate(time.Second); len(o.history)+len(e.lastChecked.History) > 0 || !at.Equal(e.lastChecked.CheckedAt) {
		e.lastChecked = &Checked{CheckedAt: at, History: o.history}
	}
	en.result, en.depth, en.checked, en.settled = o.result, o.depth, e.lastChecked, o.settled
	en.chainID, en.lineage = ev.ChainID, o.Lineage
	if en.effect = nil; ev.Effect != "" {
		en.effect = new(ev.Effect)
	}
	en.secondOpinion, en.unstored = ev.Second != nil, false
	en.absent = ev.Receipt == nil && ev.Tx == nil && ev.Outage == "" && (ev.Second == nil || ev.Second.Receipt == nil)
	en.borrowed = ev.Route != "" && ev.Route != reconcile.ByOwnHash
}

// A check trades memory for time, unless its record needs the memory.
const checkInFlight, longCheckInFlight = 16_000, 3200

// reconcile gathers and judges a chain's entries that are due. Only a live pass
// takes those that are due by the clock alone.
func (e *Engine) reconcile(ctx context.Context, chainID uint64, live bool) {
	v, questions, unasked := e.dueIn(chainID, live)
	for chunk := range slices.Chunk(unasked, 500) {
		e.settle(ctx, v, chunk)
	}
	if len(questions) > 0 {
		g := e.gatherer(v)
		if !live && e.outlining.Load() {
			g.MostInFlight = longCheckInFlight
		} else if !live {
			g.MostInFlight = checkInFlight
		}
		g.Gather(ctx, questions, func(found []gather.Finding) { e.settle(ctx, v, found) })
	}
	if len(questions) > longPass && ctx.Err() == nil {
		e.indexTransactions()
	}
}

// gatherer makes one that can use all the evidence that is stored so far.
func (e *Engine) gatherer(v *view) *gather.Gatherer {
	e.indexTransactions()
	return &gather.Gatherer{Sessions: v.sessions, Policy: e.options.Policy, Memory: memory{e}, Doubt: v.doubt}
}

// longPass is so many questions that the next pass should not be left to index their answers.
const longPass = 50_000

func (e *Engine) indexTransactions() {
	// It seldom writes, so its success does not show that the store has recovered.
	if err := e.options.Store.IndexTransactions(); err != nil {
		e.storeFailed("write", err)
	}
}

// dueIn claims the due entries: as questions, or as findings where no endpoint is needed or to be had.
func (e *Engine) dueIn(chainID uint64, live bool) (v *view, questions []gather.Question, unasked []gather.Finding) {
	e.mu.Lock()
	defer e.mu.Unlock()
	v, now := e.view(chainID), e.options.Now()
	defaultChain, _ := e.defaultChain()
	anyUnchecked, outbid := false, e.outbid()
	unneeded, unserved := &reconcile.Evidence{At: now, ChainID: chainID}, &reconcile.Evidence{At: now, ChainID: chainID, Outage: v.outage}
	for _, en := range slices.Concat(e.entries, e.swept) {
		x := en.execution
		if lane(x, defaultChain) != chainID {
			continue
		}
		anyUnchecked = anyUnchecked || (x.Swept == nil && en.unchecked())
		if en.busy || e.lent(en) || (en.settled && !en.due && len(v.sessions) == 0) {
			continue
		}
		timed := live && en.next != 0 && now.UnixMilli() >= en.next
		crossCheck := en.crossCheck && len(v.sessions) > 1
		// It was held back for executions that have been checked since.
		freed := !live && x.Swept != nil && en.unchecked() && !anyUnchecked
		if !en.due && !timed && !freed && !crossCheck && en.stampIn(v) == en.seen.Value() && !outbid[en] {
			continue
		}
		switch q := (gather.Question{Execution: x, Fresh: en.fresh, CrossCheck: crossCheck}); {
		case !gather.NeedsEndpoint(x, e.options.Policy):
			unasked = append(unasked, gather.Finding{Execution: x, Evidence: unneeded})
		case len(v.sessions) == 0:
			unasked = append(unasked, gather.Finding{Execution: x, Evidence: unserved})
		case x.Swept != nil && anyUnchecked && !en.stands(v):
			unasked = append(unasked, gather.Finding{Execution: x, Evidence: &reconcile.Evidence{
				At: now, ChainID: chainID, Outage: "the record does not name it, but an execution that could not be checked may turn out to be it",
			}})
		default:
			questions = append(questions, q)
		}
		en.busy = true
	}
	return v, questions, unasked
}

// settle judges findings, stores them, and schedules each entry's next check.
func (e *Engine) settle(ctx context.Context, v *view, found []gather.Finding) {
	if len(found) == 0 || ctx.Err() != nil {
		return
	}
	outcomes := make([]outcome, len(found))
	verdicts := make([]store.Verdict, 0, len(found))
	for i, f := range found {
		o := e.judge(f)
		// An outage is never stored, so it never overwrites a verdict.
		if outcomes[i] = o; o.result.Verdict != reconcile.Unchecked {
			verdicts = append(verdicts, store.Verdict{
				Source: f.Execution.Source, Key: f.Execution.Key(), Question: e.question(f.Execution),
				Lineage: f.Lineage, Verdict: o.result.Verdict, Reason: o.result.Reason, Evidence: f.Evidence,
			})
		}
	}
	var err error
	if len(verdicts) > 0 {
		err = e.options.Store.SaveVerdicts(verdicts)
		e.storeFailed("write", err)
		e.addHistory(outcomes)
	}
	if err == nil {
		e.shorten(outcomes)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range outcomes {
		en := e.index.of(o.Execution)
		if en == nil {
			continue // the record moved on meanwhile
		}
		if o.result.Verdict == reconcile.Unchecked && en.stands(v) {
			en.checked = &Checked{en.checked.CheckedAt, o.result.Reason, en.checked.History}
		} else {
			e.take(en, o)
		}
		en.secondOpinion = en.secondOpinion || (en.crossCheck && len(v.sessions) > 1)
		en.due, en.fresh, en.crossCheck, en.busy = false, false, false, false
		en.seen, en.next = unique.Make(en.stampIn(v)), 0
		if next := e.nextCheck(o, v); !next.IsZero() {
			en.next = next.UnixMilli()
		}
	}
	e.dirty.Store(true)
}

// stands reports whether the entry has a verdict that an outage should leave in
// place: any, unless its chain is known to be another than the one now served.
func (en *entry) stands(v *view) bool {
	return !en.unchecked() && (len(v.sessions) == 0 || v.sessions[0].Lineage == en.lineage)
}

// nextCheck is when time alone could change a verdict, or zero.
func (e *Engine) nextCheck(o outcome, v *view) time.Time {
	x, ev := o.Execution, o.Evidence
	graceEnd := x.Time.Add(e.options.Policy.Grace)
	switch {
	case !gather.NeedsEndpoint(x, e.options.Policy) && o.result.Verdict == reconcile.Pending:
		return graceEnd
	case o.settled && o.result.Verdict != reconcile.Pending, len(v.sessions) == 0, !gather.NeedsEndpoint(x, e.options.Policy):
		return time.Time{}
	case o.result.Verdict == reconcile.Unchecked, ev.Receipt == nil && ev.Tx != nil:
		return ev.At.Add(v.poll)
	case ev.Receipt != nil && !ev.BlockTime.IsZero() && ev.Finality != reconcile.Finalized && ev.Second == nil && o.result.Verdict == reconcile.Confirmed:
		return time.Time{} // the chain's own changes are watched for
	}
	// Searches are dear, so the older the execution, the more rarely they are repeated.
	wait := time.Minute
	if !x.Time.IsZero() {
		wait = min(max(ev.At.Sub(x.Time)/10, v.poll), time.Hour)
	}
	if next := ev.At.Add(wait); graceEnd.Before(ev.At) || next.Before(graceEnd) {
		return next
	}
	return graceEnd
}
