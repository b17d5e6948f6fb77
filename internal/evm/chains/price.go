package chains

import (
	"math"
	"math/big"

	"github.com/ethereum/go-ethereum/crypto"
)

// PriceView asks the chain's PricePool for its state. The chain must have one.
func (c *Chain) PriceView() View {
	function := "getReserves()"
	if c.PricePool.V3 {
		function = "slot0()"
	}
	return View{To: c.PricePool.Address, Data: crypto.Keccak256([]byte(function))[:4]}
}

// PriceIn reads the answer to that view as the dollars that a wei is worth, or 0.
func (c *Chain) PriceIn(answer []byte) float64 {
	if len(answer) < 64 {
		return 0
	}
	pool := c.PricePool
	// The pool's two tokens, in the order of their addresses, are worth the same in these amounts.
	amount0, _ := new(big.Int).SetBytes(answer[:32]).Float64()
	amount1, _ := new(big.Int).SetBytes(answer[32:64]).Float64()
	if pool.V3 {
		sqrtPriceX96 := amount0
		amount0 = math.Exp2(192)
		amount1 = sqrtPriceX96 * sqrtPriceX96
	}
	wei, stable := amount0, amount1
	if pool.Stablecoin.Cmp(c.Wrapped) < 0 {
		wei, stable = amount1, amount0
	}
	if wei == 0 {
		return 0
	}
	return stable / math.Pow10(c.Tokens[pool.Stablecoin].Decimals) / wei
}
