package forensics

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// This file is the searcher's side: what a sandwich, an arbitrage or a liquidation made, and who won a race.

// The values of a report's Role.
const (
	roleTrade       = "trade"
	roleArbitrage   = "arbitrage"
	roleLeg         = "sandwich-leg"
	roleLiquidation = "liquidation"
)

// An attack is the sandwiches that the transaction is itself a leg of.
type attack struct {
	victims, legs []int
}

func (q *inquiry) findAttack() (a attack) {
	for i, tx := range q.txs {
		shares := slices.ContainsFunc(tx.Swaps, func(s dex.Swap) bool {
			return slices.ContainsFunc(q.txs[q.index].Swaps, func(own dex.Swap) bool { return own.Pool == s.Pool })
		})
		if !shares {
			continue
		}
		for _, s := range dex.Sandwiches(q.txs, i, q.market.chain) {
			if slices.Contains(s.Legs(), q.index) {
				a.victims = sorted(a.victims, []int{i})
				a.legs = sorted(a.legs, s.Legs())
			}
		}
	}
	return a
}

// sorted joins lists of indexes, and has each once.
func sorted(lists ...[]int) []int {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// role goes by the run alone where the transaction did nothing in its place.
func (q *inquiry) role() string {
	o := q.realized
	if q.lostRace() {
		o = q.alone
	}
	switch {
	case len(q.attack.legs) > 0: // a leg across two pools looks like an arbitrage
		return roleLeg
	case len(dex.Liquidated(o.logs)) > 0:
		return roleLiquidation
	case q.isArbitrage(o):
		return roleArbitrage
	}
	return roleTrade
}

// isArbitrage also knows one through a venue that cannot be read: the trader only gains, and nobody only pays.
func (q *inquiry) isArbitrage(o *outcome) bool {
	if _, _, closed := q.cycle(o); closed {
		return true
	}
	flows := q.material(o, o.flows)
	if o.run == nil || len(o.hops) == 0 || len(o.fills) > 0 || !flows.Has(1) || flows.Has(-1) || q.holdsMore(o) {
		return false
	}
	return !slices.ContainsFunc(o.ledger, func(m effects.Effect) bool {
		net := q.material(o, o.ledger.Net(m.From))
		return net.Has(-1) && !net.Has(1) && !q.isTrader(m.From)
	})
}

func (q *inquiry) lostRace() bool {
	return q.alone.known() && q.alone.succeeded && (!q.realized.succeeded || !q.exchanges(q.realized))
}

// headline adds a finding that is also the report's summary.
func (q *inquiry) headline(text string, first ref, more ...ref) {
	q.find(text, first, more...)
	q.report.Summary = new(cite(text, first, more...))
}

// addRole says what a searcher's transaction is, and what it made.
func (q *inquiry) addRole() {
	r := q.report
	switch {
	case r.Role == roleLeg:
		takings, seen := q.addAttacker(q.attack.legs)
		text := "by the logs, it is itself a leg of a sandwich around %s; over %s, %s"
		q.headline(fmt.Sprintf(text, q.name(q.attack.victims), indexes(q.attack.legs), takings), q.loaded, seen)
	case r.Role != roleTrade && q.lostRace():
		q.addRace()
	case r.Role == roleLiquidation:
		borrower := q.market.name(dex.Liquidated(q.realized.logs)[0])
		text := fmt.Sprintf("it is a liquidation of %s, in which the trader %s",
			borrower, q.market.describe(q.realized.flows))
		q.headline(text+q.netOfCosts(), q.realized.ref)
	}
	asset, profit, closed := q.cycle(q.realized)
	if closed && r.Role != roleLeg {
		r.Arbitrage = &Arbitrage{show.Asset(asset), profit.String()}
	}
	switch {
	case r.Role != roleArbitrage || r.Summary != nil:
	case closed:
		pools := show.Count(len(q.realized.swaps), "pool")
		text := fmt.Sprintf("it is an arbitrage through %s, for a gross profit of %s",
			pools, q.market.write(asset, profit))
		q.headline(text+q.netOfCosts(), q.realized.ref)
	default:
		text := "it is an arbitrage, in which the trader " + q.market.describe(q.material(q.realized, q.realized.flows))
		q.headline(text+q.netOfCosts(), q.realized.ref)
	}
}

func (q *inquiry) netOfCosts() string {
	r := q.report
	if r.PnL.RealizedUSD == nil || !r.ReplayVerified {
		return ""
	}
	text := ": " + show.Dollars(*r.PnL.RealizedUSD) + " after gas and the builder"
	if last := r.Trader[len(r.Trader)-1]; last != r.Trader[0] && last != q.txs[q.index].To {
		text += ", paid to " + q.market.name(last)
	}
	return text
}

// addAttacker adds up what some legs made, over all their pools and victims, and returns a clause that says so.
func (q *inquiry) addAttacker(legs []int) (string, ref) {
	m := q.market
	profit := dex.Takings(q.txs, legs, m.chain)
	dropDust(profit, nil)
	gas, bribes := new(big.Int), new(big.Int)
	for _, leg := range legs {
		gas.Add(gas, q.fee(leg))
		if bribe := q.bribe(q.legs[leg]); bribe == nil || bribes == nil {
			bribes = nil
		} else {
			bribes.Add(bribes, bribe)
		}
	}
	a := &Attacker{Address: q.txs[legs[0]].From, Gas: gas.String(), Coinbase: decimal(bribes)}
	for _, asset := range sortedAssets(profit) {
		a.Profit = append(a.Profit, Amount{show.Asset(asset), profit[asset].String()})
	}
	text := fmt.Sprintf("the attacker %s, before %s of gas", m.describe(profit), m.write(effects.Native, gas))
	if bribes != nil && bribes.Sign() > 0 {
		text += " and " + m.write(effects.Native, bribes) + " to the builder"
	}
	if net := m.inCoin(profit); net != nil && bribes != nil {
		net.Sub(net, gas).Sub(net, bribes)
		a.Net = decimal(net)
		text += ": " + m.write(effects.Native, net) + " net"
	}
	q.report.Attacker = a
	result := fields{"profit": a.Profit, "gas": a.Gas, "coinbase": a.Coinbase, "net": a.Net}
	return text, q.record("attacker", fields{"legs": legs}, result, "%s", text)
}

// bribe is what a run's calls paid the block's builder. It is nil without a run.
func (q *inquiry) bribe(run *replay.Run) *big.Int {
	if run == nil {
		return nil
	}
	return q.market.ledger(nil, run.Calls).PaidTo(q.block.Coinbase)
}

// addRace names who got first to an arbitrage or a liquidation that works only alone.
func (q *inquiry) addRace() {
	r, borrowers := q.report, dex.Liquidated(q.alone.logs)
	kind := "a liquidation"
	if r.Role == roleArbitrage {
		kind = "an arbitrage"
	}
	at := slices.IndexFunc(r.Culprits, func(c Culprit) bool {
		tx := q.txs[c.Index]
		if r.Role == roleArbitrage {
			_, _, closed := dex.Cycle(tx.Swaps, q.market.chain)
			return closed
		}
		isSame := func(borrower common.Address) bool { return slices.Contains(borrowers, borrower) }
		return slices.ContainsFunc(dex.Liquidated(tx.Logs), isSame)
	})
	if at < 0 {
		q.headline("it is "+kind+" whose chance was gone by the time that it ran", q.alone.ref, q.realized.ref)
		return
	}
	winner := r.Culprits[at]
	text := fmt.Sprintf("it is %s that lost its race to %s, sent by %s",
		kind, q.name([]int{winner.Index}), q.market.name(winner.From))
	q.headline(text, q.alone.ref, q.patterns)
	q.addBid(winner)
}

// addBid sets what the winner paid the builder beside what this transaction would have, had it won.
func (q *inquiry) addBid(winner Culprit) {
	m, receipt := q.market, q.block.Receipts[winner.Index]
	run := q.block.Real(winner.Index)
	if run != nil && run.Differs(receipt) != "" {
		run = nil
	}
	b := &Bid{
		Offer:  q.offer(q.index, q.alone.run.GasUsed, q.alone.run),
		Winner: q.offer(winner.Index, receipt.GasUsed, run),
	}
	text := fmt.Sprintf("the winner bid %s, and this one %s", q.describeOffer(b.Winner), q.describeOffer(b.Offer))
	if most := m.inCoin(q.material(q.alone, q.alone.flows)); most != nil {
		most.Add(most, q.bribe(q.alone.run)).Sub(most, gasCost(q.alone.run.GasUsed, q.baseFee()))
		b.BreakEven = decimal(most)
		text += "; it would break even at " + m.write(effects.Native, most)
	}
	q.report.Bid = b
	result := fields{"own": b.Offer, "winner": b.Winner, "breakEven": b.BreakEven}
	q.find(text, q.record("bid", fields{"winner": winner.Index}, result, "%s", text))
}

func (q *inquiry) baseFee() *big.Int { return cmp.Or(q.block.BaseFee, new(big.Int)) }

func gasCost(gas uint64, price *big.Int) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(gas), price)
}

// tip is what a transaction's price gives the builder for so much gas.
func (q *inquiry) tip(i int, gas uint64) *big.Int {
	price := cmp.Or(q.block.Receipts[i].GasPrice, q.block.Txs[i].GasPrice, new(big.Int))
	if price.Cmp(q.baseFee()) < 0 {
		return new(big.Int) // a deposit pays nothing
	}
	return gasCost(gas, new(big.Int).Sub(price, q.baseFee()))
}

func (q *inquiry) offer(i int, gas uint64, run *replay.Run) Offer {
	return Offer{Index: i, From: q.txs[i].From, Tip: q.tip(i, gas).String(), Bribe: decimal(q.bribe(run))}
}

func (q *inquiry) describeOffer(o Offer) string {
	text := "a tip of " + q.market.write(effects.Native, numberOf(&o.Tip))
	if bribe := numberOf(o.Bribe); bribe != nil && bribe.Sign() > 0 {
		text += " with a bribe of " + q.market.write(effects.Native, bribe)
	}
	return text
}

// total is nil where the bribe is not known.
func (o Offer) total() *big.Int {
	if o.Bribe == nil {
		return nil
	}
	return new(big.Int).Add(numberOf(&o.Tip), numberOf(o.Bribe))
}
