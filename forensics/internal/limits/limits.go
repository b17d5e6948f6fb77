// Package limits reads a swap's slippage limit from its calldata.
package limits

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

// A Limit is the least that a swap may return, or with OnInput the most that it may take.
type Limit struct {
	OnInput bool
	Amount  *big.Int
	// words are the numbers in the calldata that enforce it.
	words []*big.Int
}

// Most routers are read through the dictionary of signatures, by what they call the parameter.
var (
	leastNames = []string{
		"amountOutMin", "amountOutMinimum", "minAmountOut", "minReturn", "minReturnAmount", "minBuyAmount",
		"minOutputTokenAmount", "outputMin", "min_dy",
	}
	mostNames = []string{"amountInMax", "amountInMaximum", "maxAmountIn"}
)

var (
	swapEtherForExact = abi.NewFunc("swapETHForExactTokens(uint256,address[],address,uint256)")
	metaMaskSwap      = abi.NewFunc("swap(string,address,uint256,bytes)")
	multicalls        = []abi.Func{
		abi.NewFunc("multicall(bytes[])"),
		abi.NewFunc("multicall(uint256,bytes[])"),
		abi.NewFunc("multicall(bytes32,bytes[])"),
	}
)

// Read returns nil if the call is no swap that it knows. value is the ether that was sent with it, or nil.
func Read(data []byte, value *big.Int) *Limit {
	for _, multicall := range multicalls {
		if args, ok := multicall.Decode(data); ok {
			var sum *Limit
			for _, call := range args.At(len(args.Items()) - 1).Items() {
				sum = sum.plus(readSwap(call.Bytes(), nil))
			}
			return sum
		}
	}
	return readSwap(data, value)
}

func readSwap(data []byte, value *big.Int) *Limit {
	if l := readUniversal(data); l != nil {
		return l
	}
	if _, ok := swapEtherForExact.Decode(data); ok && value != nil {
		return &Limit{OnInput: true, Amount: value}
	}
	// Each of MetaMask's adapters takes the two tokens, the input and then the least output.
	if args, ok := metaMaskSwap.Decode(data); ok {
		return wordAt(args.At(3).Bytes(), 3, false)
	}
	if least := abi.Known().Amount(data, leastNames...); least != nil {
		return limitOf(least, false)
	}
	if most := abi.Known().Amount(data, mostNames...); most != nil {
		return limitOf(most, true)
	}
	return nil
}

func limitOf(amount *big.Int, onInput bool) *Limit {
	return &Limit{OnInput: onInput, Amount: amount, words: []*big.Int{amount}}
}

func wordAt(data []byte, i int, onInput bool) *Limit {
	if len(data) < 32*(i+1) {
		return nil
	}
	return limitOf(new(big.Int).SetBytes(data[32*i:32*(i+1)]), onInput)
}

// plus joins the limits of a route's parts. Either may be nil. One of another kind than the first is passed over.
func (l *Limit) plus(part *Limit) *Limit {
	switch {
	case l == nil:
		return part
	case part == nil || part.OnInput != l.OnInput:
		return l
	}
	sum := new(big.Int).Add(l.Amount, part.Amount)
	return &Limit{OnInput: l.OnInput, Amount: sum, words: append(l.words, part.words...)}
}

// Lifted is the calldata without the limit. It is nil if that cannot be told from the call's other numbers.
func (l *Limit) Lifted(data []byte) []byte {
	loosest := common.BigToHash(common.Big1) // some routers refuse zero
	if l.OnInput {
		loosest = common.BigToHash(new(big.Int).Lsh(common.Big1, 127))
	}
	uses := map[common.Hash]int{}
	for _, word := range l.words {
		if word.Cmp(common.Big1) > 0 {
			uses[common.BigToHash(word)]++
		}
	}
	var lifted []byte
	for word, count := range uses {
		if bytes.Count(data, word[:]) != count {
			return nil
		}
		lifted = bytes.ReplaceAll(data, word[:], loosest[:])
		data = lifted
	}
	return lifted
}
