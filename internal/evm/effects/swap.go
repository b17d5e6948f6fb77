package effects

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// etherSwaps are the swap events of the pools that hold ether itself: Uniswap v4's, and Curve's.
var etherSwaps = []common.Hash{
	abi.Topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)"),
	abi.Topic("TokenExchange(address,int128,uint256,int128,uint256)"),
	abi.Topic("TokenExchange(address,uint256,uint256,uint256,uint256)"),
	abi.Topic("TokenExchange(address,uint256,uint256,uint256,uint256,uint256,uint256)"),
}

// MaySwapEther reports whether a log is a swap that can pay ether, and leave no other sign of that.
func MaySwapEther(l chains.Log) bool {
	return len(l.Topics) > 0 && slices.Contains(etherSwaps, l.Topics[0])
}
