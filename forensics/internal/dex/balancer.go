package dex

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

var balancer = venue{read: readBalancer, adds: balancerChange, removes: balancerChange}

// Each version's swap has the two tokens as its last topics, and starts its data with the two amounts.
var (
	balancerV1Swap = abi.Topic("LOG_SWAP(address,address,address,uint256,uint256)")
	balancerV2Swap = abi.Topic("Swap(bytes32,address,address,uint256,uint256)")
	balancerV3Swap = abi.Topic("Swap(address,address,address,uint256,uint256,uint256,uint256)")
	balancerChange = topics("PoolBalanceChanged(bytes32,address,address[],int256[],uint256[])")
)

func readBalancer(logs []chains.Log, at int) (Swap, bool) {
	l := logs[at]
	pool := Pool{Address: l.Address}
	isV3 := l.Is(balancerV3Swap, 4) && len(l.Data) == 4*32
	switch {
	case isV3, l.Is(balancerV2Swap, 4) && len(l.Data) == 64:
		pool.ID = l.Topics[1] // the vault logs for all its pools
	case l.Is(balancerV1Swap, 4) && len(l.Data) == 64:
	default:
		return Swap{}, false
	}
	in, out := l.Party(2), l.Party(3)
	keyIn, keyOut := common.BytesToHash(in[:]), common.BytesToHash(out[:])
	s, ok := between("balancer", pool, keyIn, keyOut, wordAt(l.Data, 0), wordAt(l.Data, 1))
	s.TokenIn, s.TokenOut = &in, &out
	if ok && isV3 && wordAt(l.Data, 3).Cmp(s.In) < 0 {
		s.Fee = new(Float(wordAt(l.Data, 3)) / Float(s.In))
	}
	return s, ok
}
