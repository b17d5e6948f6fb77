// Package dex reads Uniswap's events, and those of its forks, and finds the
// patterns that they make across a block. Any contract can emit them.
package dex

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

var (
	v2Swap      = abi.Topic("Swap(address,uint256,uint256,uint256,uint256,address)")
	v2Sync      = abi.Topic("Sync(uint112,uint112)")
	v3Swap      = abi.Topic("Swap(address,address,int256,int256,uint160,uint128,int24)")
	pancakeSwap = abi.Topic("Swap(address,address,int256,int256,uint160,uint128,int24,uint128,uint128)")
	v4Swap      = abi.Topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)")
)

// A Pool is a contract, or for v4 one pool within it.
type Pool struct {
	Address common.Address
	ID      common.Hash
}

// A Swap is one event, netted for each token.
type Swap struct {
	Pool
	Protocol   string
	ZeroForOne bool
	In, Out    *big.Int
	// The tokens are read from the transfers beside the event, and are nil where those do not show them.
	TokenIn, TokenOut *common.Address
	// PriceBefore and PriceAfter are token1 for token0, or 0 where the event does not tell.
	PriceBefore, PriceAfter float64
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
	for i, l := range logs {
		s := Swap{Pool: Pool{Address: l.Address}}
		var into0, into1 *big.Int
		switch {
		case l.Is(v2Swap, 3) && len(l.Data) == 4*32:
			// All four amounts can be non-zero.
			s.Protocol = "v2"
			into0, into1 = new(big.Int).Sub(wordAt(l.Data, 0), wordAt(l.Data, 2)), new(big.Int).Sub(wordAt(l.Data, 1), wordAt(l.Data, 3))
			if sync := logs[max(i-1, 0)]; sync.Address == l.Address && sync.Is(v2Sync, 1) && len(sync.Data) == 64 {
				r0, r1 := Float(wordAt(sync.Data, 0)), Float(wordAt(sync.Data, 1))
				if r0 > 0 && r0 > Float(into0) && r1 >= Float(into1) {
					s.PriceBefore, s.PriceAfter = (r1-Float(into1))/(r0-Float(into0)), r1/r0
				}
			}
		case (l.Is(v3Swap, 3) || l.Is(pancakeSwap, 3)) && len(l.Data) >= 5*32:
			s.Protocol, into0, into1 = "v3", signedAt(l.Data, 0), signedAt(l.Data, 1)
		case l.Is(v4Swap, 3) && len(l.Data) == 6*32:
			// Its signs are from the trader's side.
			s.Protocol, s.ID = "v4", l.Topics[1]
			into0, into1 = new(big.Int).Neg(signedAt(l.Data, 0)), new(big.Int).Neg(signedAt(l.Data, 1))
		default:
			continue
		}
		if into0.Sign()*into1.Sign() >= 0 {
			continue // a flash loan, or a hook that left the event empty
		}
		if s.Protocol != "v2" {
			root := Float(wordAt(l.Data, 2)) / (1 << 96)
			s.PriceAfter = root * root
		}
		if s.ZeroForOne = into0.Sign() > 0; !s.ZeroForOne {
			into0, into1 = into1, into0
		}
		s.In, s.Out = into0, into1.Neg(into1)
		s.findTokens(logs, i)
		swaps = append(swaps, s)
	}
	return swaps
}

func (s *Swap) findTokens(logs []chains.Log, event int) {
	// find looks back from the event for a transfer with the pool as one party. v4 settles later, and in sums.
	find := func(party int, amount *big.Int, besides *common.Address) *common.Address {
		among := logs[:event]
		if s.Protocol == "v4" {
			among = logs
		}
		var nearest *common.Address
		for _, l := range slices.Backward(among) {
			if !l.Is(abi.TransferTopic, 3) || l.Party(party) != s.Address || l.Address == s.Address || (besides != nil && l.Address == *besides) {
				continue
			}
			if new(big.Int).SetBytes(l.Data).Cmp(amount) == 0 {
				return &l.Address
			}
			if nearest == nil && s.Protocol != "v4" {
				nearest = &l.Address
			}
		}
		return nearest
	}
	s.TokenOut = find(1, s.Out, nil)
	s.TokenIn = find(2, s.In, s.TokenOut)
}

var (
	v2Factory, v2Code = common.HexToAddress("0x5c69bee701ef814a2b6a3edd4b1652cb9cc5aa6f"), common.FromHex("0x96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f")
	v3Factory, v3Code = common.HexToAddress("0x1f98431c8ad98523631ae4a59f267346ea31f984"), common.FromHex("0xe34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54")
	v3Salt            = abi.NewTypes("(address,address,uint256)")
)

// Proven reports whether the pool's address shows that Uniswap's factory made it. Many honest forks are not.
func (s Swap) Proven() bool {
	if s.TokenIn == nil || s.TokenOut == nil {
		return false
	}
	token0, token1 := *s.TokenIn, *s.TokenOut
	if !s.ZeroForOne {
		token0, token1 = token1, token0
	}
	return crypto.CreateAddress2(v2Factory, crypto.Keccak256Hash(token0[:], token1[:]), v2Code) == s.Address ||
		slices.ContainsFunc([]int{100, 500, 3000, 10000}, func(fee int) bool {
			return crypto.CreateAddress2(v3Factory, crypto.Keccak256Hash(v3Salt.Encode(token0, token1, fee)), v3Code) == s.Address
		})
}

// Total joins the swaps that went one way through one pool.
func Total(swaps []Swap) (totals []Swap) {
	for _, s := range swaps {
		if i := slices.IndexFunc(totals, s.SameWay); i >= 0 {
			totals[i].In, totals[i].Out = new(big.Int).Add(totals[i].In, s.In), new(big.Int).Add(totals[i].Out, s.Out)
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
// preferred picks the asset where several are left over.
func Cycle(swaps []Swap, preferred func(common.Address) bool) (asset common.Address, profit *big.Int, closed bool) {
	in, out := map[common.Address]*big.Int{}, map[common.Address]*big.Int{}
	add := func(to map[common.Address]*big.Int, token common.Address, amount *big.Int) {
		if to[token] == nil {
			to[token] = new(big.Int)
		}
		to[token].Add(to[token], amount)
	}
	for _, s := range swaps {
		// Buying and selling in one pool is a round trip, or a token selling its own tax.
		if s.TokenIn == nil || s.TokenOut == nil || slices.ContainsFunc(swaps, s.Opposes) {
			return asset, nil, false
		}
		add(in, *s.TokenIn, s.In)
		add(out, *s.TokenOut, s.Out)
	}
	for _, s := range swaps {
		token := *s.TokenIn
		if out[token] == nil || in[*s.TokenOut] == nil {
			return asset, nil, false
		}
		left := new(big.Int).Sub(out[token], in[token])
		if profit == nil || (left.Sign() != 0 && (profit.Sign() == 0 || (preferred(token) && !preferred(asset)))) {
			asset, profit = token, left
		}
	}
	return asset, profit, profit != nil
}
