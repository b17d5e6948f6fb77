package reconcile

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// A unit writes an asset's amounts. Without a symbol they are base units.
type unit struct {
	Symbol   string         `json:"symbol,omitempty"`
	Decimals int            `json:"decimals"`
	Asset    common.Address `json:"asset"`
	// LookAlike is set if the token has taken the symbol of the coin, or of a well-known token. Symbol then says so.
	LookAlike bool `json:"lookAlike,omitzero"`
}

func (u unit) name() string { return cmp.Or(u.Symbol, "units of "+show.Name(u.Asset)) }

func (u unit) write(amount *big.Int) string { return u.writeWith(show.Units, amount) }

func (u unit) writeRounded(amount *big.Int) string { return u.writeWith(show.Rounded, amount) }

func (u unit) writeWith(format func(*big.Int, int) string, amount *big.Int) string {
	switch {
	case u.Symbol != "":
		return format(amount, u.Decimals) + " " + u.Symbol
	case u.Asset == common.Address{}:
		return format(amount, 0) + " wei"
	}
	return format(amount, 0) + " base units of " + show.Name(u.Asset)
}

// maxAsked bounds the tokens that one execution asks for their names, since each costs two calls.
const maxAsked = 12

// unit finds how an asset is written, asking the token itself if mayAsk.
func (j *judgement) unit(asset common.Address, mayAsk bool) unit {
	chain := j.chain()
	if asset == (common.Address{}) {
		return unit{Symbol: chain.Coin, Decimals: chains.CoinDecimals}
	}
	if u, asked := j.units[asset]; asked {
		return u
	}
	if token, known := chain.Tokens[asset]; known || !mayAsk || len(j.units) >= maxAsked {
		return unit{Asset: asset, Symbol: token.Symbol, Decimals: token.Decimals}
	}
	decimalsResult, _ := j.state.view(Query{To: asset, Data: abi.Decimals.Selector, Optional: true})
	u := unit{Asset: asset}
	u.Symbol, u.Decimals, _ = abi.TokenName(asset, decimalsResult, j.symbolResult(asset))
	if real := effects.Imitated(chain, u.Symbol); real != "" && !chain.IsWrapped(asset) {
		u.Symbol = "look-alike " + real + " (" + show.Short(asset) + ")"
		u.LookAlike = true
	}
	j.keepUnit(u)
	return u
}

func (j *judgement) keepUnit(u unit) {
	if j.units == nil {
		j.units = map[common.Address]unit{}
	}
	j.units[u.Asset] = u
}

func (j *judgement) symbolResult(asset common.Address) []byte {
	result, _ := j.state.view(Query{To: asset, Data: abi.Symbol.Selector, Optional: true})
	return result
}

// collection is the name of an NFT's contract: the operator's, or else its own symbol.
func (j *judgement) collection(asset common.Address) string {
	name := j.name(asset)
	if name != show.Short(asset) {
		return name
	}
	if _, asked := j.units[asset]; !asked && len(j.units) < maxAsked {
		j.keepUnit(unit{Asset: asset, Symbol: abi.SymbolIn(j.symbolResult(asset))})
	}
	return cmp.Or(j.units[asset].Symbol, name)
}
