package dex

import (
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// These also read the forks that log alike.
var (
	uniswapV2 = venue{
		read:    readV2,
		adds:    topics("Mint(address,uint256,uint256)"),
		removes: topics("Burn(address,uint256,uint256,address)"),
	}
	uniswapV3 = venue{read: readV3, adds: []common.Hash{v3Mint}, removes: []common.Hash{v3Burn}}
	uniswapV4 = venue{read: readV4, adds: v4Modify, removes: v4Modify}
)

var (
	v2Swap      = abi.Topic("Swap(address,uint256,uint256,uint256,uint256,address)")
	v2Sync      = abi.Topic("Sync(uint112,uint112)")
	v3Swap      = abi.Topic("Swap(address,address,int256,int256,uint160,uint128,int24)")
	v3Mint      = abi.Topic("Mint(address,address,int24,int24,uint128,uint256,uint256)")
	v3Burn      = abi.Topic("Burn(address,int24,int24,uint128,uint256,uint256)")
	pancakeSwap = abi.Topic("Swap(address,address,int256,int256,uint160,uint128,int24,uint128,uint128)")
	v4Swap      = abi.Topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)")
	v4Modify    = topics("ModifyLiquidity(bytes32,address,int24,int24,int256,bytes32)")
)

func topics(signatures ...string) (list []common.Hash) {
	for _, signature := range signatures {
		list = append(list, abi.Topic(signature))
	}
	return list
}

// maxFee is the most that is taken for a pool's fee, where that is worked out from a swap's amounts.
const maxFee = 0.0101

func readV2(logs []chains.Log, at int) (Swap, bool) {
	s, ok := readPair("v2", v2Swap, logs, at)
	if !ok {
		return s, false
	}
	afterIn, afterOut, synced := s.reserves(v2Sync, logs[:at])
	beforeIn, beforeOut := afterIn-Float(s.In), afterOut+Float(s.Out)
	if !synced || beforeIn <= 0 {
		return s, true
	}
	s.PriceBefore = s.price(beforeOut / beforeIn)
	s.PriceAfter = s.price(afterOut / afterIn)
	if fee := 1 - Float(s.Out)*beforeIn/afterOut/Float(s.In); fee >= 0 && fee <= maxFee {
		s.Fee = &fee
	}
	return s, true
}

// readPair reads an event with what went in and out of each token. All four amounts can be non-zero.
func readPair(protocol string, topic common.Hash, logs []chains.Log, at int) (Swap, bool) {
	l := logs[at]
	if !l.Is(topic, 3) || len(l.Data) != 4*32 {
		return Swap{}, false
	}
	into0 := new(big.Int).Sub(wordAt(l.Data, 0), wordAt(l.Data, 2))
	into1 := new(big.Int).Sub(wordAt(l.Data, 1), wordAt(l.Data, 3))
	s, ok := netted(protocol, Pool{Address: l.Address}, into0, into1)
	if ok {
		s.findTokens(logs[:at], false)
	}
	return s, ok
}

// reserves reads what a pair holds after the swap, from the last of the logs before it.
func (s Swap) reserves(sync common.Hash, before []chains.Log) (in, out float64, ok bool) {
	if len(before) == 0 {
		return 0, 0, false
	}
	l := before[len(before)-1]
	if l.Address != s.Address || !l.Is(sync, 1) || len(l.Data) != 64 {
		return 0, 0, false
	}
	in = Float(wordAt(l.Data, 0))
	out = Float(wordAt(l.Data, 1))
	if !s.ZeroForOne {
		in, out = out, in
	}
	return in, out, in > 0 && out > 0
}

// price turns output for input into token1 for token0.
func (s Swap) price(rate float64) float64 {
	if s.ZeroForOne {
		return rate
	}
	return 1 / rate
}

func readV3(logs []chains.Log, at int) (Swap, bool) {
	l := logs[at]
	if (!l.Is(v3Swap, 3) && !l.Is(pancakeSwap, 3)) || len(l.Data) < 5*32 {
		return Swap{}, false
	}
	s, ok := netted("v3", Pool{Address: l.Address}, signedAt(l.Data, 0), signedAt(l.Data, 1))
	if ok {
		s.readRange(l.Data)
		s.findTokens(logs[:at], false)
	}
	return s, ok
}

func readV4(logs []chains.Log, at int) (Swap, bool) {
	l := logs[at]
	if !l.Is(v4Swap, 3) || len(l.Data) != 6*32 {
		return Swap{}, false
	}
	// Its signs are from the trader's side.
	into0, into1 := new(big.Int).Neg(signedAt(l.Data, 0)), new(big.Int).Neg(signedAt(l.Data, 1))
	s, ok := netted("v4", Pool{Address: l.Address, ID: l.Topics[1]}, into0, into1)
	if !ok {
		return s, false
	}
	if fee := Float(wordAt(l.Data, 5)) / 1e6; fee < 1 {
		s.Fee = &fee
	}
	s.readRange(l.Data)
	s.findTokens(logs, true) // it settles later, and in sums
	return s, true
}

// PriceOf turns a sqrtPriceX96 into token1 for token0.
func PriceOf(sqrtPriceX96 *big.Int) float64 {
	root := Float(sqrtPriceX96) / (1 << 96)
	return root * root
}

// readRange works back from the price and liquidity that a swap ended with. That holds only if the liquidity was
// the same throughout, and the sign of it is that the amounts then give a round fee.
func (s *Swap) readRange(data []byte) {
	s.PriceAfter = PriceOf(wordAt(data, 2))
	liquidity := Float(wordAt(data, 3))
	if s.PriceAfter == 0 || liquidity == 0 {
		return
	}
	// These are square roots of output for input.
	after := math.Sqrt(s.price(s.PriceAfter))
	before := after + Float(s.Out)/liquidity
	fee := 1 - Float(s.Out)/(before*after)/Float(s.In)
	const step, tolerance = 0.00005, 0.000002
	round := math.Round(fee/step) * step
	if s.Fee != nil {
		round = *s.Fee
	} else if round <= 0 || round > maxFee {
		return
	}
	if math.Abs(fee-round) < tolerance {
		s.Fee = &round
		s.PriceBefore = s.price(before * before)
	}
}

var (
	v2Factory = common.HexToAddress("0x5c69bee701ef814a2b6a3edd4b1652cb9cc5aa6f")
	v2Code    = common.FromHex("0x96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f")
	v3Factory = common.HexToAddress("0x1f98431c8ad98523631ae4a59f267346ea31f984")
	v3Code    = common.FromHex("0xe34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54")
	v3Salt    = abi.NewTypes("(address,address,uint256)")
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
			salt := crypto.Keccak256Hash(v3Salt.Encode(token0, token1, fee))
			return crypto.CreateAddress2(v3Factory, salt, v3Code) == s.Address
		})
}
