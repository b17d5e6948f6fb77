package forensics

import (
	"math/big"
	"slices"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// loss adds up the shortfalls without counting any twice. It is nil where the block's part could not be measured.
func (q *inquiry) loss() *Gap {
	r, measured := q.report, q.report.ReplayVerified && q.alone.known()
	// The block's part is the largest of its measures, since a sandwich costs no less for others having helped.
	var inBlock Gap
	if r.Gap != nil && r.Cause != NotATrade {
		inBlock = larger(inBlock, *r.Gap)
	}
	for _, cause := range []Cause{Sandwich, EarlierTrade} {
		if g, holds := q.shortfalls[cause]; holds {
			inBlock = larger(inBlock, g)
			measured = true
		}
	}
	if !measured && (q.realized.succeeded || !r.ReplayVerified) {
		return nil
	}
	// A quote that is out of reach may be so because of the tax.
	before := larger(q.shortfalls[StaleQuote], q.shortfalls[TokenTax])
	total := Gap{USD: new(0.0)}
	for _, part := range []Gap{inBlock, before} {
		switch total.Share += part.Share; {
		case part.Share == 0:
		case part.USD == nil || total.USD == nil:
			total.USD = nil
		default:
			total.USD = new(cents(*total.USD + max(0, *part.USD)))
		}
	}
	// Where no cause of a loss was shown, it is at least the shortfall from the quote.
	g, quoted := q.belowQuote(q.realized)
	if quoted && q.significant(g) && (r.Cause == Unknown || r.Cause == PriceImpact) {
		total = larger(total, g)
	}
	return &total
}

func larger(a, b Gap) Gap {
	if b.Share > a.Share {
		return b
	}
	return a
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
		r.Flows = append(r.Flows, Flow{
			Asset:    show.Asset(asset),
			Symbol:   token.Symbol,
			Decimals: token.Decimals,
			Expected: ifKnown(expected.flows.Of(asset)),
			Realized: q.realized.flows.Of(asset).String(),
		})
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
		r.Pools = append(r.Pools, Pool{
			Address:     s.Address,
			ID:          s.ID,
			Protocol:    s.Protocol,
			Proven:      s.Proven(),
			ExpectedIn:  ifKnown(want.In),
			ExpectedOut: ifKnown(want.Out),
			RealizedIn:  got.In.String(),
			RealizedOut: got.Out.String(),
			Pair:        q.market.pair(s),
		})
	}
	q.fillPnL(expected)
}

func (q *inquiry) fillPnL(expected *outcome) {
	r := q.report
	gas := q.fee(q.index)
	r.PnL.Sponsored = !q.isTrader(q.txs[q.index].From)
	if operations := q.realized.operations; len(operations) > 0 {
		gas = new(big.Int)
		for _, a := range operations {
			gas.Add(gas, a.Fee)
		}
		r.PnL.Sponsored = operations[0].Paymaster != nobody
	}
	r.PnL.Gas = gas.String()
	if wei := q.market.usd[effects.Native]; wei != 0 {
		r.PnL.GasUSD = new(cents(wei * dex.Float(gas)))
	}
	if r.ReplayVerified {
		r.PnL.Coinbase = decimal(q.realized.ledger.PaidTo(q.block.Coinbase))
	}
	prices := q.spotPrices(q.realized)
	if expected.known() && expected.succeeded {
		prices = q.spotPrices(expected)
	}
	net := func(o *outcome) *float64 {
		flows := q.material(o, o.flows)
		if !r.PnL.Sponsored {
			flows.Add(effects.Native, new(big.Int).Neg(gas))
		}
		if usd := worth(flows, prices); usd != nil && o.known() && !q.holdsMore(o) {
			return new(cents(*usd))
		}
		return nil
	}
	r.PnL.ExpectedUSD = net(expected)
	r.PnL.RealizedUSD = net(q.realized)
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

func decimal(n *big.Int) *string {
	if n == nil {
		return nil
	}
	return new(n.String())
}

// numberOf undoes decimal.
func numberOf(text *string) *big.Int {
	if text == nil {
		return nil
	}
	n, _ := new(big.Int).SetString(*text, 10)
	return n
}
