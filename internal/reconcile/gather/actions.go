package gather

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// An Action is one that an agent is proven to have taken.
type Action struct {
	TxHash common.Hash
	Block  uint64
	// Path is its place in the transaction.
	Path string
	// Evidence, unless nil, is its transaction's, as just gathered.
	Evidence *reconcile.Evidence
}

// An ActionQuery asks what an agent did in a span, whether or not anyone reported it.
type ActionQuery struct {
	Agent common.Address
	// Span may be empty, with From just after To.
	Span chains.Span
	// Logs is where logs are searched. It ends with the span, and may begin before it, to search those blocks again.
	Logs chains.Span
	// StateOnly searches no logs, however cheap.
	StateOnly bool
	// Tokens are those whose balances are watched, besides the well-known ones.
	Tokens []common.Address
	// Before, which may be nil, is the After of the query for the span before.
	Before map[string]int64
	// Recorded are the agent's known transactions in the span. If they are stored, they save most of the search.
	Recorded []common.Hash
	// Skip are transactions before the span that have been examined already.
	Skip []common.Hash
	// Fresh ignores what is stored of transactions that are not recorded.
	Fresh bool
}

// Actions answers an ActionQuery.
type Actions struct {
	Found []Action
	Gaps  []Gap
	// ByState are the spans whose logs were not searched. The wallet's nonces and balances were.
	ByState []chains.Span
	// After has the counters as they were read at the span's end.
	After map[string]int64
	// Examined has the block of each transaction that was read in full.
	Examined map[common.Hash]uint64
}

// Actions uses the first endpoint that covers the whole span, or else the first that answers.
func (g *Gatherer) Actions(ctx context.Context, q ActionQuery) (*Actions, error) {
	var partial *Actions
	var failure error
	for _, s := range g.sessions {
		if s.Instance != g.Primary().Instance || s.Tip.Head.Number < q.Logs.To {
			continue
		}
		actions, err := g.actionsOn(ctx, s, q)
		switch {
		case err != nil:
			failure = fmt.Errorf("%s: %w", s.Client.Name(), err)
		case len(actions.Gaps) == 0:
			return actions, nil
		case partial == nil:
			partial = actions
		}
	}
	if partial == nil {
		return nil, failure
	}
	return partial, nil
}

// An actionSearch answers one query on one endpoint.
type actionSearch struct {
	ActionQuery
	Actions
	gatherer *Gatherer
	history  *historySearch
}

// maxHandedOver is how many actions of one query keep their evidence. A busy wallet has too much to hold.
const maxHandedOver = 2000

func (g *Gatherer) actionsOn(ctx context.Context, s *Session, q ActionQuery) (*Actions, error) {
	h := s.searchHistory(q.Agent, q.Tokens)
	a := &actionSearch{ActionQuery: q, gatherer: g, history: h}
	a.Examined = map[common.Hash]uint64{}
	h.examine = func(leads []common.Hash) error { return a.examine(ctx, leads, true) }
	for _, hash := range q.Skip {
		h.seen[hash] = true
	}
	s.takeReadings(q.Before, q.Span.From-1)
	_ = a.examine(ctx, q.Recorded, false) // one that cannot be fetched is searched for like any other

	unlogged := []chains.Span{q.Logs}
	var err error
	if !q.StateOnly {
		unlogged, err = h.byCheapLogs(ctx, q.Logs)
	}
	if err == nil {
		err = h.byCounters(ctx, q.Span, unlogged)
	}
	a.Gaps = append(a.Gaps, h.gaps...)
	a.ByState = h.byState
	a.After = s.readingsOf(append(h.nonces, h.footprint), q.Span.To)
	return &a.Actions, err
}

// examine goes a chunk at a time. It fails if a lead is not served.
func (a *actionSearch) examine(ctx context.Context, hashes []common.Hash, areLeads bool) error {
	for chunk := range slices.Chunk(hashes, chunkSize) {
		questions := make([]Question, len(chunk))
		for i, hash := range chunk {
			e := &reconcile.Execution{Agent: a.Agent, TxHash: hash, Status: reconcile.StatusSuccess}
			questions[i] = Question{Execution: e, Fresh: a.Fresh && areLeads, Unstored: true}
		}
		items := a.gatherer.fetch(ctx, a.history.Session, questions, patiently)
		if err := allMined(items); err != nil && areLeads {
			return err
		}
		for _, it := range where(items, (*item).mined) {
			a.take(it)
		}
	}
	return nil
}

func (a *actionSearch) take(it *item) {
	block := it.ev.Receipt.BlockNumber
	if !a.Logs.Has(block) {
		return
	}
	a.history.know(it.ev)
	paths := reconcile.Actions(it.Execution, it.ev, a.gatherer.policy)
	for _, path := range paths {
		action := Action{TxHash: it.hash, Block: block, Path: path}
		if len(a.Found) < maxHandedOver && !it.stored {
			action.Evidence = it.ev
		}
		a.Found = append(a.Found, action)
	}
	if len(paths) > 0 || a.history.isFullyRead(it) {
		a.Examined[it.hash] = block
		return
	}
	lacks := LacksState
	if it.ev.NoTx {
		lacks = LacksBlocks
	}
	reason := "the endpoint cannot show whether " + show.Short(it.hash) + " is the agent's"
	a.Gaps = append(a.Gaps, Gap{Span: chains.Span{From: block, To: block}, Lacks: lacks, Reason: reason})
}
