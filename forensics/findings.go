package forensics

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

func (q *inquiry) held(cause Cause) bool {
	return slices.ContainsFunc(q.report.Hypotheses, func(h Hypothesis) bool { return h.Cause == cause && h.Status == Holds })
}

func (q *inquiry) find(text string, first ref, more ...ref) {
	q.report.Findings = append(q.report.Findings, cite(text, first, more...))
}

// listCulprits names every neighbour that changed the trade, however little.
func (q *inquiry) listCulprits() {
	r := q.report
	add := func(i int, role string) {
		if slices.ContainsFunc(r.Culprits, func(c Culprit) bool { return c.Index == i && (c.Role == role || role != "jit") }) {
			return
		}
		c := Culprit{TxHash: q.block.Txs[i].Hash, Index: i, From: q.txs[i].From, Role: role}
		if o := q.without(i); o.known() && o.succeeded && q.realized.succeeded {
			c.Restores = new(q.gap(o, q.realized))
		}
		r.Culprits = append(r.Culprits, c)
	}
	if r.Cause == NotATrade {
		return
	}
	if q.held(Sandwich) {
		for _, s := range q.sandwiches {
			add(s.Front, "front-run")
			add(s.Back, "back-run")
		}
	}
	for _, pair := range q.jit {
		add(pair[0], "jit")
		add(pair[1], "jit")
	}
	txs, _ := q.matters(direction(r.Cause != Benefited))
	for _, i := range txs {
		add(i, "earlier-trade")
	}
	slices.SortStableFunc(r.Culprits, func(a, b Culprit) int { return a.Index - b.Index })
}

// addContext adds the findings that are no cause.
func (q *inquiry) addContext() {
	r := q.report
	if q.held(Sandwich) {
		q.addAttacker()
	}
	if victim := q.victim(); victim >= 0 {
		// A leg across two pools looks like an arbitrage, and its profit would be half a story.
		q.find("by the logs, it is itself a leg of a sandwich around "+q.name([]int{victim}), q.loaded, q.patterns)
	} else if asset, profit, closed := dex.Cycle(q.realized.swaps, q.market.isKnown); closed {
		r.Arbitrage = &Arbitrage{show.Asset(asset), profit.String()}
		q.find("its swaps close a cycle, for a gross profit of "+q.market.write(asset, profit), q.realized.ref)
	}
	q.addRace()
	q.addBackRun()
	if !r.ReplayVerified {
		var earlier []int
		for i, tx := range q.txs[:q.index] {
			if slices.ContainsFunc(q.realized.swaps, func(s dex.Swap) bool { return slices.ContainsFunc(tx.Swaps, s.SameWay) }) {
				earlier = append(earlier, i)
			}
		}
		if len(earlier) > 0 {
			q.find("by the logs, "+q.name(earlier)+" traded the same way in its pools before it", q.patterns)
		}
		q.find("it was not replayed, so the flows are from its logs, and lack "+q.market.coinName()+" moved by contracts", q.replayed)
	}
	if r.Gap != nil && r.Gap.Share > 0 && r.Gap.USD == nil {
		q.find("with no price for what it lost, the percentage alone decides what is significant", q.priced)
	}
}

// victim is a transaction that this one is a leg around, or -1.
func (q *inquiry) victim() int {
	for i, tx := range q.txs {
		shares := slices.ContainsFunc(tx.Swaps, func(s dex.Swap) bool {
			return slices.ContainsFunc(q.txs[q.index].Swaps, func(own dex.Swap) bool { return own.Pool == s.Pool })
		})
		if shares && slices.ContainsFunc(dex.Sandwiches(q.txs, i), func(s dex.Sandwich) bool { return s.Front == q.index || s.Back == q.index }) {
			return i
		}
	}
	return -1
}

func (q *inquiry) addAttacker() {
	// The legs' costs are for all their pools, so the profit must be too.
	profit, counted := effects.Balances{}, map[string]bool{}
	for _, legs := range q.sandwiches {
		for _, buy := range q.txs[legs.Front].Swaps {
			sell, key := slices.IndexFunc(q.txs[legs.Back].Swaps, buy.Opposes), fmt.Sprint(legs.Front, buy.Pool)
			if sell >= 0 && buy.TokenIn != nil && !counted[key] {
				counted[key] = true
				profit.Add(*buy.TokenIn, dex.Sandwich{Buy: buy, Sell: q.txs[legs.Back].Swaps[sell]}.Profit())
			}
		}
	}
	gas, tips := new(big.Int), new(big.Int)
	_, legs := q.legIndexes()
	for _, leg := range legs {
		gas.Add(gas, q.fee(leg))
		if run := q.legs[leg]; run == nil || tips == nil {
			tips = nil
		} else {
			tips.Add(tips, q.market.ledger(nil, run.Calls).PaidTo(q.block.Coinbase))
		}
	}
	a := &Attacker{Gas: gas.String(), Coinbase: decimal(tips)}
	for _, asset := range sortedAssets(profit) {
		a.Profit = append(a.Profit, Amount{show.Asset(asset), profit[asset].String()})
	}
	text := fmt.Sprintf("on what the legs have in common, the attacker %s, before %s of gas", q.market.describe(profit), q.market.write(effects.Native, gas))
	if tips != nil {
		if tips.Sign() > 0 {
			text += " and " + q.market.write(effects.Native, tips) + " paid to the block's builder"
		}
		if inCoin := q.market.inCoin(profit); inCoin != nil {
			net := inCoin.Sub(inCoin, gas).Sub(inCoin, tips)
			a.Net, text = decimal(net), text+": "+q.market.write(effects.Native, net)+" net"
		}
	}
	q.report.Attacker = a
	q.find(text, q.record("attacker", fields{"legs": legs}, fields{"profit": a.Profit, "gas": a.Gas, "coinbase": a.Coinbase, "net": a.Net}, "%s", text), q.patterns)
}

// addRace names who got first to an arbitrage or a liquidation that works only alone.
func (q *inquiry) addRace() {
	if !q.alone.known() || !q.alone.succeeded || (q.realized.succeeded && q.exchanges(q.realized)) {
		return
	}
	_, _, isArbitrage := dex.Cycle(q.alone.swaps, q.market.isKnown)
	borrowers := dex.Liquidated(q.alone.logs)
	for _, c := range q.report.Culprits {
		tx, winner := q.txs[c.Index], fmt.Sprintf("%s, sent by %s", q.name([]int{c.Index}), q.market.name(c.From))
		if _, _, closed := dex.Cycle(tx.Swaps, q.market.isKnown); isArbitrage && closed {
			q.find("it is an arbitrage that lost its race to "+winner, q.alone.ref, q.patterns)
		}
		if slices.ContainsFunc(dex.Liquidated(tx.Logs), func(b common.Address) bool { return slices.Contains(borrowers, b) }) {
			q.find("it is a liquidation that lost its race to "+winner, q.alone.ref, q.patterns)
		}
	}
}

// addBackRun looks at the next swap in each pool. It cannot have lowered the trade's output.
func (q *inquiry) addBackRun() {
	_, legs := q.legIndexes()
	for _, s := range q.realized.swaps {
		next := slices.IndexFunc(q.txs[q.index+1:], func(tx dex.Tx) bool {
			return slices.ContainsFunc(tx.Swaps, func(o dex.Swap) bool { return o.Pool == s.Pool })
		}) + q.index + 1
		if next == q.index || slices.Contains(legs, next) || !slices.ContainsFunc(q.txs[next].Swaps, s.Opposes) {
			continue
		}
		if asset, profit, closed := dex.Cycle(q.txs[next].Swaps, q.market.isKnown); closed && profit.Sign() > 0 {
			legs = append(legs, next)
			seen := q.record("back-run", fields{"pool": s.Address}, fields{"index": next, "txHash": q.block.Txs[next].Hash, "asset": show.Asset(asset), "profit": profit.String()},
				"#%d is the next swap in pool %s, and closes a cycle", next, q.market.name(s.Address))
			q.find(fmt.Sprintf("it left %s behind, which %s took by arbitrage; that did not lower its output", q.market.write(asset, profit), q.name([]int{next})), seen)
		}
	}
}
