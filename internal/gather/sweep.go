package gather

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/reconcile"
)

// A Sighting is a proven action of an agent.
type Sighting struct {
	TxHash common.Hash
	Block  uint64
	// Action is its place in the transaction.
	Action string
}

// Sweep lists the agent's proven actions in a span, whether or not anyone
// reported them. Recorded transactions, if stored, save most of the search. It
// uses the first endpoint that covers the span, or else the first that answers.
func (g *Gatherer) Sweep(ctx context.Context, agent common.Address, span chain.Span, recorded []common.Hash) (found []Sighting, gaps []Gap, err error) {
	answered := false
	for _, s := range g.Sessions {
		if s.Lineage != g.Sessions[0].Lineage || s.Tip.Head.Number < span.To {
			continue
		}
		sightings, missed, failure := g.sweepOn(ctx, s, agent, span, recorded)
		switch {
		case failure == nil && len(missed) == 0:
			return sightings, nil, nil
		case answered:
		case failure == nil:
			found, gaps, err, answered = sightings, missed, nil, true
		default:
			err = &chain.Error{Message: s.explain(failure)}
		}
	}
	return found, gaps, err
}

func (g *Gatherer) sweepOn(ctx context.Context, s *Session, agent common.Address, span chain.Span, recorded []common.Hash) (found []Sighting, gaps []Gap, err error) {
	fetch := func(hashes []common.Hash) []*item {
		var items []*item
		for chunk := range slices.Chunk(hashes, chunkSize) {
			questions := make([]Question, len(chunk))
			for i, hash := range chunk {
				questions[i].Execution = &reconcile.Execution{Agent: agent, TxHash: hash, Status: reconcile.StatusSuccess}
			}
			started := g.start(s, questions)
			s.lookUp(ctx, started)
			s.complete(ctx, started, g.Policy)
			items = append(items, started...)
		}
		return items
	}
	known := where(fetch(recorded), func(it *item) bool {
		return it.mined() && span.From <= it.ev.Receipt.BlockNumber && it.ev.Receipt.BlockNumber <= span.To
	})
	leads, gaps, err := s.discover(ctx, agent, span, g.Policy.Trust, known)
	if err != nil {
		return nil, nil, err
	}
	fresh := fetch(leads)
	if err := allMined(fresh); err != nil {
		return nil, nil, err
	}
	for _, it := range slices.Concat(known, fresh) {
		for _, action := range reconcile.Actions(it.e, it.ev, g.Policy) {
			found = append(found, Sighting{it.hash, it.ev.Receipt.BlockNumber, action})
		}
	}
	return found, gaps, nil
}
