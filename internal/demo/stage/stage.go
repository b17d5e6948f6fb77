// Package stage signs and mines real transactions on a local chain, directly and
// through each kind of wrapper. The demo and the tests are written with it.
package stage

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A Node is a local chain that mines on demand.
type Node interface {
	URL() string
	// Mine adds a block of exactly these transactions.
	Mine(at time.Time, txs ...*types.Transaction) error
	// Broadcast leaves a transaction in the mempool.
	Broadcast(tx *types.Transaction) error
}

// A Wallet is a key. Its name is all that is needed to derive it, so it must never hold value.
type Wallet struct {
	Address common.Address
	key     *ecdsa.PrivateKey
}

// NewWallet derives a wallet from a name.
func NewWallet(name string) Wallet {
	key := crypto.ToECDSAUnsafe(crypto.Keccak256([]byte("reckon stage: " + name)))
	return Wallet{crypto.PubkeyToAddress(key.PublicKey), key}
}

// Key is the wallet's private key.
func (w Wallet) Key() *ecdsa.PrivateKey { return w.key }

// Sign signs a digest, as r, s, v with v of 27 or 28.
func (w Wallet) Sign(digest common.Hash) []byte {
	signature, err := crypto.Sign(digest[:], w.key)
	if err != nil {
		panic(err) // the digest has the right length, and the key is valid
	}
	signature[64] += 27
	return signature
}

// A Call is a message to send or to wrap.
type Call struct {
	To    common.Address
	Value uint64
	Data  []byte
	// Gas, if set, replaces an ample default.
	Gas uint64
	// After counts the sender's transactions that go before it in the same block.
	After uint64
	// FeeCap, unless zero, is all that it offers for gas, in wei.
	FeeCap int64
	// Authorizations ride on the transaction that carries the call.
	Authorizations []types.SetCodeAuthorization
}

// To calls a function given by its signature.
func To(contract common.Address, signature string, args ...any) Call {
	return Call{To: contract, Data: abi.NewFunc(signature).Encode(args...)}
}

// Transfer sends tokens.
func Transfer(token, to common.Address, amount uint64) Call {
	return Call{To: token, Data: abi.Transfer.Encode(to, amount)}
}

// Approve gives an allowance.
func Approve(token, spender common.Address, amount uint64) Call {
	return Call{To: token, Data: abi.Approve.Encode(spender, amount)}
}

// A Stage drives one chain, from one goroutine. After a failure its methods do
// nothing useful, and Err reports the first.
type Stage struct {
	Node    Node
	ChainID uint64
	// Clock is the time of the next block. Each block moves it on by Step.
	Clock time.Time
	Step  time.Duration

	client *rpc.Client
	err    error
	salts  uint64
}

// New stages on a node, starting at a time.
func New(node Node, chainID uint64, clock time.Time) *Stage {
	s := &Stage{Node: node, ChainID: chainID, Clock: clock, Step: time.Second}
	s.client, s.err = rpc.New(node.URL(), rpc.Options{})
	return s
}

// Salt is a number that it has not given before, for a nonce that need only differ.
func (s *Stage) Salt() *big.Int {
	s.salts++
	return number(s.salts)
}

// Err is the first failure.
func (s *Stage) Err() error { return s.err }

// Note records a failure, unless err is nil or there was one already.
func (s *Stage) Note(err error) { s.err = cmp.Or(s.err, err) }

// Do makes one JSON-RPC call.
func (s *Stage) Do(call *rpc.Call) {
	if s.err == nil {
		s.client.Do(context.Background(), call)
		if call.Err != nil {
			s.Note(call.Err)
		}
	}
}

// View is the first word that a call returns.
func (s *Stage) View(call Call) common.Hash { return s.viewAs(common.Address{}, call) }

// Quote is what a trade would return if it were sent now.
func (s *Stage) Quote(from Wallet, trade Call) uint64 {
	return s.viewAs(from.Address, trade).Big().Uint64()
}

func (s *Stage) viewAs(from common.Address, call Call) common.Hash {
	var result hexutil.Bytes
	s.Do(rpc.Simulate(&result, rpc.Message{From: from, To: call.To, Data: call.Data}, rpc.Latest))
	return common.BytesToHash(result[:min(len(result), 32)])
}

// Nonce is an account's next nonce.
func (s *Stage) Nonce(account common.Address) (nonce uint64) {
	s.Do(rpc.GetNonce(&nonce, account, rpc.Latest))
	return nonce
}

// Tx signs a transaction with the sender's next nonce, and tip gwei to the miner.
func (s *Stage) Tx(from Wallet, call Call, tip int64) *types.Transaction {
	return s.sign(from, &call.To, call, tip)
}

func (s *Stage) sign(from Wallet, to *common.Address, call Call, tip int64) *types.Transaction {
	chainID := new(big.Int).SetUint64(s.ChainID)
	plain := &types.DynamicFeeTx{
		ChainID:   chainID,
		Nonce:     s.Nonce(from.Address) + call.After,
		To:        to,
		Value:     new(big.Int).SetUint64(call.Value),
		Data:      call.Data,
		Gas:       cmp.Or(call.Gas, 3_000_000),
		GasTipCap: big.NewInt(tip * params.GWei),
		GasFeeCap: big.NewInt(20 * tip * params.GWei),
	}
	if call.FeeCap != 0 {
		plain.GasTipCap = big.NewInt(call.FeeCap)
		plain.GasFeeCap = big.NewInt(call.FeeCap)
	}
	var data types.TxData = plain
	if len(call.Authorizations) > 0 {
		data = withAuthorizations(plain, call.Authorizations)
	}
	return types.MustSignNewTx(from.key, types.LatestSignerForChainID(chainID), data)
}

// Mine adds a block.
func (s *Stage) Mine(txs ...*types.Transaction) {
	if s.err == nil {
		s.Note(s.Node.Mine(s.Clock, txs...))
		s.Clock = s.Clock.Add(s.Step)
	}
}

// Send mines a call in a block of its own.
func (s *Stage) Send(from Wallet, call Call) common.Hash {
	tx := s.Tx(from, call, 1)
	s.Mine(tx)
	return tx.Hash()
}

// Must is Send for a call that has to succeed.
func (s *Stage) Must(from Wallet, call Call) common.Hash {
	hash := s.Send(from, call)
	s.require(hash)
	return hash
}

func (s *Stage) require(hash common.Hash) {
	var receipt *chains.Receipt
	s.Do(rpc.GetReceipt(&receipt, hash))
	if receipt == nil || *receipt.Status != 1 {
		s.Note(fmt.Errorf("the staged transaction %s did not succeed", hash))
	}
}

// Deploy creates a contract. params lists its constructor's types, as "(address,bool)".
func (s *Stage) Deploy(from Wallet, code []byte, params string, args ...any) common.Address {
	tx := s.sign(from, nil, Call{Data: slices.Concat(code, abi.NewTypes(params).Encode(args...)), Gas: 12_000_000}, 1)
	s.Mine(tx)
	s.require(tx.Hash())
	return crypto.CreateAddress(from.Address, tx.Nonce())
}
