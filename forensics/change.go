package forensics

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
)

// This file is about earlier transactions that changed the trade without trading: a pause, a new tax, a rebase.

// changesState reports whether a transaction is no trade, and no rival for the same prize.
func (q *inquiry) changesState(i int) bool {
	tx := q.txs[i]
	own := q.block.Txs[q.index]
	other := q.block.Txs[i]
	sameCall := tx.To == q.txs[q.index].To && len(own.Input) >= 4 && bytes.HasPrefix(other.Input, own.Input[:4])
	isJIT := slices.ContainsFunc(q.jit, func(pair [2]int) bool { return pair[0] == i })
	if len(tx.Swaps) > 0 || len(dex.Liquidated(tx.Logs)) > 0 || sameCall || isJIT {
		return false
	}
	if added, removed := dex.Liquidity(tx.Logs); added || removed {
		return true
	}
	if q.nfts(&outcome{logs: tx.Logs}, []common.Address{tx.From, tx.To}) != (nftMoves{}) {
		return false
	}
	// A venue of an unknown make shows as an account that both pays and is paid.
	return !slices.ContainsFunc(tx.Ledger, func(m effects.Effect) bool {
		net := q.market.folded(tx.Ledger.Net(m.To))
		return net.Has(1) && net.Has(-1)
	})
}

func (q *inquiry) allChangeState(txs []int) bool {
	return len(txs) > 0 && !slices.ContainsFunc(txs, func(i int) bool { return !q.changesState(i) })
}

// restated is one run's flows in the units of another, where a token rebased between them. It is nil if none did.
func restated(o, in *outcome) (flows effects.Balances) {
	for token, held := range o.held {
		now := in.held[token]
		if now == nil || now.Cmp(held) == 0 {
			continue
		}
		if flows == nil {
			flows = maps.Clone(o.flows)
		}
		scaled := new(big.Int).Mul(flows.Of(token), now)
		delete(flows, token)
		flows.Add(token, scaled.Quo(scaled, held))
	}
	return flows
}

// rebasers lists the earlier transactions without which a token counts in other units.
func (q *inquiry) rebasers() (txs []int) {
	for _, r := range q.removals {
		if len(r.txs) == 1 && r.known() && restated(r.outcome, q.realized) != nil {
			txs = append(txs, r.txs[0])
		}
	}
	return txs
}

func (q *inquiry) stateChange() trial {
	txs, refs := q.matters(hurt)
	g := q.report.Gap
	if rebasers := q.rebasers(); len(rebasers) > 0 && g != nil && g.Share == 0 {
		text := q.name(rebasers) + " rebased the token just before it, which changed the amounts and cost it nothing"
		return holds("A1", text, q.realized.ref, q.without(rebasers[0]).ref)
	}
	switch {
	case len(txs) == 0 && !q.alone.known():
		return q.needsAlone()
	case !q.allChangeState(txs):
		return ruledOut("only trades, if anything, set it back", q.realized.ref, q.alone.ref)
	case !q.realized.succeeded:
		text := fmt.Sprintf("it reverted (%s) because of %s, which is no trade", q.reason(q.realized), q.nameCall(txs))
		return holds("A3/B1", text, q.realized.ref, refs...).weighing(true)
	case g == nil:
		return untested("it has no run alone to be measured against", q.alone.ref)
	case !q.significant(*g):
		return ruledOut(fmt.Sprintf("%s cost it %s, which is not significant", q.name(txs), g), q.realized.ref, refs...)
	}
	text := fmt.Sprintf("it lost %s to %s, which is no trade", g, q.nameCall(txs))
	return holds("A2/B1", text, q.realized.ref, refs...).weighing(true)
}

// nameCall adds to a lone transaction's name whom it called.
func (q *inquiry) nameCall(txs []int) string {
	if len(txs) != 1 {
		return q.name(txs)
	}
	return q.name(txs) + ", a call to " + q.market.name(q.txs[txs[0]].To)
}
