// Package replay re-executes a block's transactions, in any selection, on
// go-ethereum's EVM, over state fetched on demand from an ordinary endpoint.
//
// Round trips are the cost. So a transaction runs on guesses for whatever is not
// yet fetched, all that was guessed is fetched in one batch, and it runs again.
// A run that guessed nothing is kept, and serves wherever its reads are the same.
//
// Calls are the cost too. So of the transactions before the one that is studied,
// only those are run that it may depend on: see selection.go.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A Header has what execution needs. The fields that a fork added show which rules apply.
type Header struct {
	chains.Header
	ParentHash    common.Hash    `json:"parentHash"`
	Coinbase      common.Address `json:"miner"`
	GasLimit      uint64         `json:"gasLimit"`
	Difficulty    big.Int        `json:"difficulty"`
	MixHash       common.Hash    `json:"mixHash"`
	BaseFee       *big.Int       `json:"baseFeePerGas"`
	Withdrawals   *common.Hash   `json:"withdrawalsRoot"`
	ExcessBlobGas *uint64        `json:"excessBlobGas"`
	BeaconRoot    *common.Hash   `json:"parentBeaconBlockRoot"`
	Requests      *common.Hash   `json:"requestsHash"`
	Slot          *uint64        `json:"slotNumber"`
	// L1Number is set on a Nitro chain.
	L1Number *uint64 `json:"l1BlockNumber"`
}

// A Tx is a transaction of any type, with what execution needs.
type Tx = chains.SignedTx

// A Cache keeps the state that a block read, by the block's hash.
type Cache interface {
	LoadState(block common.Hash) ([]byte, error)
	SaveState(block common.Hash, state []byte) error
}

// A Block is a mined block with its receipts, and the state fetched for it so
// far. It is not safe for concurrent use.
type Block struct {
	Header
	Txs      []*Tx             `json:"transactions"`
	Receipts []*chains.Receipt `json:"-"`

	// Whole makes an experiment run all of its transactions, and not only those that the last one depends on.
	Whole bool `json:"-"`

	client *rpc.Client
	cache  Cache
	chain  *chains.Chain
	family family
	// rules[0] is in use, and the rest are to try if it does not reproduce the chain.
	rules      []rules
	base       *base
	footprints []footprint
	// suspected remembers the answers of suspects.
	suspected map[need][]int
	selected  selection
	// runs holds, for each transaction, those that guessed nothing. real is its run in the block's own order.
	runs map[int][]*Run
	real map[int]*Run
	// deadEnds says of each branch that has been looked into whether it can only revert.
	deadEnds map[branch]bool
}

// Load fetches the block that a receipt is from. cache may be nil.
func Load(ctx context.Context, client *rpc.Client, chainID uint64, of *chains.Receipt, cache Cache) (*Block, error) {
	b := &Block{}
	var receipts []*chains.Receipt
	call := rpc.NewCall(b, "eth_getBlockByHash", of.BlockHash, true)
	client.Do(ctx, call, rpc.GetBlockReceipts(&receipts, of.BlockHash).Optional())
	if call.Err != nil {
		return nil, fmt.Errorf("cannot fetch block %d: %w", of.BlockNumber, call.Err)
	}
	holdsTx := of.Index < uint64(len(b.Txs)) && b.Txs[of.Index] != nil && b.Txs[of.Index].Hash == of.TxHash
	if b.Hash != of.BlockHash || !holdsTx {
		return nil, fmt.Errorf("block %d, as served, does not hold the transaction", of.BlockNumber)
	}
	b.client = client
	b.cache = cache
	if err := b.fillReceipts(ctx, receipts); err != nil {
		return nil, err
	}
	b.prepare(chainID)
	b.inferNonces()
	if cache != nil {
		// A cache that cannot be read is only slower.
		if saved, err := cache.LoadState(b.Hash); err == nil && saved != nil {
			b.base.restore(saved)
		}
	}
	return b, nil
}

// prepare readies a block that has its transactions and receipts.
func (b *Block) prepare(chainID uint64) {
	b.base = newBase()
	b.deadEnds = map[branch]bool{}
	b.forgetRuns()
	b.chain = chains.Known(chainID)
	b.family = familyOf(b)
	b.rules = b.family.load(b)
	for i, tx := range b.Txs {
		b.footprints = append(b.footprints, footprintOf(tx, b.Receipts[i]))
	}
	b.suspected = map[need][]int{}
	b.selected = make(selection, len(b.Txs))
}

func (b *Block) forgetRuns() {
	b.runs = map[int][]*Run{}
	b.real = map[int]*Run{}
}

// fillReceipts asks one by one for those that the block's list lacks.
func (b *Block) fillReceipts(ctx context.Context, listed []*chains.Receipt) error {
	b.Receipts = make([]*chains.Receipt, len(b.Txs))
	for i, tx := range b.Txs {
		if tx == nil {
			return errors.New("the block, as served, has a null transaction")
		}
		if i < len(listed) && listed[i] != nil && listed[i].TxHash == tx.Hash {
			b.Receipts[i] = listed[i]
		}
	}
	for round := 1; ; round++ {
		var calls []*rpc.Call
		for i, tx := range b.Txs {
			if b.Receipts[i] == nil {
				calls = append(calls, rpc.GetReceipt(&b.Receipts[i], tx.Hash))
			}
		}
		if len(calls) == 0 {
			return nil
		}
		if round > 8 {
			return fmt.Errorf("the endpoint does not serve %d of the receipts of block %d", len(calls), b.Number)
		}
		b.client.Do(ctx, calls...)
	}
}

// Save puts the state fetched so far in the cache.
func (b *Block) Save() error {
	if b.cache == nil || !b.base.grown {
		return nil
	}
	saved, err := b.base.save()
	if err != nil {
		return err
	}
	b.base.grown = false
	return b.cache.SaveState(b.Hash, saved)
}

// LogsIn is what these contracts logged in another block. It may be called while the block is in use.
func (b *Block) LogsIn(ctx context.Context, number uint64, contracts []common.Address) ([]chains.Match, error) {
	matches, gaps := b.client.Logs(ctx, chains.Filter{Addresses: contracts}, chains.Span{From: number, To: number}, 1)
	if len(gaps) > 0 {
		return nil, gaps[0].Err
	}
	return matches, nil
}

// ReceiptOf is for a transaction of another block. It is nil if the endpoint does not serve it.
func (b *Block) ReceiptOf(ctx context.Context, hash common.Hash) (receipt *chains.Receipt) {
	b.client.Do(ctx, rpc.GetReceipt(&receipt, hash))
	return receipt
}
