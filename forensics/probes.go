package forensics

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
)

// A probe is some views that are made around each run of the trade, and what to learn from their answers.
// They read only what the trade does, so they cost no calls.
type probe struct {
	views []replay.View
	// learn is called only if every view gave a word.
	learn func(o *outcome, before, after []*big.Int)
}

var slot0, poolFee = abi.NewFunc("slot0()").Selector, abi.NewFunc("fee()").Selector

func (q *inquiry) probes() (probes []probe) {
	trader := q.report.Trader
	for _, token := range sortedAssets(q.realized.ledger.Net(trader...), q.alone.ledger.Net(trader...)) {
		if token != effects.Native {
			probes = append(probes, q.balanceProbes(token)...)
		}
	}
	var pools []common.Address
	for _, s := range slices.Concat(q.realized.hops, q.alone.hops) {
		if s.Protocol == "v3" && !slices.Contains(pools, s.Address) {
			pools = append(pools, s.Address)
			probes = append(probes, priceProbe(s.Address))
		}
	}
	return probes
}

// balanceProbes measure the trader's flow of a token by its balances, since a token's logs need not add up.
// They also note a balance that only a rebase can have changed.
func (q *inquiry) balanceProbes(token common.Address) []probe {
	mayRebase := q.index > 0 && !q.market.isKnown(token) && !slices.ContainsFunc(q.txs[:q.index], func(tx dex.Tx) bool {
		return slices.ContainsFunc(tx.Ledger, func(m effects.Effect) bool { return m.Asset == token })
	})
	own := probe{learn: func(o *outcome, before, after []*big.Int) {
		held, change := new(big.Int), new(big.Int)
		for i := range before {
			held.Add(held, before[i])
			change.Add(change, after[i]).Sub(change, before[i])
		}
		delete(o.flows, token)
		o.flows.Add(token, change)
		if mayRebase {
			o.held.Add(token, held)
		}
	}}
	for _, account := range q.report.Trader {
		own.views = append(own.views, replay.View{To: token, Data: abi.BalanceOf.Encode(account)})
	}
	seller := slices.IndexFunc(q.realized.hops, func(s dex.Swap) bool { return s.Pays(token) })
	if !mayRebase || seller < 0 {
		return []probe{own}
	}
	// A buyer may hold none yet, and then the pool's balance stands in.
	return []probe{own, {
		views: []replay.View{{To: token, Data: abi.BalanceOf.Encode(q.realized.hops[seller].Address)}},
		learn: func(o *outcome, before, _ []*big.Int) {
			if o.held[token] == nil {
				o.held.Add(token, before[0])
			}
		},
	}}
}

// priceProbe reads a v3 pool's price and fee, which its event does not give once a swap crosses a tick.
func priceProbe(pool common.Address) probe {
	return probe{
		views: []replay.View{{To: pool, Data: slot0}, {To: pool, Data: poolFee}},
		learn: func(o *outcome, before, _ []*big.Int) {
			price, fee := dex.PriceOf(before[0]), dex.Float(before[1])/1e6
			for i := range o.hops {
				if s := &o.hops[i]; s.Address == pool && fee < 1 {
					s.PriceBefore = price
					s.Fee = &fee
					price = s.PriceAfter
				}
			}
		},
	}
}

// firstWords reports false if any answer is too short.
func firstWords(answers [][]byte) (words []*big.Int, ok bool) {
	for _, answer := range answers {
		if len(answer) < 32 {
			return nil, false
		}
		words = append(words, new(big.Int).SetBytes(answer[:32]))
	}
	return words, true
}
