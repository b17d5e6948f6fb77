package dex

import (
	"math"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// aerodrome also reads Velodrome. Their concentrated pools log as Uniswap v3 does, and a mint is as in v2.
var aerodrome = venue{read: readAerodrome, removes: topics("Burn(address,address,uint256,uint256)")}

var (
	aerodromeSwap = abi.Topic("Swap(address,address,uint256,uint256,uint256,uint256)")
	aerodromeSync = abi.Topic("Sync(uint256,uint256)")
	aerodromeFees = abi.Topic("Fees(address,uint256,uint256)")
)

func readAerodrome(logs []chains.Log, at int) (Swap, bool) {
	s, ok := readPair("aerodrome", aerodromeSwap, logs, at)
	if !ok || at < 2 {
		return s, ok
	}
	fees := logs[at-2]
	if fees.Address != s.Address || !fees.Is(aerodromeFees, 2) || len(fees.Data) != 64 {
		return s, true
	}
	fee := Float(wordAt(fees.Data, 0)) + Float(wordAt(fees.Data, 1))
	if fee >= Float(s.In) {
		return s, true
	}
	s.Fee = new(fee / Float(s.In))

	// The fee leaves the pool. A stable pool has another curve, on which the reserves' ratio is not the price.
	afterIn, afterOut, synced := s.reserves(aerodromeSync, logs[:at])
	added := Float(s.In) - fee
	beforeIn, beforeOut := afterIn-added, afterOut+Float(s.Out)
	keepsProduct := math.Abs(added*beforeOut/afterIn/Float(s.Out)-1) < 1e-5
	if synced && beforeIn > 0 && keepsProduct {
		s.PriceBefore = s.price(beforeOut / beforeIn)
		s.PriceAfter = s.price(afterOut / afterIn)
	}
	return s, true
}
