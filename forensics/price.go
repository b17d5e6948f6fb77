package forensics

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// This file finds what the chain's coin is worth.

// minPricingUSD keeps dust from setting a price.
const minPricingUSD = 100

const weiPerCoin = 1e18

func (m market) coinName() string {
	if m.chain.CoinIsEther() {
		return "ether"
	}
	return cmp.Or(m.chain.Coin, "the chain's coin")
}

// priceWithoutState is the dollars that a wei is worth, and where that comes from, or 0.
func (q *inquiry) priceWithoutState() (usd float64, source string) {
	chain := q.market.chain
	switch {
	case chain.CoinIsEther() && q.EtherUSD != 0:
		return q.EtherUSD / weiPerCoin, "as given"
	case chain.Tokens[chain.Wrapped].Dollar:
		return 1 / weiPerCoin, "as a stablecoin"
	}
	others := slices.Concat(q.txs[:q.index], q.txs[q.index+1:])
	if usd := q.market.priceInSwaps(others); usd != 0 {
		return usd, "from this block's swaps"
	}
	// What the trade itself got never sets the price, but what its pools offered before it can.
	var offers []dex.Swap
	for _, s := range q.txs[q.index].Swaps {
		if out := dex.Float(s.In) * s.Rate(); out >= 1 && out < math.MaxFloat32 {
			s.Out, _ = big.NewFloat(out).Int(nil)
			offers = append(offers, s)
		}
	}
	return q.market.priceInSwaps([]dex.Tx{{Swaps: offers}}), "from its own pool just before it"
}

// priceInSwaps is the median price of a wei among the block's swaps with a dollar token, or 0.
func (m market) priceInSwaps(txs []dex.Tx) float64 {
	var prices []float64
	for _, tx := range txs {
		for _, s := range tx.Swaps {
			if s.TokenIn == nil || s.TokenOut == nil || m.isWrapped(*s.TokenIn) == m.isWrapped(*s.TokenOut) {
				continue
			}
			wei, dollars := s.In, dex.Float(s.Out)*m.usd[*s.TokenOut]
			if m.isWrapped(*s.TokenOut) {
				wei = s.Out
				dollars = dex.Float(s.In) * m.usd[*s.TokenIn]
			}
			if dollars >= minPricingUSD {
				prices = append(prices, dollars/dex.Float(wei))
			}
		}
	}
	if len(prices) == 0 {
		return 0
	}
	slices.Sort(prices)
	return prices[len(prices)/2]
}

// priceViews asks the chain's well-known pool for its price, if one is needed.
func (q *inquiry) priceViews() []replay.View {
	pool := q.market.chain.PricePool
	if usd, _ := q.priceWithoutState(); usd != 0 || pool == (chains.Pool{}) {
		return nil
	}
	view := q.market.chain.PriceView()
	return []replay.View{{To: view.To, Data: view.Data}}
}

// price learns the names of the trade's tokens, and the price of the coin.
func (q *inquiry) price(ctx context.Context) error {
	m, moves := q.market, q.realized.ledger
	if q.alone.known() {
		moves = slices.Concat(moves, q.alone.ledger)
	}
	names, pool := m.nameViews(moves), q.priceViews()
	results, err := q.block.Run(ctx, replay.Experiment{Views: names}, replay.Experiment{Views: pool})
	if err != nil {
		return err
	}
	m.learnNames(names, results[0].Before)

	usd, source := q.priceWithoutState()
	if len(pool) > 0 {
		usd = m.chain.PriceIn(results[1].Before[0])
		source = "from pool " + m.name(pool[0].To)
	}
	for _, address := range q.DollarTokens {
		if token, named := m.tokens[address]; named {
			m.usd[address] = math.Pow10(-token.Decimals)
		}
	}
	if usd != 0 {
		m.usd[effects.Native] = usd
		m.usd[m.chain.Wrapped] = usd
	}
	q.priced = q.recordPrice(usd*weiPerCoin, source)
	return nil
}

func (q *inquiry) recordPrice(coinUSD float64, source string) ref {
	m, result := q.market, fields{"etherUsd": nil}
	switch {
	case m.chain.Coin == "":
		return q.record("price", fields{}, result,
			"the coin of %s is not known, so it has no price: name it under [chains] in the config", m.chain.Name)
	case coinUSD == 0:
		return q.record("price", fields{}, result, "no price for %s was found", m.coinName())
	case m.chain.CoinIsEther():
		result["etherUsd"] = cents(coinUSD)
	default:
		result["coinUsd"] = coinUSD
	}
	result["source"] = source
	return q.record("price", fields{}, result, "%s is worth %s, %s", m.coinName(), show.Dollars(coinUSD), source)
}
