package forensics

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
)

// This file finds what a trade paid for being made at all, whatever its neighbours did.

// A route is a trade's swaps, valued at the pools' prices just before it.
type route struct {
	// value is what a base unit of each asset is worth, in base units of the input.
	value map[common.Address]float64
	// size is all that the trader paid, and impact and fees what the pools took, in the same units.
	size, impact, fees float64
	// hasImpact and hasFees are set if that is known for every pool.
	hasImpact, hasFees bool
	// worst is the pool where the impact was largest.
	worst common.Address
}

// routeOf follows the trader's one input through the pools. It is nil where the swaps are not that input's alone.
func (q *inquiry) routeOf(o *outcome) *route {
	paid, got := q.ends(o)
	if paid == nil || !o.succeeded || len(o.hops) == 0 || o.sharesBatch() {
		return nil
	}
	r := &route{
		value:     map[common.Address]float64{*paid: 1},
		size:      -dex.Float(q.market.folded(o.flows)[*paid]),
		hasImpact: true,
		hasFees:   true,
	}
	open := slices.Clone(o.hops)
	if len(open) == 1 && got != nil {
		// v4 logs no transfer of ether.
		open[0].TokenIn = orElse(open[0].TokenIn, paid)
		open[0].TokenOut = orElse(open[0].TokenOut, got)
	}
	input, largest := 0.0, 0.0
	for len(open) > 0 {
		// A swap for an exact output logs its pools last first.
		next := slices.IndexFunc(open, func(s dex.Swap) bool {
			return s.TokenIn != nil && s.TokenOut != nil && r.value[q.market.fold(*s.TokenIn)] > 0
		})
		if next < 0 {
			return nil
		}
		s := open[next]
		open = slices.Delete(open, next, next+1)
		if q.market.fold(*s.TokenIn) == *paid {
			input += dex.Float(s.In)
		}
		if impact := r.add(s, q.market.fold(*s.TokenIn), q.market.fold(*s.TokenOut)); impact > largest {
			r.worst, largest = s.Address, impact
		}
	}
	if input > r.size*(1+shareSlack) {
		return nil // borrowed, or someone else's
	}
	return r
}

// sharesBatch reports whether a solver's swaps and fees were for several orders.
func (o *outcome) sharesBatch() bool { return len(o.fills) > 0 && len(o.fills)+o.othersFills > 1 }

func orElse(token, fallback *common.Address) *common.Address {
	if token == nil {
		return fallback
	}
	return token
}

// add takes in one swap, and returns its impact.
func (r *route) add(s dex.Swap, in, out common.Address) (impact float64) {
	worth, rate := dex.Float(s.In)*r.value[in], s.Rate()
	fee := 0.0
	if s.Fee != nil {
		fee = *s.Fee
	}
	r.hasFees = r.hasFees && s.Fee != nil
	r.hasImpact = r.hasImpact && s.Fee != nil && rate > 0
	r.fees += worth * fee
	if rate == 0 {
		rate = dex.Float(s.Out) / dex.Float(s.In) / (1 - fee)
	}
	impact = max(0, worth*(1-fee)-dex.Float(s.Out)/rate*r.value[in])
	r.impact += impact
	if r.value[out] == 0 {
		r.value[out] = r.value[in] / rate
	}
	return impact
}

// unitUSD is what a base unit of the input is worth, by the priced asset that is nearest to it, or 0.
func (r *route) unitUSD(m market) (usd float64) {
	for _, asset := range slices.SortedFunc(maps.Keys(r.value), common.Address.Cmp) {
		if price := m.usd[asset]; price > 0 && (usd == 0 || r.value[asset] == 1) {
			usd = price / r.value[asset]
		}
	}
	return usd
}

func (r *route) part(amount float64, m market) *Gap {
	g := &Gap{Share: amount / r.size}
	if math.IsNaN(g.Share) || math.IsInf(g.Share, 0) {
		return nil // made-up events can give any number
	}
	if usd := amount * r.unitUSD(m); r.unitUSD(m) > 0 && usd < math.MaxFloat32 {
		g.USD = new(cents(usd))
	}
	return g
}

// spotPrices adds to the known prices those that a run's pools had just before it.
// What the trade itself got never sets a price, since it would then always seem fair.
func (q *inquiry) spotPrices(o *outcome) map[common.Address]float64 {
	prices := maps.Clone(q.market.usd)
	if r := q.routeOf(o); r != nil && r.hasImpact {
		for asset, value := range r.value {
			if usd := value * r.unitUSD(q.market); prices[asset] == 0 && usd < math.MaxFloat32 {
				prices[asset] = usd
			}
		}
	}
	return prices
}

// pricedGap is the gap between two sets of flows. Where neither of the trade's assets has a price, its input takes
// the one that the pools of a run's route give it.
func (q *inquiry) pricedGap(o *outcome, want, got effects.Balances) Gap {
	g := q.market.gap(want, got)
	if paid, _ := q.ends(o); g.USD == nil && paid != nil {
		m := q.market
		m.usd = maps.Clone(m.usd)
		m.usd[*paid] = q.spotPrices(o)[*paid]
		g.USD = m.gap(want, got).USD
	}
	return g
}

// measureCost is nil for what is no plain trade.
func (q *inquiry) measureCost() *Cost {
	o := q.realized
	if q.report.Role != roleTrade || !o.succeeded || !q.exchanges(o) {
		return nil
	}
	c := &Cost{}
	if r := q.routeOf(o); r != nil {
		if r.hasImpact {
			c.PriceImpact = r.part(r.impact, q.market)
		}
		if r.hasFees {
			c.PoolFees = r.part(r.fees, q.market)
		}
	}
	t := q.taxOf(o)
	if t.untested == "" || len(t.kept) > 0 {
		c.Tax = &t.Gap
	}
	c.RouterFee, c.RouterFeeTo = q.routerFee(o, t)
	return c
}

// maxRouterFee tells a fee from the part of the output that went to a second recipient.
const maxRouterFee = 0.1

// routerFee is what accounts that gave nothing kept of the trade's input and output: a router, a wallet or a solver.
// It is nil without a replay, since such a fee is often paid in ether.
func (q *inquiry) routerFee(o *outcome, t tax) (fee *Gap, to []common.Address) {
	paid, got := q.ends(o)
	if o.run == nil || paid == nil || got == nil || o.sharesBatch() {
		return nil, nil
	}
	flows, atPools := q.market.folded(o.flows), q.market.folded(swapped(o.hops))
	kept := effects.Balances{}
	fee = &Gap{}
	for _, asset := range []common.Address{*paid, *got} {
		size := math.Abs(dex.Float(flows[asset]))
		amount, takers := q.keptOf(o, asset, size*maxRouterFee)
		// Part of what others gained is then the tax, or what the token sold its tax for.
		if o.sellsTax || t.kept[asset] != nil {
			missing := new(big.Int).Sub(atPools.Of(asset), flows[asset])
			amount = smaller(amount, missing.Sub(missing, t.kept.Of(asset)))
		}
		if asset == *got {
			size += dex.Float(amount)
		}
		if share := dex.Float(amount) / size; share > shareSlack {
			fee.Share += share
			kept.Add(asset, amount)
			to = append(to, takers...)
		}
	}
	without := q.market.folded(flows)
	for asset, amount := range kept {
		without.Add(asset, amount)
	}
	fee.USD = q.pricedGap(o, without, flows).USD
	return fee, distinct(to)
}

func (q *inquiry) keptOf(o *outcome, asset common.Address, most float64) (sum *big.Int, takers []common.Address) {
	sum = new(big.Int)
	for _, m := range o.ledger {
		if q.isTrader(m.To) || q.isVenue(o, m.To) || slices.Contains(takers, m.To) {
			continue
		}
		// A pool that passes on some of its input is paying out its own fee.
		isPoolsFee := slices.ContainsFunc(o.hops, func(s dex.Swap) bool {
			return s.Address == m.From && s.ID == (common.Hash{}) && s.Takes(m.Asset)
		})
		net := q.market.folded(o.ledger.Net(m.To))
		gained := net.Of(asset)
		if !isPoolsFee && !net.Has(-1) && gained.Sign() > 0 && dex.Float(gained) <= most {
			sum.Add(sum, gained)
			takers = append(takers, m.To)
		}
	}
	return sum, takers
}

func (q *inquiry) priceImpact() trial {
	c := q.report.Cost
	switch {
	case q.report.Role != roleTrade:
		return untested("it is a searcher's transaction, which moves prices on purpose", q.realized.ref)
	case c == nil || c.PriceImpact == nil:
		return untested("the price before the trade is not known for all of its route", q.realized.ref)
	case !q.significant(Gap{Share: c.PriceImpact.Share}):
		text := fmt.Sprintf("its own size cost it %s, which is below the threshold", c.PriceImpact)
		return ruledOut(text, q.realized.ref)
	}
	pool := q.market.name(q.routeOf(q.realized).worst)
	text := fmt.Sprintf("its own size cost it %s: it was large for pool %s", c.PriceImpact, pool)
	return holds("A2/B8", text, q.realized.ref).weighing(q.significant(*c.PriceImpact))
}
