// Package node runs a go-ethereum node inside the process, with no peers. Its
// caller makes each block, and so decides its time and its transactions.
package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/rawdb"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/eth/filters"
	"github.com/ethereum/go-ethereum/miner"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/params/forks"
	"github.com/ethereum/go-ethereum/rpc"
)

// How many blocks behind the head the safe and the finalized ones are.
const (
	SafeDepth  = 4
	FinalDepth = 12
)

// A Node serves eth_ methods on a loopback port. Its chain is kept in memory, with all its state.
type Node struct {
	stack *node.Node
	eth   *eth.Ethereum
	// parent is the block that the next one is built on.
	parent *types.Header
	reorgs uint64
}

// Start begins a chain at a time, with these accounts. The fork is Osaka or Amsterdam.
func Start(chainID uint64, fork forks.Fork, genesis time.Time, accounts types.GenesisAlloc) (*Node, error) {
	stack, err := node.New(&node.Config{
		HTTPHost: "127.0.0.1", HTTPModules: []string{"eth", "net", "web3"}, HTTPVirtualHosts: []string{"localhost"},
		// The verifier page may be opened from a file, or from any server.
		// The node has no keys, and its coins no value.
		HTTPCors:          []string{"*"},
		HTTPTimeouts:      rpc.DefaultHTTPTimeouts,
		BatchRequestLimit: 1000,
		P2P:               p2p.Config{NoDiscovery: true, NoDial: true},
	})
	if err != nil {
		return nil, err
	}
	rules := *params.AllDevChainProtocolChanges
	rules.ChainID = new(big.Int).SetUint64(chainID)
	rules.BogotaTime = nil
	if fork >= forks.Amsterdam {
		rules.AmsterdamTime = new(uint64)
	}
	alloc := core.SystemContractAllocs()
	maps.Copy(alloc, accounts)

	config := ethconfig.Defaults
	config.Genesis = &core.Genesis{
		Config:    &rules,
		Timestamp: uint64(genesis.Unix()),
		GasLimit:  config.Miner.GasCeil,
		Alloc:     alloc,
	}
	config.SyncMode = ethconfig.FullSync
	config.StateScheme = rawdb.HashScheme
	config.NoPruning = true
	config.TxPool.NoLocals = true
	config.LogNoHistory = true
	config.TransactionHistory = 0
	config.TrieCleanCache, config.SnapshotCache = 16, 0
	backend, err := eth.New(stack, &config)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	filterSystem := filters.NewFilterSystem(backend.APIBackend, filters.Config{})
	stack.RegisterAPIs([]rpc.API{{Namespace: "eth", Service: filters.NewFilterAPI(filterSystem)}})
	if err := stack.Start(); err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	return &Node{stack: stack, eth: backend, parent: backend.BlockChain().CurrentBlock()}, nil
}

// URL is the node's JSON-RPC endpoint.
func (n *Node) URL() string { return n.stack.HTTPEndpoint() }

// Close stops the node.
func (n *Node) Close() error { return n.stack.Close() }

// Mine adds a block of exactly these transactions, made at a time or just after its parent.
func (n *Node) Mine(at time.Time, txs ...*types.Transaction) error {
	chain := n.eth.BlockChain()
	args := &miner.BuildPayloadArgs{
		Parent:      n.parent.Hash(),
		Timestamp:   max(uint64(at.Unix()), n.parent.Time+1),
		Random:      crypto.Keccak256Hash(fmt.Append(nil, n.reorgs)),
		Withdrawals: types.Withdrawals{},
		BeaconRoot:  &common.Hash{},
	}
	if chain.Config().AmsterdamTime != nil {
		args.SlotNum = new(n.Height() + 1)
	}
	block, _, err := n.eth.Miner().BuildTestingPayload(args, txs, len(txs) == 0, nil)
	if err != nil {
		return err
	}
	if _, err := chain.InsertBlockWithoutSetHead(context.Background(), block, false); err != nil {
		return err
	}
	if _, err := chain.SetCanonical(block); err != nil {
		return err
	}
	n.parent = block.Header()
	number := block.NumberU64()
	chain.SetSafe(chain.GetHeaderByNumber(number - min(number, SafeDepth)))
	final := number - min(number, FinalDepth)
	if chain.CurrentFinalBlock() == nil || final > chain.CurrentFinalBlock().Number.Uint64() {
		chain.SetFinalized(chain.GetHeaderByNumber(final))
	}
	return nil
}

// Pending is an account's transactions in the mempool.
func (n *Node) Pending(from common.Address) []*types.Transaction {
	if err := n.eth.TxPool().Sync(); err != nil {
		return nil // the node has stopped
	}
	txs, _ := n.eth.TxPool().ContentFrom(from)
	return txs
}

// Fork makes the next block replace the last few, as a reorg does.
func (n *Node) Fork(depth uint64) {
	n.parent = n.eth.BlockChain().GetHeaderByNumber(n.parent.Number.Uint64() - depth)
	n.reorgs++
}

// Broadcast puts a transaction in the mempool, where it stays until it is given to Mine.
func (n *Node) Broadcast(tx *types.Transaction) error {
	if err := n.eth.TxPool().Sync(); err != nil {
		return err
	}
	return n.eth.TxPool().Add([]*types.Transaction{tx}, true)[0]
}

// Height is the last block's number.
func (n *Node) Height() uint64 { return n.parent.Number.Uint64() }
