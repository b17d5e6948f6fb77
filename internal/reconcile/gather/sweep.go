package gather

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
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
func (g *Gatherer) Sweep(ctx context.Context, agent common.Address, span chains.Span, recorded []common.Hash) (found []Sighting, gaps []Gap, err error) {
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
			err = &rpc.Error{Message: s.explain(failure)}
		}
	}
	return found, gaps, err
}

func (g *Gatherer) sweepOn(ctx context.Context, s *Session, agent common.Address, span chains.Span, recorded []common.Hash) (found []Sighting, gaps []Gap, err error) {
	// Evidence is let go a chunk at a time, since a busy wallet has too much to hold.
	each := func(hashes []common.Hash, mustBeMined bool, use func(*item)) error {
		for chunk := range slices.Chunk(hashes, chunkSize) {
			questions := make([]Question, len(chunk))
			for i, hash := range chunk {
				questions[i].Execution = &reconcile.Execution{Agent: agent, TxHash: hash, Status: reconcile.StatusSuccess}
			}
			items := g.start(s, questions)
			s.lookUp(ctx, items)
			s.complete(ctx, items, g.Policy)
			if err := allMined(items); err != nil && mustBeMined {
				return err
			}
			for _, it := range items {
				use(it)
			}
		}
		return nil
	}
	search := newDiscovery(agent, g.Policy.Trust)
	take := func(it *item) {
		if !it.mined() || it.ev.Receipt.BlockNumber < span.From || it.ev.Receipt.BlockNumber > span.To {
			return
		}
		search.know(it)
		for _, action := range reconcile.Actions(it.e, it.ev, g.Policy) {
			found = append(found, Sighting{it.hash, it.ev.Receipt.BlockNumber, action})
		}
	}
	_ = each(recorded, false, take) // one that cannot be fetched is only searched for
	// Logs are cheap, and each transaction that they lead to spares a search for its nonce.
	for _, find := range []func(context.Context, *discovery, chains.Span) ([]common.Hash, []Gap, error){s.byLogs, s.byNonces} {
		leads, missed, err := find(ctx, search, span)
		if gaps = append(gaps, missed...); err == nil {
			err = each(leads, true, take)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return found, gaps, nil
}
