package agent

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
)

const nativeDecimals = 18

// Funds are what a wallet has on one chain.
type Funds struct {
	ChainID  uint64    `json:"chainId"`
	Name     string    `json:"name"`
	Block    uint64    `json:"block,omitzero"`
	Holdings []Holding `json:"holdings"`
	// Err is set if the chain could not be read.
	Err error `json:"-"`
}

// A Holding is a balance. Its symbol is the token's own word.
type Holding struct {
	Asset    string `json:"asset"`
	Symbol   string `json:"symbol,omitzero"`
	Decimals *int   `json:"decimals,omitzero"`
	Balance  string `json:"balance"`
}

// ReadFunds reads a wallet's balances on each chain, the native one first.
func ReadFunds(
	ctx context.Context, pool *endpoints.Pool, wallet common.Address, chainIDs []uint64, assets []common.Address,
) []Funds {
	if !slices.Contains(assets, gate.Native) {
		assets = append([]common.Address{gate.Native}, assets...)
	}
	all := make([]Funds, len(chainIDs))
	for i, id := range chainIDs {
		f := &all[i]
		f.ChainID = id
		f.Name = chains.Known(id).Name
		f.Err = pool.OnChain(ctx, id, func(s endpoints.Conn) (err error) {
			f.Block = s.Tip.Head.Number
			f.Holdings, err = holdings(ctx, s, wallet, assets)
			return err
		})
	}
	return all
}

// holdings has one for each asset. An address that is no token on this chain has a balance of 0 and no decimals.
func holdings(
	ctx context.Context, s endpoints.Conn, wallet common.Address, assets []common.Address,
) ([]Holding, error) {
	var coins big.Int
	answers := make([]struct{ balance, decimals, symbol hexutil.Bytes }, len(assets))
	calls := []*rpc.Call{rpc.GetBalance(&coins, wallet, rpc.Latest)}
	for i, asset := range assets {
		ask := func(into *hexutil.Bytes, data []byte) {
			calls = append(calls, rpc.Simulate(into, rpc.Message{To: asset, Data: data}, rpc.Latest))
		}
		if asset != gate.Native {
			ask(&answers[i].balance, abi.BalanceOf.Encode(wallet))
			ask(&answers[i].decimals, abi.Decimals.Encode())
			ask(&answers[i].symbol, abi.Symbol.Encode())
		}
	}
	s.Client.Do(ctx, calls...)
	for _, call := range calls {
		if call.Err != nil && call.Err.Kind != rpc.Reverted {
			return nil, fmt.Errorf("%s: %w", s.Client.Name(), call.Err)
		}
	}
	known := chains.Known(s.Tip.ChainID)
	list := make([]Holding, len(assets))
	for i, asset := range assets {
		a, h := answers[i], &list[i]
		h.Asset = show.Asset(asset)
		h.Balance = new(big.Int).SetBytes(a.balance[:min(len(a.balance), 32)]).String()
		if asset == gate.Native {
			h.Symbol = known.CoinName()
			h.Decimals = new(nativeDecimals)
			h.Balance = coins.String()
		} else if token, ok := known.Tokens[asset]; ok {
			h.Symbol, h.Decimals = token.Symbol, &token.Decimals
		} else if symbol, decimals, ok := abi.TokenName(asset, a.decimals, a.symbol); ok {
			h.Symbol, h.Decimals = symbol, &decimals
		}
	}
	return list, nil
}

// Words writes an amount of the asset, in whole units where it has them.
func (h Holding) Words(baseUnits string) string {
	n, _ := new(big.Int).SetString(baseUnits, 10)
	switch {
	case h.Decimals == nil:
		return baseUnits + " of " + h.Asset
	case h.Asset == show.Asset(gate.Native) && n.Sign() > 0 && n.Cmp(big.NewInt(1e9)) < 0:
		return show.Units(n, 0) + " wei"
	}
	return show.Units(n, *h.Decimals) + " " + h.Symbol
}
