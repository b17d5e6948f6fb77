package dex

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

// A Tx is what a transaction's logs show.
type Tx struct {
	From, To common.Address
	Logs     []chains.Log
	// Swaps are totalled by pool and direction.
	Swaps  []Swap
	Ledger effects.Ledger
}

// A Sandwich is two linked legs around a trade, in one pool.
type Sandwich struct {
	Front, Back int
	Buy, Sell   Swap
	// Link says what ties the legs together.
	Link string
}

// Profit is in the token that the front leg spent, on the part that the legs have in common.
func (s Sandwich) Profit() *big.Int {
	matched := s.Buy.Out
	if s.Sell.In.Cmp(matched) < 0 {
		matched = s.Sell.In
	}
	part := func(amount, whole *big.Int) *big.Int {
		return new(big.Int).Div(new(big.Int).Mul(amount, matched), whole)
	}
	return new(big.Int).Sub(part(s.Sell.Out, s.Sell.In), part(s.Buy.In, s.Buy.Out))
}

// matched tells a sandwich from someone trading both ways: the back leg sells
// about what the front bought or, if it gains by it, from half to five times that.
func (s Sandwich) matched() bool {
	ratio := Float(s.Sell.In) / Float(s.Buy.Out)
	return (ratio > 0.85 && ratio < 1.15) || (ratio >= 0.5 && ratio <= 5 && s.Profit().Sign() > 0)
}

// Sandwiches finds the legs around a transaction.
func Sandwiches(block []Tx, victim int) (found []Sandwich) {
	for _, swap := range block[victim].Swaps {
		for front := range victim {
			buy := slices.IndexFunc(block[front].Swaps, swap.SameWay)
			if buy < 0 || link(block[front], block[victim], nil) != "" {
				continue
			}
			for back := front + 1; back < len(block); back++ {
				sell := slices.IndexFunc(block[back].Swaps, swap.Opposes)
				if sell < 0 {
					continue
				}
				s := Sandwich{Front: front, Back: back, Buy: block[front].Swaps[buy], Sell: block[back].Swaps[sell]}
				if s.Link = link(block[front], block[back], &s); s.Link == "" || !s.matched() {
					continue
				}
				if back > victim {
					found = append(found, s)
				}
				break // the position is closed
			}
		}
	}
	return found
}

// link says what ties two transactions to one actor. A shared router does not:
// it holds nothing between them.
func link(a, b Tx, s *Sandwich) string {
	if a.From == b.From {
		return "they have the same sender"
	}
	if s == nil || s.Buy.TokenOut == nil {
		return ""
	}
	token := *s.Buy.TokenOut
	holder, held := a.Ledger.Gainer(token, func(who common.Address) bool { return who == token || a.swapsIn(who) || b.swapsIn(who) })
	spent := -Float(b.Ledger.Net(holder).Of(token))
	if Float(held) >= Float(s.Buy.Out)/2 && spent >= Float(held)/2 {
		return "one account holds what the first buys until the second sells it"
	}
	// A leg may route what it buys on through another pool, and keep that pool's token.
	for _, onward := range a.Swaps {
		if t := onward.TokenOut; t != nil && a.To == b.To && !a.swapsIn(a.To) {
			if held := Float(a.Ledger.Net(a.To).Of(*t)); held >= Float(onward.Out)/2 && -Float(b.Ledger.Net(a.To).Of(*t)) >= held/2 {
				return "both call one contract, which holds the position between them"
			}
		}
	}
	return ""
}

func (t Tx) swapsIn(pool common.Address) bool {
	return slices.ContainsFunc(t.Swaps, func(s Swap) bool { return s.Address == pool })
}

var (
	v3Mint      = abi.Topic("Mint(address,address,int24,int24,uint128,uint256,uint256)")
	v3Burn      = abi.Topic("Burn(address,int24,int24,uint128,uint256,uint256)")
	liquidation = abi.Topic("LiquidationCall(address,address,address,uint256,uint256,address,bool)")
)

// JIT finds liquidity that was added just for a trade: the transactions that minted and burnt it.
func JIT(block []Tx, trade int) (pairs [][2]int) {
	for before := range trade {
		for _, mint := range block[before].Logs {
			if !mint.Is(v3Mint, 4) || !block[trade].swapsIn(mint.Address) {
				continue
			}
			for after := trade + 1; after < len(block); after++ {
				a, b := block[before], block[after]
				// The position manager owns everyone's positions, but pays with nobody's tokens.
				linked := a.From == b.From || (a.To == b.To && a.Ledger.Net(a.To).Has(-1))
				burns := slices.ContainsFunc(b.Logs, func(l chains.Log) bool {
					return l.Address == mint.Address && l.Is(v3Burn, 4) && slices.Equal(l.Topics[1:], mint.Topics[1:]) && len(l.Data) >= 32 && wordAt(l.Data, 0).Sign() > 0
				})
				if pair := [2]int{before, after}; linked && burns && !slices.Contains(pairs, pair) {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	return pairs
}

// Liquidated lists the borrowers that Aave's events name.
func Liquidated(logs []chains.Log) (borrowers []common.Address) {
	for _, l := range logs {
		if l.Is(liquidation, 4) {
			borrowers = append(borrowers, l.Party(3))
		}
	}
	return borrowers
}
