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
}

// An ActionQuery asks what an agent did in a span, whether or not anyone reported it.
type ActionQuery struct {
	Agent common.Address
	// Span may be empty, with From just after To.
	Span chains.Span
	// LogsFrom is where the search of logs begins. It may be before the span, to search those blocks again.
	LogsFrom uint64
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
	// Examined has the block of each transaction that was read in full.
	Examined map[common.Hash]uint64
}

// Actions uses the first endpoint that covers the whole span, or else the first that answers.
func (g *Gatherer) Actions(ctx context.Context, q ActionQuery) (*Actions, error) {
	var partial *Actions
	var failure error
	for _, s := range g.sessions {
		if s.Instance != g.Primary().Instance || s.Tip.Head.Number < q.Span.To {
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

func (g *Gatherer) actionsOn(ctx context.Context, s *Session, q ActionQuery) (*Actions, error) {
	a := &actionSearch{ActionQuery: q, gatherer: g, history: s.searchHistory(q.Agent)}
	a.Examined = map[common.Hash]uint64{}
	for _, hash := range q.Skip {
		a.history.seen[hash] = true
	}
	_ = a.examine(ctx, q.Recorded, false) // one that cannot be fetched is searched for like any other

	// Logs are cheap, and each transaction that they lead to spares a search for its nonce.
	err := a.follow(ctx, a.history.byLogs, chains.Span{From: q.LogsFrom, To: q.Span.To})
	if err == nil && q.Span.Len() > 0 {
		err = a.follow(ctx, a.history.byNonces, q.Span)
	}
	return &a.Actions, err
}

type leadFinder func(context.Context, chains.Span) ([]common.Hash, []Gap, error)

func (a *actionSearch) follow(ctx context.Context, find leadFinder, span chains.Span) error {
	leads, gaps, err := find(ctx, span)
	if err != nil {
		return err
	}
	a.Gaps = append(a.Gaps, gaps...)
	return a.examine(ctx, leads, true)
}

// examine lets go of evidence a chunk at a time, since a busy wallet has too much to hold.
// It fails if a lead is not served.
func (a *actionSearch) examine(ctx context.Context, hashes []common.Hash, areLeads bool) error {
	for chunk := range slices.Chunk(hashes, chunkSize) {
		questions := make([]Question, len(chunk))
		for i, hash := range chunk {
			e := &reconcile.Execution{Agent: a.Agent, TxHash: hash, Status: reconcile.StatusSuccess}
			questions[i] = Question{Execution: e, Fresh: a.Fresh && areLeads, Unstored: true}
		}
		items := a.gatherer.fetch(ctx, a.history.Session, questions)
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
	if block < a.LogsFrom || block > a.Span.To {
		return
	}
	a.history.know(it)
	paths := reconcile.Actions(it.Execution, it.ev, a.gatherer.policy)
	for _, path := range paths {
		a.Found = append(a.Found, Action{TxHash: it.hash, Block: block, Path: path})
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
