package reconcile

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// A unit writes an asset's amounts. Without a symbol they are base units.
type unit struct {
	Asset    common.Address `json:"asset"`
	Symbol   string         `json:"symbol,omitempty"`
	Decimals int            `json:"decimals"`
}

func (u unit) write(amount *big.Int) string {
	switch {
	case u.Symbol != "" && amount.BitLen() == 256:
		return "unlimited " + u.Symbol
	case u.Symbol != "":
		return show.Units(amount, u.Decimals) + " " + u.Symbol
	case u.Asset == common.Address{}:
		return show.Units(amount, 0) + " wei"
	}
	return show.Units(amount, 0) + " base units of " + show.Short(u.Asset)
}

// unit finds how an asset is written, asking the token itself if mayAsk.
func (j *judgement) unit(asset common.Address, mayAsk bool) unit {
	chain := chains.Known(cmp.Or(j.ev.ChainID, j.e.ChainID))
	if asset == (common.Address{}) {
		return unit{asset, chain.Coin, chains.CoinDecimals}
	}
	if token, known := chain.Tokens[asset]; known || !mayAsk {
		return unit{asset, token.Symbol, token.Decimals}
	}
	if u, asked := j.units[asset]; asked {
		return u
	}
	decimalsResult, _ := j.state.view(Query{To: asset, Data: abi.Decimals.Selector, Optional: true})
	symbolResult, _ := j.state.view(Query{To: asset, Data: abi.Symbol.Selector, Optional: true})
	symbol, decimals, _ := abi.TokenName(asset, decimalsResult, symbolResult)
	if j.units == nil {
		j.units = map[common.Address]unit{}
	}
	j.units[asset] = unit{asset, symbol, decimals}
	return j.units[asset]
}
