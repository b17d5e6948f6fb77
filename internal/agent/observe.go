package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/export"
	"github.com/reckon/reckon/internal/gather"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/internal/solidity"
	"github.com/reckon/reckon/reconcile"
)

const (
	nativeDecimals = 18
	// A brain is shown the latest payments and, apart from them, the latest cycles that sent nothing.
	pastPayments, pastUnsent = 20, 3
)

// An observation is all that a brain is told, beside its goal.
type observation struct {
	Time       time.Time      `json:"time"`
	Wallet     common.Address `json:"wallet"`
	Chains     []Funds        `json:"chains"`
	Recipients []recipient    `json:"recipients"`
	Limits     []limit        `json:"limits"`
	History    []past         `json:"history"`

	firstChain uint64
}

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

type recipient struct {
	Address common.Address `json:"address"`
	Name    string         `json:"name,omitzero"`
}

type limit struct {
	Asset     string `json:"asset"`
	PerAction string `json:"perAction"`
	PerDay    string `json:"perDay"`
	Left      string `json:"leftToday"`
}

type past struct {
	export.Line
	Verdict reconcile.Verdict `json:"verdict,omitzero"`
	Landed  bool              `json:"landed"`
}

// ReadFunds reads a wallet's balances on each chain, the native one first.
func ReadFunds(ctx context.Context, e *engine.Engine, wallet common.Address, chains []uint64, assets []common.Address) []Funds {
	if !slices.Contains(assets, gate.Native) {
		assets = append([]common.Address{gate.Native}, assets...)
	}
	all := make([]Funds, len(chains))
	for i, id := range chains {
		f := &all[i]
		f.ChainID, f.Name = id, chain.Known(id).Name
		f.Err = e.OnChain(ctx, id, func(s *gather.Session) (err error) {
			f.Block = s.Tip.Head.Number
			f.Holdings, err = holdings(ctx, s, wallet, assets...)
			return err
		})
	}
	return all
}

// holdings has one for each asset. What is no token on this chain has a balance of 0 and no decimals.
func holdings(ctx context.Context, s *gather.Session, wallet common.Address, assets ...common.Address) ([]Holding, error) {
	var coins big.Int
	answers := make([][3]hexutil.Bytes, len(assets))
	calls := []*chain.Call{chain.GetBalance(&coins, wallet, chain.Latest)}
	for i, asset := range assets {
		for k, data := range [][]byte{solidity.BalanceOf.Encode(wallet), solidity.Decimals.Encode(), solidity.Symbol.Encode()} {
			if asset != gate.Native {
				calls = append(calls, chain.Simulate(&answers[i][k], chain.Message{To: asset, Data: data}, chain.Latest))
			}
		}
	}
	s.Client.Do(ctx, calls...)
	for _, call := range calls {
		if call.Err != nil && call.Err.Kind != chain.Reverted {
			return nil, fmt.Errorf("%s: %w", s.Client.Name(), call.Err)
		}
	}
	known, list := chain.Known(s.Tip.ChainID), make([]Holding, len(assets))
	for i, asset := range assets {
		a, h := answers[i], &list[i]
		h.Asset, h.Balance = show.Asset(asset), new(big.Int).SetBytes(a[0][:min(len(a[0]), 32)]).String()
		if token, ok := known.Tokens[asset]; asset == gate.Native {
			h.Symbol, h.Decimals, h.Balance = known.CoinName(), new(nativeDecimals), coins.String()
		} else if ok {
			h.Symbol, h.Decimals = token.Symbol, &token.Decimals
		} else if symbol, decimals, ok := solidity.TokenName(asset, a[1], a[2]); ok {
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

func (a *agent) observe(ctx context.Context, policy *Policy, s *engine.Snapshot) (*observation, error) {
	o := &observation{Time: now().Truncate(time.Second), Wallet: a.wallet, History: history(s.Rows)}
	var failures []error
	for _, f := range ReadFunds(ctx, a.chains, a.wallet, policy.Chains, policy.Assets()) {
		if failures = append(failures, f.Err); f.Err == nil {
			o.Chains = append(o.Chains, f)
		}
	}
	if len(o.Chains) == 0 {
		return nil, cmp.Or(append(failures, errors.New("the policy allows no chain"))...)
	}
	o.firstChain = policy.Chains[0]
	spent, err := a.store.Spending(policy.Budget(now(), a.wallet))
	for _, asset := range policy.Assets() {
		l := policy.Limits[asset]
		o.Limits = append(o.Limits, limit{show.Asset(asset), l.PerAction.String(), l.PerDay.String(), policy.Left(asset, spent).String()})
	}
	for _, address := range policy.Recipients {
		o.Recipients = append(o.Recipients, recipient{address, a.Engine.Policy.Names[address]})
	}
	return o, err
}

func history(rows []engine.Row) (list []past) {
	room := map[bool]int{false: pastPayments, true: pastUnsent}
	for _, r := range slices.Backward(rows) {
		if room[r.Execution.ReadOnly]--; room[r.Execution.ReadOnly] < 0 {
			continue
		}
		p := past{Line: export.LineOf(r.Execution), Landed: r.Result.TookEffect()}
		if p.Agent, p.Intent, p.Nonce, p.AfterBlock, p.Time = (common.Address{}), "", nil, 0, r.Time(); !p.ReadOnly {
			p.Verdict, p.Action = r.Result.Verdict, cmp.Or(p.Action, r.Result.Actual)
		}
		list = append(list, p)
	}
	slices.Reverse(list)
	return list
}

func (o *observation) summary() string {
	var chains []string
	for _, f := range o.Chains {
		var held []string
		for _, h := range f.Holdings {
			held = append(held, h.Words(h.Balance))
		}
		chains = append(chains, fmt.Sprintf("%s on %s #%s", strings.Join(held, ", "), f.Name, show.Number(f.Block)))
	}
	return strings.Join(chains, "; ")
}

func (o *observation) describe(t gate.Transfer, names map[common.Address]string) string {
	asset := Holding{Asset: show.Asset(t.Asset)}
	for _, f := range o.Chains {
		if i := slices.IndexFunc(f.Holdings, func(h Holding) bool { return h.Asset == asset.Asset }); i >= 0 && f.ChainID == t.ChainID {
			asset = f.Holdings[i]
		}
	}
	to := cmp.Or(names[t.To], show.Hex(t.To))
	if t.To == o.Wallet {
		to = "itself"
	}
	return fmt.Sprintf("%s to %s on %s", asset.Words(t.Amount.String()), to, chain.Known(t.ChainID).Name)
}
