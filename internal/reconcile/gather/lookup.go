package gather

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A load balancer's nodes differ, so one null proves nothing. A hash is unknown
// only after this many rounds, and one known to exist is asked for longer.
const (
	roundsIfUnknown = 4
	roundsIfKnown   = 8
)

// An item is one execution's evidence in the making, on one session.
type item struct {
	e    *reconcile.Execution
	hash common.Hash
	ev   *reconcile.Evidence
	// stored is set while ev is from an earlier pass.
	stored  bool
	missing reconcile.Missing
}

func (it *item) mined() bool { return it.ev.Receipt != nil && it.ev.Outage == "" }

func (it *item) unknown() bool { return it.ev.Receipt == nil && it.ev.Tx == nil && it.ev.Outage == "" }

func (s *Session) fail(items []*item, err error) {
	for _, it := range items {
		it.ev.Outage = s.explain(err)
	}
}

// lookUp finds each item's transaction by its hash, on the canonical chain.
func (s *Session) lookUp(ctx context.Context, items []*item) {
	s.place(ctx, where(items, func(it *item) bool { return it.stored && it.ev.Finality != reconcile.Finalized }), false)
	open := where(items, func(it *item) bool { return it.ev.Receipt == nil && it.hash != (common.Hash{}) && it.ev.Outage == "" })
	for round := 1; len(open) > 0; round++ {
		s.askByHash(ctx, open, round)
		orphaned := s.place(ctx, where(open, (*item).mined), round > 1)
		open = where(open, func(it *item) bool {
			switch ev := it.ev; {
			case ev.Receipt != nil || ev.Outage != "":
				return false
			case slices.Contains(orphaned, it):
				if round >= roundsIfKnown {
					s.fail([]*item{it}, errors.New("its receipt is from a block that is not on its own chain"))
				}
				return round < roundsIfKnown
			case ev.Tx == nil:
				return round <= roundsIfUnknown
			default:
				return ev.Tx.BlockHash != common.Hash{} && round < roundsIfKnown
			}
		})
		if len(open) > 0 && round > 1 && !s.Client.Pause(ctx, round-1) {
			s.fail(open, ctx.Err())
			return
		}
	}
}

// askByHash asks for receipts, and for transactions too if they are sure to be needed, or after a first miss.
func (s *Session) askByHash(ctx context.Context, items []*item, round int) {
	var all []*rpc.Call
	calls := make([][]*rpc.Call, len(items))
	txs := make([]*chains.Tx, len(items))
	ofBlock := make([][]*chains.Receipt, len(items))
	for i, it := range items {
		calls[i] = []*rpc.Call{rpc.GetReceipt(&it.ev.Receipt, it.hash)}
		if round > 1 || it.e.NeedsTx() {
			calls[i] = append(calls[i], rpc.GetTx(&txs[i], it.hash))
		}
		all = append(all, calls[i]...)
		if round == roundsIfUnknown && it.ev.Tx != nil {
			all = append(all, rpc.GetBlockReceipts(&ofBlock[i], it.ev.Tx.BlockHash).Optional())
		}
	}
	s.Client.Do(ctx, all...)
	for i, it := range items {
		ev := it.ev
		if round == 1 && ev.Receipt == nil { // whatever is said of the transaction, the receipt is asked for again
			txs[i], calls[i] = nil, calls[i][:1]
		}
		if txs[i] != nil {
			ev.Tx = txs[i]
		}
		if at := slices.IndexFunc(ofBlock[i], func(r *chains.Receipt) bool { return r != nil && r.TxHash == it.hash }); at >= 0 {
			ev.Receipt = ofBlock[i][at]
		}
		if ev.Receipt != nil && ev.Receipt.BlockHash == (common.Hash{}) {
			// A preconfirmation: the block does not exist yet.
			ev.Receipt, ev.Tx = nil, &chains.Tx{Hash: it.hash}
			if txs[i] != nil {
				ev.Tx = txs[i]
				ev.Tx.BlockHash = common.Hash{}
			}
		}
		switch err := calls[i][0].Err; {
		case ev.Receipt != nil:
			ev.Blind, ev.Broadcast = "", nil
		case err != nil && err.Kind == rpc.Pruned:
			ev.Blind = "it says: " + err.Message
		case firstError(calls[i]) != nil && ev.Tx == nil:
			ev.Outage = s.explain(firstError(calls[i]))
		case err != nil:
			ev.Outage = s.explain(err)
		case ev.Tx != nil && ev.Tx.BlockHash == (common.Hash{}) && ev.Tx.From != (common.Address{}):
			ev.Broadcast = ev.Tx
		}
	}
}

// place checks each receipt against the block at its number, and sets its time
// and finality. It strips, and returns, those whose block has left the chain.
func (s *Session) place(ctx context.Context, items []*item, fresh bool) (orphaned []*item) {
	numbers := make([]uint64, len(items))
	for i, it := range items {
		numbers[i] = it.ev.Receipt.BlockNumber
	}
	headers, err := s.fetchHeaders(ctx, numbers, fresh)
	if err != nil {
		s.fail(items, err)
		return nil
	}
	for _, it := range items {
		receipt := it.ev.Receipt
		switch header := headers[receipt.BlockNumber]; {
		case header != nil && header.Hash == receipt.BlockHash:
			it.ev.BlockTime, it.ev.Finality = header.Time(), s.Tip.Finality(header.Number)
		case header == nil && !it.stored:
			it.ev.Finality = reconcile.Latest
		default:
			was := it.ev
			it.ev, it.stored = s.blank(), false
			if was.Route == "" {
				it.ev.Broadcast = was.Tx
			}
			if header == nil {
				it.ev.Blind = fmt.Sprintf("it was in block %s, which the endpoint does not have: it lags, or its chain was rewound", show.Number(receipt.BlockNumber))
			}
			orphaned = append(orphaned, it)
		}
	}
	return orphaned
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
