package replay

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// This file lists state that transactions are sure to read. Asking for it before they run saves round trips.

// poolSlots has, by the event of a swap, the slots that Uniswap's pools and their forks read in every one.
var poolSlots = map[common.Hash][]uint64{
	// The tokens, the reserves, the two cumulative prices and the lock of a v2 pair.
	abi.Topic("Swap(address,uint256,uint256,uint256,uint256,address)"): {6, 7, 8, 9, 10, 12},
	// The price and the liquidity of a v3 pool.
	abi.Topic("Swap(address,address,int256,int256,uint160,uint128,int24)"): {0, 4},
}

// foreseen is the state that the trials are known to touch. The first is the real order, with every transaction.
func (b *Block) foreseen(trials []*trial) map[key]bool {
	keys := map[key]bool{codeKey.of(b.Coinbase): true, balanceKey.of(b.Coinbase): true}
	// The start of the block calls these.
	if b.BeaconRoot != nil {
		keys[codeKey.of(params.BeaconRootsAddress)] = true
	}
	if b.Requests != nil {
		keys[codeKey.of(params.HistoryStorageAddress)] = true
	}
	for _, t := range trials {
		for _, view := range t.views {
			keys[codeKey.of(view.To)] = true
		}
	}
	for _, i := range trials[0].txs {
		foreseeTx(b.Txs[i], keys)
		for _, log := range b.footprints[i].logs {
			b.foreseeLog(log, keys)
		}
	}
	return keys
}

func foreseeTx(tx *Tx, keys map[key]bool) {
	keys[codeKey.of(tx.From)] = true
	keys[balanceKey.of(tx.From)] = true
	if tx.To != nil {
		keys[codeKey.of(*tx.To)] = true
	}
	for _, entry := range tx.AccessList {
		keys[codeKey.of(entry.Address)] = true
		for _, slot := range entry.Keys {
			keys[key{slotKey, entry.Address, slot}] = true
		}
	}
}

func (b *Block) foreseeLog(log chains.Log, keys map[key]bool) {
	keys[codeKey.of(log.Address)] = true
	if len(log.Topics) == 0 {
		return
	}
	for _, slot := range poolSlots[log.Topics[0]] {
		keys[key{slotKey, log.Address, wordOf(slot)}] = true
	}
	if log.Address == b.chain.Wrapped && isWrapping(log) {
		// Whoever wraps pays ether, and whoever unwraps usually passes it on.
		keys[balanceKey.of(log.Party(1))] = true
		if log.Is(withdrawalTopic, 2) {
			keys[balanceKey.of(log.Address)] = true
		}
	}
}
