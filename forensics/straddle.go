package forensics

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// This file looks for a sandwich with one leg in the block before or after. A quick trader also buys and then sells
// at a gain, so the legs must be the pool's very next swaps on either side of the trade.

// A straddle is such a sandwich.
type straddle struct {
	// leg is the index of the one in this block, and other is the hash of the one outside it.
	leg   int
	other common.Hash
	ref   ref
}

func (q *inquiry) hasFrontHere() bool { return q.straddle != nil && q.straddle.leg < q.index }

func (q *inquiry) findStraddle(ctx context.Context) error {
	if len(q.sandwiches) > 0 || len(q.attack.legs) > 0 {
		return nil
	}
	for _, s := range q.realized.swaps {
		before, after := q.nextInPool(s.Pool, -1), q.nextInPool(s.Pool, 1)
		var matches []chains.Match
		switch {
		case before < 0 && after >= 0 && q.parent != nil && slices.ContainsFunc(q.txs[after].Swaps, s.Opposes):
			matches, _ = q.parent.logs() // lookBack has reported any failure
			matches = slices.Clone(matches)
			slices.Reverse(matches)
			q.tryStraddle(ctx, s, after, matches)
		case before >= 0 && after < 0 && q.costsMuch(before):
			matches, _ = q.block.LogsIn(ctx, q.block.Number+1, []common.Address{s.Address}) // it may not be mined yet
			q.tryStraddle(ctx, s, before, matches)
		}
		if q.straddle != nil {
			break
		}
	}
	return ctx.Err()
}

// nextInPool is the nearest transaction in one direction that swaps in a pool, or -1.
func (q *inquiry) nextInPool(pool dex.Pool, step int) int {
	for i := q.index + step; i >= 0 && i < len(q.txs); i += step {
		if slices.ContainsFunc(q.txs[i].Swaps, func(s dex.Swap) bool { return s.Pool == pool }) {
			return i
		}
	}
	return -1
}

// costsMuch reports whether an earlier transaction took enough to be worth a call for the next block.
func (q *inquiry) costsMuch(i int) bool {
	o := q.without(i)
	return o.known() && o.succeeded && q.gap(o, q.realized).Share >= tightLimit
}

// tryStraddle pairs a leg in this block with the first swap in the pool among another block's logs.
func (q *inquiry) tryStraddle(ctx context.Context, own dex.Swap, leg int, matches []chains.Match) {
	var outer dex.Swap
	at := slices.IndexFunc(matches, func(m chains.Match) bool {
		swaps := dex.Swaps([]chains.Log{m.Log})
		if len(swaps) > 0 {
			outer = swaps[0]
		}
		return len(swaps) > 0 && outer.Pool == own.Pool
	})
	if at < 0 {
		return
	}
	inner := slices.IndexFunc(q.txs[leg].Swaps, outer.Opposes)
	if inner < 0 {
		return
	}
	pair := dex.Sandwich{Buy: q.txs[leg].Swaps[inner], Sell: outer}
	if leg > q.index {
		pair.Buy, pair.Sell = pair.Sell, pair.Buy
	}
	if pair.Profit().Sign() <= 0 {
		return // it is not worth the receipt's call
	}
	receipt := q.block.ReceiptOf(ctx, matches[at].TxHash)
	if receipt == nil {
		return
	}
	other := dex.Tx{From: receipt.From, To: *orElse(receipt.To, &nobody), Logs: receipt.Logs}
	other.Swaps = dex.Total(dex.Swaps(other.Logs))
	other.Ledger = q.market.ledger(other.Logs, nil)
	three := []dex.Tx{q.txs[leg], q.txs[q.index], other}
	if leg > q.index {
		slices.Reverse(three)
	}
	found := dex.Sandwiches(three, 1, q.market.chain)
	if len(found) == 0 {
		return
	}
	result := fields{"leg": leg, "txHash": receipt.TxHash, "block": receipt.BlockNumber, "link": found[0].Link}
	seen := q.record("other-block", fields{"pool": own.Address}, result,
		"#%d, and %s in block %s, are the swaps on either side of it in pool %s; %s",
		leg, show.Short(receipt.TxHash), show.Number(receipt.BlockNumber), q.market.name(own.Address), found[0].Link)
	q.straddle = &straddle{leg: leg, other: receipt.TxHash, ref: seen}
}

// sandwichAcrossBlocks can be confirmed only if the front leg is in this block, where it can be left out.
func (q *inquiry) sandwichAcrossBlocks() trial {
	s := q.straddle
	if !q.hasFrontHere() {
		text := "by the logs, %s in the previous block and %s sandwiched it, at a cost that cannot be replayed"
		return untested(fmt.Sprintf(text, show.Short(s.other), q.name([]int{s.leg})), s.ref)
	}
	without := q.without(s.leg)
	g := q.gap(without, q.realized)
	q.shortfalls[Sandwich] = g
	text := fmt.Sprintf("it was sandwiched by %s and %s in the next block, which cost it %s",
		q.name([]int{s.leg}), show.Short(s.other), g)
	return holds("A2/B3", text, s.ref, q.realized.ref, without.ref).weighing(q.significant(g))
}
