package forensics

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/forensics/internal/ledger"
	"github.com/reckon/reckon/internal/show"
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
		q.find("it was not replayed, so the flows are from its logs, and lack ether moved by contracts", q.replayed)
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
	profit, counted := ledger.Balances{}, map[string]bool{}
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
			tips.Add(tips, ledger.New(nil, run.Calls, q.market.isWrapped).PaidTo(q.block.Coinbase))
		}
	}
	a := &Attacker{Gas: gas.String(), Coinbase: decimal(tips)}
	for _, asset := range sortedAssets(profit) {
		a.Profit = append(a.Profit, Amount{show.Asset(asset), profit[asset].String()})
	}
	text := fmt.Sprintf("on what the legs have in common, the attacker %s, before %s of gas", q.market.describe(profit), q.market.write(ledger.Native, gas))
	if tips != nil {
		if tips.Sign() > 0 {
			text += " and " + q.market.write(ledger.Native, tips) + " paid to the block's builder"
		}
		if inEther := q.market.inEther(profit); inEther != nil {
			net := inEther.Sub(inEther, gas).Sub(inEther, tips)
			a.Net, text = decimal(net), text+": "+q.market.write(ledger.Native, net)+" net"
		}
	}
	q.report.Attacker = a
	q.find(text, q.record("attacker", fields{"legs": legs}, fields{"profit": a.Profit, "gas": a.Gas, "coinbase": a.Coinbase, "net": a.Net}, "%s", text), q.patterns)
}

// inEther is nil where an asset cannot be converted.
func (m market) inEther(b ledger.Balances) *big.Int {
	b = m.folded(b)
	wei := new(big.Int).Set(b.Of(ledger.Native))
	if delete(b, ledger.Native); len(b) == 0 {
		return wei
	}
	usd := worth(b, m.usd)
	if usd == nil || m.usd[ledger.Native] == 0 {
		return nil
	}
	rest, _ := big.NewFloat(*usd / m.usd[ledger.Native]).Int(nil)
	return wei.Add(wei, rest)
}

func (q *inquiry) fee(i int) *big.Int {
	if fee := q.block.Receipts[i].Fee(); fee != nil {
		return fee
	}
	if price := q.block.Txs[i].GasPrice; price != nil {
		return new(big.Int).Mul(price, new(big.Int).SetUint64(q.block.Receipts[i].GasUsed))
	}
	return new(big.Int)
}

// addRace names who got first to an arbitrage or a liquidation that works only alone.
func (q *inquiry) addRace() {
	if !q.alone.known() || !q.alone.succeeded || (q.realized.succeeded && q.exchanges(q.realized)) {
		return
	}
	_, _, isArbitrage := dex.Cycle(q.alone.swaps, q.market.isKnown)
	borrowers := dex.Liquidated(q.alone.logs)
	for _, c := range q.report.Culprits {
		tx, winner := q.txs[c.Index], fmt.Sprintf("%s, sent by %s", q.name([]int{c.Index}), show.Short(c.From))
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
				"#%d is the next swap in pool %s, and closes a cycle", next, show.Short(s.Address))
			q.find(fmt.Sprintf("it left %s behind, which %s took by arbitrage; that did not lower its output", q.market.write(asset, profit), q.name([]int{next})), seen)
		}
	}
}

func decimal(n *big.Int) *string {
	if n == nil {
		return nil
	}
	return new(n.String())
}

// fillAmounts sets expected beside realized.
func (q *inquiry) fillAmounts() {
	r, expected := q.report, q.alone
	if !expected.known() {
		expected = &outcome{unknown: "it was not run"}
	}
	ifKnown := func(n *big.Int) *string {
		if !expected.known() {
			return nil
		}
		return decimal(n)
	}
	for _, asset := range sortedAssets(expected.flows, q.realized.flows) {
		token := q.market.tokens[asset]
		r.Flows = append(r.Flows, Flow{show.Asset(asset), token.Symbol, token.Decimals, ifKnown(expected.flows.Of(asset)), q.realized.flows.Of(asset).String()})
	}
	none := dex.Swap{In: new(big.Int), Out: new(big.Int)}
	in := func(swaps []dex.Swap, s dex.Swap) dex.Swap {
		if i := slices.IndexFunc(swaps, s.SameWay); i >= 0 {
			return swaps[i]
		}
		return none
	}
	for _, s := range dex.Total(slices.Concat(q.realized.swaps, expected.swaps)) {
		want, got := in(expected.swaps, s), in(q.realized.swaps, s)
		r.Pools = append(r.Pools, Pool{s.Address, s.ID, s.Protocol, s.Proven(), ifKnown(want.In), ifKnown(want.Out), got.In.String(), got.Out.String()})
	}

	r.PnL.Gas, r.PnL.Sponsored = q.fee(q.index).String(), !q.isTrader(q.txs[q.index].From)
	if wei := q.market.usd[ledger.Native]; wei != 0 {
		r.PnL.GasUSD = new(cents(wei * dex.Float(q.fee(q.index))))
	}
	if r.ReplayVerified {
		r.PnL.Coinbase = decimal(q.realized.ledger.PaidTo(q.block.Coinbase))
	}
	prices := q.market.pricesFor(q.market.folded(expected.flows))
	net := func(o *outcome) *float64 {
		flows := q.market.folded(o.flows)
		if !r.PnL.Sponsored {
			flows.Add(ledger.Native, new(big.Int).Neg(q.fee(q.index)))
		}
		if usd := worth(flows, prices); usd != nil && o.known() {
			return new(cents(*usd))
		}
		return nil
	}
	r.PnL.ExpectedUSD, r.PnL.RealizedUSD = net(expected), net(q.realized)
}
