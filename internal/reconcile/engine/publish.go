package engine

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

var notYetChecked = reconcile.NoVerdict("the endpoint has yet to answer", "no answer yet")

func (e *Engine) publishChanges(ctx context.Context) {
	var published time.Time
	for ctx.Err() == nil {
		began := time.Now()
		// An endpoint's chain may be that of the rows that name none, and time alone makes a recent action a row.
		old := e.Snapshot()
		mayHaveAged := old.Recent > 0 && began.Sub(published) > time.Second
		if e.dirty.Load() || mayHaveAged || old.defaultChain != e.tracker.DefaultChain() {
			published = began
			e.Publish()
		} else {
			e.publishStatus()
		}
		// A snapshot of a huge record takes a while, and must leave time for the work.
		wait.For(ctx, max(tick/2, min(4*time.Since(began), time.Second)))
	}
}

// publishStatus keeps the rows, which are what takes time.
func (e *Engine) publishStatus() {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.Snapshot()
	next := *old
	e.addStatus(&next)
	unchanged := reflect.DeepEqual(
		[]any{old.Endpoints, old.Sweeps, old.Watcher, old.Problems},
		[]any{next.Endpoints, next.Sweeps, next.Watcher, next.Problems},
	)
	if !unchanged {
		e.replaceSnapshot(&next)
	}
}

func (e *Engine) addStatus(s *Snapshot) {
	s.Endpoints = e.tracker.Statuses()
	s.Sweeps = e.sweeper.Coverage()
	s.Watcher = e.watcher.Load()
	s.Problems = e.problems.All()
}

func (e *Engine) replaceSnapshot(s *Snapshot) {
	e.snapshot.Store(s)
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

// Publish makes a new snapshot now.
func (e *Engine) Publish() *Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dirty.Store(false)
	o := e.options
	s := &Snapshot{
		Sources:      e.records.sources(),
		Loading:      e.records.loading,
		Partial:      e.records.partial,
		Rotated:      len(e.rotated),
		Notes:        e.records.notes,
		Awaited:      e.records.awaited,
		Asked:        Asked{Sweep: o.Sweep, AllowGaps: o.AllowGaps, Refresh: o.Refresh, CrossCheck: o.CrossCheck},
		defaultChain: e.tracker.DefaultChain(),
	}
	if !o.HasRecord() && o.Sweep {
		s.Wallets = o.Policy.Agents
	}
	steps := newStepIndex(e.records.books, e.entries)
	var unreported []*entry
	unreported, s.Recent = e.unreported()
	entries := interleave(e.entries, unreported, steps)

	cases := make([]reconcile.Case, len(entries))
	for i, en := range entries {
		cases[i] = reconcile.Case{Execution: en.Execution, Result: cmp.Or(en.Result, notYetChecked)}
	}
	s.Overpaid = reconcile.Link(cases)
	s.Rows = make([]Row, len(entries))
	for i, en := range entries {
		s.Rows[i] = e.rowOf(en, cases[i], s.defaultChain)
		en.diverges = en.Mined() && cases[i].Result.Verdict.State() == reconcile.Divergent
	}
	for _, i := range reconcile.NeedCalldata(cases) {
		if en := entries[i]; !en.wantsTx {
			en.wantsTx = true
			en.due = true
		}
	}
	e.addAcks(s)
	e.addRisks(s)
	if o.Trades != nil {
		for i := range s.Rows {
			s.Rows[i].Trade = o.Trades.TradeOf(&s.Rows[i])
		}
	}
	s.Tally = Count(s.Rows)
	s.Flights = steps.flights(s.Rows)
	s.Latest = e.latest(s)
	e.addStatus(s)
	e.replaceSnapshot(s)
	return s
}

// interleave lists the entries that are rows, with each swept one placed by its block's time.
func interleave(recorded, swept []*entry, steps stepIndex) []*entry {
	entries := make([]*entry, 0, len(recorded)+len(swept))
	for _, en := range recorded {
		x := en.Execution
		// A failure with no hash, overtaken by its own retry, matters only if it landed after all.
		isOvertaken := x.Superseded && !x.HasHash() && x.Authorization == nil && !en.Mined() && !en.Unchecked()
		if isOvertaken || steps.repeatsALine(x) {
			continue
		}
		isAgents := en.Mined() && en.Result.Attribution != nil
		for isAgents && len(swept) > 0 && en.Result.BlockTime.After(swept[0].Result.BlockTime) {
			entries = append(entries, swept[0])
			swept = swept[1:]
		}
		entries = append(entries, en)
	}
	return append(entries, swept...)
}

// rowOf takes the entry's case as linking left it.
func (e *Engine) rowOf(en *entry, linked reconcile.Case, defaultChain uint64) Row {
	return Row{
		Case:      linked,
		ChainID:   cmp.Or(en.Execution.ChainID, defaultChain, en.chainID),
		Wallet:    walletOf(linked, e.options.Policy),
		Waiting:   en.Result == nil,
		Checking:  en.fresh || en.refreshing,
		Agentless: en.Mined() && len(e.options.Policy.AgentsOf(en.Execution)) == 0,
		Absent:    en.absent,
		StandIn:   en.Effect != "" && en.Execution.HasHash(),
		OneSided:  en.Instance != 0 && !en.Unchecked() && !en.crossChecked,
		Checked:   en.checked,
	}
}

// latest needs the lock held.
func (e *Engine) latest(s *Snapshot) map[string]time.Time {
	latest := map[string]time.Time{}
	for _, source := range s.Sources {
		latest[source] = cmp.Or(e.records.latest[source], e.records.modified[source])
	}
	if len(s.Wallets) > 0 {
		for i := range s.Rows {
			latest[show.Hex(s.Rows[i].Execution.Agent)] = s.Rows[i].Time() // they are in order
		}
	}
	horizon := e.options.Now().Add(clockSkew)
	for _, f := range s.Flights {
		if at := f.lastStepBy(horizon); at.After(latest[f.Dir()]) {
			latest[f.Dir()] = at
		}
	}
	return latest
}

// Progress is how far a check has come.
type Progress struct {
	Loading     bool
	Done, Total int
	// Swept counts the blocks that the sweeps have covered, of those that they want.
	Swept, ToSweep uint64
	Calls          int64
}

// Progress costs far less than a snapshot.
func (e *Engine) Progress() Progress {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := Progress{Loading: e.records.loading, Total: len(e.entries), Calls: e.options.Pool.Usage().Calls}
	for _, en := range e.entries {
		if en.Result != nil {
			p.Done++
		}
	}
	for _, c := range e.sweeper.Coverage() {
		if c.Span != nil {
			p.Swept += c.Span.Len()
			p.ToSweep += c.Span.To + 1 - c.From
		}
	}
	return p
}
