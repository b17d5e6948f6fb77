package gather

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/reconcile"
)

// An Inquiry asks whether one action landed.
type Inquiry struct {
	// Attempts are all that were made at it.
	// Others are the rest of its record, whose transactions are not this action's.
	Attempts, Others []*reconcile.Execution
	Policy           reconcile.Policy
	// Finality is how settled the evidence for "no" must be. Empty means safe.
	Finality reconcile.Finality
	// Wait is how long to keep asking for a "yes" or a "no".
	Wait time.Duration
}

func (q Inquiry) validate() error {
	if !slices.Contains([]reconcile.Finality{"", reconcile.Latest, reconcile.Safe, reconcile.Finalized}, q.Finality) {
		return fmt.Errorf("the finality %.20q is not latest, safe or finalized", q.Finality)
	}
	if q.Wait < 0 {
		return fmt.Errorf("the wait, %s, is negative", q.Wait)
	}
	for _, e := range q.Attempts {
		if err := q.Policy.Validate(e); err != nil {
			return err
		}
	}
	return nil
}

// Landed answers an inquiry, and stores nothing. An outage is an answer, "unknown".
// It fails only on bad input, or when ctx ends.
func Landed(ctx context.Context, pool *endpoints.Pool, q Inquiry) (reconcile.Decision, error) {
	if err := q.validate(); err != nil {
		return reconcile.Decision{}, err
	}
	// The grace period is for a record to catch up. Here the finality is what waits.
	q.Policy.Grace = 0
	a := &asker{Inquiry: q, pool: pool, seen: &mempoolMemory{}}
	for _, e := range q.Attempts {
		if _, err := pool.ClientsFor(cmp.Or(e.ChainID, pool.ChainID)); err != nil {
			return reconcile.Decision{}, err
		}
		a.attempts = append(a.attempts, asked(e))
	}
	deadline := time.Now().Add(q.Wait)
	for {
		var decisions []reconcile.Decision
		for _, e := range a.attempts {
			decisions = append(decisions, reconcile.Decide(e, a.gather(ctx, e), q.Policy, q.Finality))
		}
		d := reconcile.Overall(decisions...)
		isDefinite := d.Landed == reconcile.LandedYes || d.Landed == reconcile.LandedNo
		if ctx.Err() == nil && (isDefinite || !time.Now().Before(deadline)) {
			return d, nil
		}
		if ctx.Err() != nil || !wait.For(ctx, min(cmp.Or(a.poll, time.Second), time.Until(deadline))) {
			return reconcile.Decision{}, ctx.Err()
		}
	}
}

// asked is a copy without what was reported.
// A pending one cannot diverge, so nothing is replayed for a revert's reason.
func asked(e *reconcile.Execution) *reconcile.Execution {
	own := named(e)
	own.Status = reconcile.StatusPending
	own.ReadOnly = false
	own.ExpectedOut = nil
	return own
}

// named is a copy in which an order's hash stands for a missing transaction's, as in a record.
func named(e *reconcile.Execution) *reconcile.Execution {
	own := *e
	if uid := common.FromHex(e.OrderUID); !e.HasHash() && len(uid) >= common.HashLength {
		own.TxHash = common.Hash(uid)
	}
	return &own
}

type asker struct {
	Inquiry
	pool     *endpoints.Pool
	attempts []*reconcile.Execution
	seen     *mempoolMemory
	poll     time.Duration
}

func (a *asker) gather(ctx context.Context, e *reconcile.Execution) *reconcile.Evidence {
	set, err := connect(ctx, a.pool, e.ChainID)
	if err != nil {
		return &reconcile.Evidence{Outage: err.Error()}
	}
	a.poll = set.Retry
	g := New(set.Freshest(), Options{Policy: a.Policy, Now: time.Now, Terse: true})
	g.Cache = a.seen
	peers := make([]Peer, len(a.Others))
	for i, other := range a.Others {
		peers[i].Execution = other
	}
	g.Peers = NewPeers(peers)
	if e.Time.IsZero() && !e.HasHash() {
		// With no hash, a search needs a time. It is the first look's, so that waiting loses nothing.
		e.Began = cmp.Or(e.Began, g.Primary().Tip.Head.Time())
		e = new(*e)
		e.Time = g.Primary().Tip.Head.Time()
	}

	// The order that it names is asked about first, since that usually spares every search.
	ev := g.Primary().newEvidence()
	ev.Orders = g.orderStates(ctx, e, ev, nil)
	if len(ev.Orders) == 0 || needsItsTransaction(e, ev.Orders[0]) {
		states := ev.Orders
		ev = g.one(ctx, Question{Execution: e}).Evidence
		ev.Orders = g.orderStates(ctx, e, ev, states)
	}
	a.seen.remember(e, ev)
	return ev
}

// needsItsTransaction reports whether to look an execution up although its order has been read.
func needsItsTransaction(e *reconcile.Execution, state reconcile.OrderState) bool {
	namesTx := e.HasHash() && e.TxHash != state.ID
	isUnclear := state.Unread != "" || (state.Spent && state.Cancel == nil)
	return state.UsedIn == nil && (namesTx || isUnclear)
}

// A mempoolMemory is a Cache of one inquiry's transactions, by whose nonces a replacement is found while it waits.
type mempoolMemory struct{ byHash sync.Map }

func (m *mempoolMemory) remember(e *reconcile.Execution, ev *reconcile.Evidence) {
	if tx := cmp.Or(ev.Broadcast, ev.Tx); tx != nil && tx.Hash == e.TxHash && tx.From != (common.Address{}) {
		m.byHash.Store(tx.Hash, tx)
	}
}

func (m *mempoolMemory) Evidence(_ int64, questions []Question) []*reconcile.Evidence {
	found := make([]*reconcile.Evidence, len(questions))
	for i, q := range questions {
		if tx, ok := m.byHash.Load(q.Execution.TxHash); ok {
			found[i] = &reconcile.Evidence{Broadcast: tx.(*chains.Tx)}
		}
	}
	return found
}

func (*mempoolMemory) WasReported(common.Hash, *reconcile.Execution) bool { return false }

// spareQueries leaves a terse session only the queries that could change whether the item landed.
func (s *Session) spareQueries(it *item) {
	// Whether an account has code is optional to a verdict, but shows that a call ran nothing.
	needed := where(it.missing.Queries, func(q reconcile.Query) bool { return !q.Optional || q.Code })
	it.missing.Queries = needed
	if len(needed) == 0 || it.missing.Tx || slices.ContainsFunc(needed, decidesOutcome) {
		return
	}
	unasked := &item{ev: new(*it.ev)}
	unasked.ev.Answers = maps.Clone(it.ev.Answers)
	for _, q := range needed {
		unasked.setAnswer(q, reconcile.Answer{Refused: true, Unsupported: "it was not asked"})
	}
	r := reconcile.Judge(it.Execution, unasked.ev, s.policy)
	if r.TookEffect() && r.Attribution != nil && r.Attribution.Strength == reconcile.Proven {
		it.ev.Answers = unasked.ev.Answers
		it.missing.Queries = nil
	}
}

func decidesOutcome(q reconcile.Query) bool { return q.Code || q.When == reconcile.AsRun }
