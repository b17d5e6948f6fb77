package dex

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

var curve = venue{
	read: readCurve,
	adds: topics(
		"AddLiquidity(address,uint256[2],uint256[2],uint256,uint256)",
		"AddLiquidity(address,uint256[3],uint256[3],uint256,uint256)",
		"AddLiquidity(address,uint256[4],uint256[4],uint256,uint256)",
		"AddLiquidity(address,uint256[],uint256[],uint256,uint256)",
	),
	removes: topics(
		"RemoveLiquidity(address,uint256[2],uint256[2],uint256)",
		"RemoveLiquidity(address,uint256[3],uint256[3],uint256)",
		"RemoveLiquidity(address,uint256[4],uint256[4],uint256)",
		"RemoveLiquidity(address,uint256[],uint256[],uint256)",
	),
}

// Each of these starts with the coin that was sold and its amount, and then the one that was bought.
var (
	curveExchanges = topics(
		"TokenExchange(address,int128,uint256,int128,uint256)",
		"TokenExchange(address,uint256,uint256,uint256,uint256)",
		"TokenExchange(address,uint256,uint256,uint256,uint256,uint256,uint256)",
	)
	curveUnderlying = abi.Topic("TokenExchangeUnderlying(address,int128,uint256,int128,uint256)")
)

func readCurve(logs []chains.Log, at int) (Swap, bool) {
	l := logs[at]
	if len(l.Topics) != 2 || len(l.Data) < 4*32 {
		return Swap{}, false
	}
	isUnderlying := l.Topics[0] == curveUnderlying
	if !isUnderlying && !slices.Contains(curveExchanges, l.Topics[0]) {
		return Swap{}, false
	}
	sold, bought := common.Hash(l.Data[:32]), common.Hash(l.Data[64:96])
	s, ok := between("curve", Pool{Address: l.Address}, sold, bought, wordAt(l.Data, 1), wordAt(l.Data, 3))
	if !ok {
		return s, false
	}
	s.findTokens(logs[:at], true)
	if s.TokenIn == nil && s.TokenOut == nil {
		return s, true
	}
	// A side for which the pool logs no transfer at all is ether.
	loose := s
	loose.findTokens(logs[:at], false)
	switch {
	case isUnderlying:
	case loose.TokenIn == nil:
		s.TokenIn = new(effects.Native)
	case loose.TokenOut == nil:
		s.TokenOut = new(effects.Native)
	default:
		s = loose
	}
	if len(l.Data) == 6*32 {
		// The fee is taken from the output.
		fee := Float(wordAt(l.Data, 4))
		s.Fee = new(fee / (fee + Float(s.Out)))
	}
	return s, true
}
