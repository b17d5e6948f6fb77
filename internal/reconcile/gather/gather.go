package gather

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/reconcile"
)

const (
	chunkSize     = 200
	usualInFlight = 1600
)

// A Question asks for one execution's evidence.
type Question struct {
	Execution *reconcile.Execution
	// Fresh ignores what is stored.
	Fresh bool
	// CrossCheck asks a second endpoint even if the execution, judged alone, does not diverge.
	CrossCheck bool
}

// A Finding answers a question.
type Finding struct {
	Execution *reconcile.Execution
	Evidence  *reconcile.Evidence
	Lineage   int64
}

// Memory is what the gatherer may ask about the record and earlier passes.
// Its methods are called concurrently.
type Memory interface {
	// Stored returns, for each execution, evidence from this lineage: its own, or
	// else that of a transaction with its hash, or nil.
	Stored(lineage int64, executions []*reconcile.Execution) []*reconcile.Evidence
	// Naming returns another execution that reports this hash, or nil.
	Naming(hash common.Hash, besides *reconcile.Execution) *reconcile.Execution
	// Control returns a mined transaction of the record that is about as old as e, or older, or zero.
	Control(lineage int64, e *reconcile.Execution) common.Hash
	// Taken reports whether another execution has as good a claim to this effect, and already holds it.
	Taken(effect string, besides *reconcile.Execution) bool
	// Rival reports whether an execution with e's claim has been left unchecked.
	Rival(e *reconcile.Execution) bool
}

// A Gatherer works on one chain. Sessions are in order of preference.
type Gatherer struct {
	Sessions []*Session
	Policy   reconcile.Policy
	Memory   Memory
	// MostInFlight is how many executions may be worked on at once, if the endpoint can take more than usual.
	MostInFlight int
	// Doubt, if set, is why the unknown hash of an execution that names no chain proves nothing.
	Doubt string
}

// NeedsEndpoint reports whether the chain could have anything to say about e.
func NeedsEndpoint(e *reconcile.Execution, p reconcile.Policy) bool {
	return e.HasHash() || (e.Claim != nil && !e.ReadOnly && !e.Time.IsZero() && len(p.AgentsOf(e)) > 0)
}

// Settled reports whether asking the same chain again could add nothing to the result.
func Settled(e *reconcile.Execution, ev *reconcile.Evidence, p reconcile.Policy, r *reconcile.Result) bool {
	if ev.Receipt == nil {
		return ev.Exhausted
	}
	if ev.Finality != reconcile.Finalized || ev.NoTx {
		return false
	}
	if ev.Second != nil && (ev.Second.Outage != "" || disputed(e, ev, p)) {
		return false
	}
	return ev.Exhausted || ev.Tx == nil || r.TookEffect() || reconcile.Needs(e, ev, p).Order == common.Hash{}
}

func disputed(e *reconcile.Execution, ev *reconcile.Evidence, p reconcile.Policy) bool {
	return ev.Second != nil && reconcile.Judge(e, ev, p).Verdict == reconcile.Unverifiable
}

// Gather answers every question, calling found, concurrently, as answers come.
// What one endpoint cannot answer goes to the next.
func (g *Gatherer) Gather(ctx context.Context, questions []Question, found func([]Finding)) {
	// An endpoint that cannot tell has still said more than one that is down.
	blind := map[*reconcile.Execution]Finding{}
	wantsSecond := map[*reconcile.Execution]bool{}
	for _, q := range questions {
		if q.CrossCheck {
			wantsSecond[q.Execution] = true
		}
	}
	for i, s := range g.Sessions {
		var mu sync.Mutex
		passedOn := map[*reconcile.Execution]bool{}
		g.run(ctx, s, questions, func(items []*item) {
			var answers []Finding
			mu.Lock()
			for _, it := range items {
				f := Finding{it.e, it.ev, s.Lineage}
				if g.Doubt != "" && it.e.ChainID == 0 && it.unknown() && it.e.HasHash() {
					it.ev.Blind = g.Doubt
				}
				cannotTell := it.ev.Outage == "" && it.ev.Receipt == nil && (it.ev.Blind != "" || (it.ev.Tx != nil && it.ev.Broadcast == nil))
				if earlier, ok := blind[it.e]; ok && it.ev.Outage != "" {
					f = earlier
				} else if cannotTell {
					blind[it.e] = f
				}
				if (it.ev.Outage != "" || cannotTell) && i+1 < len(g.Sessions) {
					passedOn[it.e] = true
				} else {
					answers = append(answers, f)
				}
			}
			mu.Unlock()
			g.crossCheck(ctx, answers, wantsSecond)
			found(answers)
		})
		if len(passedOn) == 0 {
			return
		}
		questions = where(questions, func(q Question) bool { return passedOn[q.Execution] })
	}
}

// run gathers on one endpoint: first all that a hash leads to, then the searches.
func (g *Gatherer) run(ctx context.Context, s *Session, questions []Question, done func([]*item)) {
	chunks := slices.Collect(slices.Chunk(questions, chunkSize))
	left := make([][]*item, len(chunks))
	var group errgroup.Group
	// Most of a chunk's time goes on other things than its receipts, so it takes several to keep a connection busy.
	group.SetLimit(max(usualInFlight, min(g.MostInFlight, 3*s.Client.Capacity())) / chunkSize)
	for i, chunk := range chunks {
		group.Go(func() error {
			items := g.start(s, chunk)
			s.lookUp(ctx, items)
			s.complete(ctx, items, g.Policy)
			left[i] = where(items, (*item).wantsSearch)
			done(where(items, func(it *item) bool { return !it.wantsSearch() }))
			return nil
		})
	}
	_ = group.Wait() // failures are in the evidence
	(&search{Gatherer: g, s: s, done: done}).all(ctx, slices.Concat(left...))
}

func (it *item) wantsSearch() bool {
	return !it.ev.Exhausted && (it.unknown() || (it.mined() && it.missing.Order != common.Hash{}))
}

// start makes items, from stored evidence where that can still stand.
func (g *Gatherer) start(s *Session, questions []Question) []*item {
	executions := make([]*reconcile.Execution, len(questions))
	for i, q := range questions {
		executions[i] = q.Execution
	}
	items := make([]*item, len(questions))
	for i, old := range g.Memory.Stored(s.Lineage, executions) {
		e := executions[i]
		it := &item{e: e, hash: e.TxHash, ev: s.blank()}
		items[i] = it
		switch {
		case old == nil:
		case old.Receipt == nil:
			it.ev.Broadcast = old.Broadcast
			if old.Exhausted && !questions[i].Fresh {
				it.ev.Searches, it.ev.Exhausted = old.Searches, true
			}
		case questions[i].Fresh || old.NoTx || disputed(e, old, g.Policy):
		case old.Route != "" && old.Route != reconcile.ByOwnHash && g.Memory.Naming(old.Receipt.TxHash, e) != nil:
		case old.Effect != "" && g.Memory.Taken(old.Effect, e):
		default:
			old.At, old.Answers = s.Now(), maps.Clone(old.Answers)
			if old.Second != nil && old.Second.Outage != "" {
				old.Second = nil
			}
			it.ev, it.stored = old, true
		}
	}
	return items
}

// crossCheck puts each divergence to another endpoint.
func (g *Gatherer) crossCheck(ctx context.Context, findings []Finding, wanted map[*reconcile.Execution]bool) {
	if len(g.Sessions) < 2 {
		return
	}
	open := where(findings, func(f Finding) bool {
		return f.Evidence.Second == nil && f.Evidence.Outage == "" &&
			(wanted[f.Execution] || reconcile.Judge(f.Execution, f.Evidence, g.Policy).Verdict.State() == reconcile.Divergent)
	})
	for _, s := range g.Sessions {
		var items []*item
		var checked []*reconcile.Evidence
		for _, f := range open {
			if s.Client.Name() == f.Evidence.Endpoint {
				continue
			}
			it := &item{e: f.Execution, hash: f.Execution.TxHash, ev: s.blank()}
			if receipt := f.Evidence.Receipt; receipt != nil {
				it.hash = receipt.TxHash
				if s.Tip.Head.Number < receipt.BlockNumber {
					it.ev.Blind = "it has not reached that block"
				}
			}
			items, checked = append(items, it), append(checked, f.Evidence)
		}
		g.secondOpinion(ctx, s, items)
		for i, ev := range checked {
			ev.Second = items[i].ev
		}
		open = where(open, func(f Finding) bool {
			second := f.Evidence.Second
			return second == nil || second.Outage != "" || (second.Receipt == nil && second.Blind != "")
		})
	}
}

func (g *Gatherer) secondOpinion(ctx context.Context, s *Session, items []*item) {
	s.lookUp(ctx, items)
	s.fetchTxs(ctx, where(items, func(it *item) bool { return it.mined() && it.ev.Tx == nil }))
	(&search{Gatherer: g, s: s, done: func([]*item) {}}).all(ctx, where(items, (*item).unknown))
}
