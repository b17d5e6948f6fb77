// Package dex reads the events of exchanges, and finds the patterns that they make across a block.
// Any contract can emit them.
//
// Each venue is one file, and one line in venues.
package dex

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

// A venue is one make of pool.
type venue struct {
	// read decodes logs[at]. It reports false for any log but the venue's swap.
	read func(logs []chains.Log, at int) (Swap, bool)
	// adds and removes are the events of a change of liquidity.
	adds, removes []common.Hash
}

var venues = []venue{uniswapV2, uniswapV3, uniswapV4, aerodrome, curve, balancer}

// A Pool is a contract, or one pool within it.
type Pool struct {
	Address common.Address
	ID      common.Hash
	// Pair tells the markets of a pool with more than two tokens apart.
	Pair [2]common.Hash
}

// A Swap is one event, netted for each token.
type Swap struct {
	Pool
	Protocol   string
	ZeroForOne bool
	In, Out    *big.Int
	// The tokens are nil where neither the event nor the transfers beside it show them.
	TokenIn, TokenOut *common.Address
	// Payer sent the input, where a transfer shows that.
	Payer common.Address
	// PriceBefore and PriceAfter are token1 for token0, or 0 where the event does not tell.
	PriceBefore, PriceAfter float64
	// Fee is the pool's share of the input, or nil where the event does not tell.
	Fee *float64
}

func wordAt(data []byte, i int) *big.Int { return new(big.Int).SetBytes(data[32*i : 32*i+32]) }

func signedAt(data []byte, i int) *big.Int {
	n := wordAt(data, i)
	if n.Bit(255) == 1 {
		n.Sub(n, math.BigPow(2, 256))
	}
	return n
}

// Float is n, approximately.
func Float(n *big.Int) float64 {
	f, _ := n.Float64()
	return f
}

// Swaps decodes one transaction's logs.
func Swaps(logs []chains.Log) (swaps []Swap) {
	for i := range logs {
		for _, v := range venues {
			if s, ok := v.read(logs, i); ok {
				swaps = append(swaps, s)
			}
		}
	}
	return swaps
}

// Liquidity reports whether the logs show liquidity going into a pool, and coming out of one.
func Liquidity(logs []chains.Log) (added, removed bool) {
	for _, l := range logs {
		for _, v := range venues {
			added = added || (len(l.Topics) > 0 && slices.Contains(v.adds, l.Topics[0]))
			removed = removed || (len(l.Topics) > 0 && slices.Contains(v.removes, l.Topics[0]))
		}
	}
	return added, removed
}

// netted makes a swap of what went into the pool of each token.
// It reports false for a flash loan, or a hook that left the event empty.
func netted(protocol string, pool Pool, into0, into1 *big.Int) (Swap, bool) {
	s := Swap{Pool: pool, Protocol: protocol, ZeroForOne: into0.Sign() > 0}
	s.In = into0
	s.Out = new(big.Int).Neg(into1)
	if !s.ZeroForOne {
		s.In = into1
		s.Out = new(big.Int).Neg(into0)
	}
	return s, s.In.Sign() > 0 && s.Out.Sign() > 0
}

// between makes a swap in a pool of many tokens, whose event has a key for each of the two.
func between(protocol string, pool Pool, keyIn, keyOut common.Hash, in, out *big.Int) (Swap, bool) {
	s := Swap{Pool: pool, Protocol: protocol, ZeroForOne: keyIn.Cmp(keyOut) < 0, In: in, Out: out}
	s.Pair = [2]common.Hash{keyIn, keyOut}
	if !s.ZeroForOne {
		s.Pair = [2]common.Hash{keyOut, keyIn}
	}
	return s, in.Sign() > 0 && out.Sign() > 0 && keyIn != keyOut
}

// findTokens reads the tokens from the last transfers of the swap's amounts, to and from the pool.
// Unless exact is set, the last of any amount will do, since a taxed token logs less than was sent.
func (s *Swap) findTokens(logs []chains.Log, exact bool) {
	find := func(amount *big.Int, fits func(effects.Effect) bool) (found *effects.Effect) {
		for _, l := range slices.Backward(logs) {
			for _, e := range effects.LedgerOf(effects.InLog(l)) {
				switch {
				case e.Asset == s.Address || !fits(e):
				case e.Amount.Cmp(amount) == 0:
					return &e
				case found == nil && !exact:
					found = &e
				}
			}
		}
		return found
	}
	out := find(s.Out, func(e effects.Effect) bool { return e.From == s.Address })
	if out != nil {
		s.TokenOut = &out.Asset
	}
	in := find(s.In, func(e effects.Effect) bool { return e.To == s.Address && (out == nil || e.Asset != out.Asset) })
	if in != nil {
		s.TokenIn = &in.Asset
		s.Payer = in.From
	}
}

// Rate is what a base unit of input bought just before the swap, with no fee, or 0 if that is not known.
func (s Swap) Rate() float64 {
	if s.ZeroForOne || s.PriceBefore == 0 {
		return s.PriceBefore
	}
	return 1 / s.PriceBefore
}

// Takes reports whether the input is known to be this token.
func (s Swap) Takes(token common.Address) bool { return s.TokenIn != nil && *s.TokenIn == token }

// Pays reports whether the output is known to be this token.
func (s Swap) Pays(token common.Address) bool { return s.TokenOut != nil && *s.TokenOut == token }

// IsTokensOwn reports whether a token made the swap, to sell the tax that it has collected.
func (s Swap) IsTokensOwn() bool {
	return s.TokenIn != nil && *s.TokenIn != effects.Native && s.Payer == *s.TokenIn
}

// Total joins the swaps that went one way through one pool.
func Total(swaps []Swap) (totals []Swap) {
	for _, s := range swaps {
		if i := slices.IndexFunc(totals, s.SameWay); i >= 0 {
			totals[i].In = new(big.Int).Add(totals[i].In, s.In)
			totals[i].Out = new(big.Int).Add(totals[i].Out, s.Out)
		} else {
			totals = append(totals, s)
		}
	}
	return totals
}

// SameWay reports whether another swap went the same way through the same pool.
func (s Swap) SameWay(o Swap) bool { return s.Pool == o.Pool && s.ZeroForOne == o.ZeroForOne }

// Opposes reports whether another swap went the other way through the same pool.
func (s Swap) Opposes(o Swap) bool { return s.Pool == o.Pool && s.ZeroForOne != o.ZeroForOne }

// Cycle is the asset and gross profit of swaps that end in the token they start with.
// The chain's coin counts as its wrapped one, and a well-known token is preferred where several are left over.
func Cycle(swaps []Swap, chain *chains.Chain) (asset common.Address, profit *big.Int, closed bool) {
	wrap := func(token *common.Address) common.Address {
		if *token == effects.Native {
			return chain.Wrapped
		}
		return *token
	}
	isKnown := func(token common.Address) bool { return chain.Tokens[token].Symbol != "" }
	in, out := effects.Balances{}, effects.Balances{}
	for _, s := range swaps {
		// Buying and selling in one pool is a round trip, or a token selling its own tax.
		if s.TokenIn == nil || s.TokenOut == nil || slices.ContainsFunc(swaps, s.Opposes) {
			return asset, nil, false
		}
		in.Add(wrap(s.TokenIn), s.In)
		out.Add(wrap(s.TokenOut), s.Out)
	}
	// Bots leave a base unit or two behind at each hop, which must not pass for the profit.
	const dust = 1e-9
	rank := func(token common.Address, left *big.Int) int {
		switch share := Float(new(big.Int).Abs(left)) / Float(in[token]); {
		case share < dust || left.CmpAbs(common.Big2) <= 0:
			return 0
		case isKnown(token):
			return 2
		}
		return 1
	}
	for _, s := range swaps {
		token := wrap(s.TokenIn)
		if out[token] == nil || in[wrap(s.TokenOut)] == nil || token == wrap(s.TokenOut) {
			return common.Address{}, nil, false
		}
		left := new(big.Int).Sub(out[token], in[token])
		if profit == nil || rank(token, left) > rank(asset, profit) {
			asset, profit = token, left
		}
	}
	return asset, profit, profit != nil
}
