package abi

import (
	"bytes"
	"cmp"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// The parts of ERC-20 that several packages read.
var (
	Transfer     = NewFunc("transfer(address,uint256)")
	TransferFrom = NewFunc("transferFrom(address,address,uint256)")
	Approve      = NewFunc("approve(address,uint256)")
	BalanceOf    = NewFunc("balanceOf(address)")
	Decimals     = NewFunc("decimals()")
	Symbol       = NewFunc("symbol()")

	TransferTopic = Topic("Transfer(address,address,uint256)")
	ApprovalTopic = Topic("Approval(address,address,uint256)")
)

const (
	maxDecimals    = 36
	maxSymbolRunes = 12
)

var textResult = NewTypes("(string)")

// TokenName reads what a token answered to Decimals and Symbol. Without decimals there are no units to name.
func TokenName(token common.Address, decimalsResult, symbolResult []byte) (symbol string, decimals int, ok bool) {
	n := new(big.Int).SetBytes(decimalsResult)
	if len(decimalsResult) != 32 || n.Cmp(big.NewInt(maxDecimals)) > 0 {
		return "", 0, false
	}
	return cmp.Or(SymbolIn(symbolResult), "of "+show.Short(token)), int(n.Int64()), true
}

// SymbolIn reads what a token answered to Symbol, or returns "".
func SymbolIn(symbolResult []byte) (symbol string) {
	if decoded, ok := textResult.Decode(symbolResult); ok {
		symbol = decoded.At(0).Text()
	} else if len(symbolResult) == 32 {
		symbol = string(bytes.TrimRight(symbolResult, "\x00")) // early tokens return a bytes32
	}
	return safetext.Clip(strings.ToValidUTF8(strings.TrimSpace(symbol), "\ufffd"), maxSymbolRunes)
}
