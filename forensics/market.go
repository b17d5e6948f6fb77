package forensics

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const maxNamed = 8

// A market knows how assets are written, and what the well-known ones are worth.
type market struct {
	chain  *chains.Chain
	tokens map[common.Address]chains.Token
	// usd is the worth of one base unit.
	usd map[common.Address]float64
	// fenced marks off the text that a contract or an endpoint wrote.
	fenced bool
}

// outside is how such text must enter a report.
func (m market) outside(text string) string {
	if m.fenced {
		return safetext.Fence(text)
	}
	return text
}

// name is the operator's name for an address, or that of a well-known contract, or else its ends.
func (m market) name(a common.Address) string {
	return cmp.Or(show.NameOf(a), m.chain.NameOf(a), show.Short(a))
}

// revertReason is outside text, unless it only gives an error's selector.
func (m market) revertReason(data []byte) string {
	reason := abi.Known().Revert(data, m.name)
	if reason == "" || strings.HasPrefix(reason, abi.UnknownError) {
		return reason
	}
	return m.outside(reason)
}

func newMarket(chainID uint64) market {
	m := market{
		chain:  chains.Known(chainID),
		tokens: map[common.Address]chains.Token{},
		usd:    map[common.Address]float64{},
	}
	maps.Copy(m.tokens, m.chain.Tokens)
	m.tokens[effects.Native] = chains.Token{Symbol: m.chain.Coin, Decimals: chains.CoinDecimals}
	for address, token := range m.chain.Tokens {
		if token.Dollar {
			m.usd[address] = math.Pow10(-token.Decimals)
		}
	}
	return m
}

func (m market) isWrapped(token common.Address) bool { return m.chain.IsWrapped(token) }

func (m market) isKnown(token common.Address) bool { return m.chain.Tokens[token].Symbol != "" }

// ledger reads a transaction's transfers: tokens from its logs, and ether from its calls.
func (m market) ledger(logs []chains.Log, calls []replay.Call) effects.Ledger {
	var payments []effects.Effect
	for _, c := range calls {
		if c.Value != nil && c.Value.Sign() > 0 && !c.Undone {
			payments = append(payments, effects.Payment(c.From, c.To, c.Value))
		}
	}
	return effects.LedgerOf(effects.Read(logs, payments, m.isWrapped))
}

// nameViews asks for the names of a ledger's tokens.
func (m market) nameViews(l effects.Ledger) (views []replay.View) {
	for _, move := range l {
		_, named := m.tokens[move.Asset]
		asksForIt := func(v replay.View) bool { return v.To == move.Asset }
		if !named && len(views) < 2*maxNamed && !slices.ContainsFunc(views, asksForIt) {
			decimals := replay.View{To: move.Asset, Data: abi.Decimals.Selector}
			symbol := replay.View{To: move.Asset, Data: abi.Symbol.Selector}
			views = append(views, decimals, symbol)
		}
	}
	return views
}

// learnNames takes the answers to those views, among others.
func (m market) learnNames(views []replay.View, answers [][]byte) {
	for i, view := range views {
		if bytes.Equal(view.Data, abi.Decimals.Selector) {
			if symbol, decimals, ok := abi.TokenName(view.To, answers[i], answers[i+1]); ok {
				// A token with no symbol goes by its address, which is no text of its own.
				if symbol != "of "+show.Short(view.To) {
					symbol = m.outside(symbol)
				}
				m.tokens[view.To] = chains.Token{Symbol: symbol, Decimals: decimals}
			}
		}
	}
}

func cents(usd float64) float64 { return math.Round(usd*100) / 100 }

// folded counts the wrapped coin as the coin.
func (m market) folded(b effects.Balances) effects.Balances {
	out := effects.Balances{}
	for asset, amount := range b {
		out.Add(m.fold(asset), amount)
	}
	return out
}

func (m market) fold(asset common.Address) common.Address {
	if m.isWrapped(asset) {
		return effects.Native
	}
	return asset
}

// symbol is a token's, or else the name of the address.
func (m market) symbol(a common.Address) string {
	if symbol := m.tokens[a].Symbol; symbol != "" && symbol != "of "+show.Short(a) {
		return symbol
	}
	return m.name(a)
}

func (m market) pair(s dex.Swap) string {
	if s.TokenIn == nil || s.TokenOut == nil {
		return ""
	}
	return m.symbol(*s.TokenIn) + "/" + m.symbol(*s.TokenOut)
}

// pricesFor adds to the known prices that of a trade's one unpriced asset, at the rate that the trade got.
func (m market) pricesFor(trade effects.Balances) map[common.Address]float64 {
	prices, worth := maps.Clone(m.usd), 0.0
	var unpriced []common.Address
	for asset, amount := range trade {
		worth += dex.Float(amount) * prices[asset]
		if prices[asset] == 0 {
			unpriced = append(unpriced, asset)
		}
	}
	if len(unpriced) == 1 && -worth/dex.Float(trade[unpriced[0]]) > 0 {
		prices[unpriced[0]] = -worth / dex.Float(trade[unpriced[0]])
	}
	return prices
}

// worth is nil unless every asset has a price.
func worth(b effects.Balances, prices map[common.Address]float64) *float64 {
	sum := 0.0
	for _, asset := range sortedAssets(b) {
		if prices[asset] == 0 {
			return nil
		}
		sum += dex.Float(b[asset]) * prices[asset]
	}
	return &sum
}

// inCoin is nil where an asset cannot be converted.
func (m market) inCoin(b effects.Balances) *big.Int {
	b = m.folded(b)
	wei := new(big.Int).Set(b.Of(effects.Native))
	delete(b, effects.Native)
	if len(b) == 0 {
		return wei
	}
	usd := worth(b, m.usd)
	if usd == nil || m.usd[effects.Native] == 0 {
		return nil
	}
	rest, _ := big.NewFloat(*usd / m.usd[effects.Native]).Int(nil)
	return wei.Add(wei, rest)
}

// gap is how much worse got is than want. Extra input counts as lost output does.
func (m market) gap(want, got effects.Balances) Gap {
	want = m.folded(want)
	got = m.folded(got)
	dropDust(want, got)
	lost := effects.Balances{}
	gained := effects.Balances{}
	spent := effects.Balances{}
	var g Gap
	for _, asset := range sortedAssets(want, got) {
		lost.Add(asset, new(big.Int).Sub(want.Of(asset), got.Of(asset)))
		whole := want.Of(asset)
		if whole.Sign() == 0 {
			whole = got.Of(asset)
		} else if whole.Sign() > 0 {
			gained.Add(asset, whole)
		} else {
			spent.Add(asset, whole)
		}
		// Dust that only one run has must not outweigh the trade itself.
		share := dex.Float(lost.Of(asset)) / math.Abs(dex.Float(whole))
		if want.Of(asset).Sign() != 0 || !want.Has(1) || !want.Has(-1) {
			g.Share += share
		}
	}
	prices := m.pricesFor(want)
	g.USD = worth(lost, prices)
	if g.USD != nil {
		for _, side := range []effects.Balances{spent, gained} {
			if size := worth(side, prices); size != nil && *size != 0 && *g.USD != 0 {
				g.Share = *g.USD / math.Abs(*size)
			}
		}
		g.USD = new(cents(*g.USD))
	}
	return g
}

var dustLimit = big.NewInt(1000)

// dropDust removes assets of which only a few base units move, such as a gas token, if anything else does.
func dropDust(a, b effects.Balances) {
	assets := sortedAssets(a, b)
	dust := slices.DeleteFunc(slices.Clone(assets), func(asset common.Address) bool {
		return a.Of(asset).CmpAbs(dustLimit) > 0 || b.Of(asset).CmpAbs(dustLimit) > 0
	})
	for i := 0; i < len(dust) && len(dust) < len(assets); i++ {
		delete(a, dust[i])
		delete(b, dust[i])
	}
}

// shareSlack lets a fee of exactly the threshold, rounded down by a token, still reach it.
const shareSlack = 1e-6

func (q *inquiry) significant(g Gap) bool {
	if g.USD == nil {
		return g.Share > 0 && g.Share >= q.MinGap-shareSlack
	}
	return g.Share > 0 && ((g.Share >= q.MinGap-shareSlack && *g.USD > q.MinUSD) || *g.USD > max(alwaysUSD, q.MinUSD))
}

func (m market) write(asset common.Address, amount *big.Int) string {
	if token := m.tokens[asset]; token.Symbol != "" {
		return show.Rounded(amount, token.Decimals) + " " + token.Symbol
	}
	if asset == effects.Native {
		return show.Rounded(amount, 0) + " wei"
	}
	return fmt.Sprintf("%s base units of %s", show.Rounded(amount, 0), m.name(asset))
}

// describe words flows as a predicate: "pays 1 ETH and gets 5 DAI".
func (m market) describe(flows effects.Balances) string {
	var parts []string
	for _, side := range []struct {
		sign int
		verb string
	}{{-1, "pays "}, {1, "gets "}} {
		var amounts []string
		for _, asset := range sortedAssets(flows) {
			if flows[asset].Sign() == side.sign && len(amounts) < maxNamed {
				amounts = append(amounts, m.write(asset, new(big.Int).Abs(flows[asset])))
			}
		}
		if len(amounts) > 0 {
			parts = append(parts, side.verb+strings.Join(amounts, ", "))
		}
	}
	if len(parts) == 0 {
		return "gains and loses nothing"
	}
	return strings.Join(parts, " and ")
}
