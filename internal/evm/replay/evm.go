package replay

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/consensus/misc/eip4844"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	depositType = 0x7e
	viewGas     = 1_000_000
	// maxMissing bounds what one run on wrong guesses can have fetched.
	maxMissing = 200
)

// go-ethereum's state wants a database, and is never asked to use it.
var noDatabase = sync.OnceValue(state.NewDatabaseForTesting)

// A machine runs one message on a world, and notes what it reads and writes.
type machine struct {
	*state.StateDB
	world   *world
	run     *Run
	loaded  map[common.Address]*account
	written map[key]bool
	// open holds the indexes of the calls under way.
	open []int

	evm   *vm.EVM
	hooks *tracing.Hooks
	// deadEnds is the block's. steered counts those that this run was kept from, and walked the work of finding them.
	deadEnds        map[branch]bool
	steered, walked int
}

func (m *machine) read(k key) common.Hash {
	value, known := m.world.value(k)
	if _, seen := m.run.reads[k]; !known && !seen {
		if k.kind == balanceKey {
			k.kind = accountKey
		}
		if why := m.world.base.refused[k]; why != "" {
			m.run.refused = cmp.Or(m.run.refused, fmt.Sprintf("the endpoint has no state for %s: %s", show.Short(k.address), why))
		} else if len(m.run.missing) < maxMissing {
			m.run.missing = append(m.run.missing, k)
			m.hooks.OnOpcode = m.steer
		} else {
			m.evm.Cancel()
		}
	}
	return value
}

func (m *machine) note(k key) common.Hash {
	value := m.read(k)
	m.run.reads[k] = value
	return value
}

// GetBalance is how the EVM looks at a balance, as opposed to adding to it.
func (m *machine) GetBalance(address common.Address) *uint256.Int {
	m.note(key{kind: balanceKey, address: address})
	return m.StateDB.GetBalance(address)
}

func (m *machine) SetState(address common.Address, slot, value common.Hash) common.Hash {
	m.written[key{slotKey, address, slot}] = true
	return m.StateDB.SetState(address, slot, value)
}

// reader is the world as go-ethereum's state reads it.
type reader struct{ m *machine }

func (r reader) Account(address common.Address) (*types.StateAccount, error) {
	r.m.note(key{kind: accountKey, address: address})
	a, _ := r.m.world.account(address)
	if r.m.loaded[address] = a; a.empty() {
		return nil, nil
	}
	return &types.StateAccount{Nonce: a.Nonce, Balance: word(a.Balance), Root: types.EmptyRootHash, CodeHash: a.hash[:]}, nil
}

func (r reader) Storage(address common.Address, slot common.Hash) (common.Hash, error) {
	return r.m.note(key{slotKey, address, slot}), nil
}

func (r reader) Code(address common.Address, _ common.Hash) []byte {
	a, _ := r.m.world.account(address)
	return a.Code
}

func (r reader) CodeSize(address common.Address, hash common.Hash) int {
	return len(r.Code(address, hash))
}
func (r reader) Has(address common.Address, hash common.Hash) bool {
	return r.CodeSize(address, hash) > 0
}

func word(n *big.Int) *uint256.Int {
	if n == nil || n.Sign() < 0 {
		return new(uint256.Int)
	}
	w, _ := uint256.FromBig(n) // no real amount overflows
	return w
}

// execute gives do an EVM on the world, and collects what it did.
func (b *Block) execute(w *world, free bool, do func(*machine, *vm.EVM)) *Run {
	run := &Run{reads: map[key]common.Hash{}, changes: map[common.Address]change{}, words: map[key]common.Hash{}}
	m := &machine{world: w, run: run, loaded: map[common.Address]*account{}, written: map[key]bool{}}
	m.StateDB, _ = state.NewWithReader(types.EmptyRootHash, noDatabase(), reader{m}) // it cannot fail
	m.hooks, m.deadEnds = &tracing.Hooks{OnEnter: m.enter, OnExit: m.exit}, b.deadEnds
	evm := vm.NewEVM(b.context(m), m, b.rules[0], vm.Config{NoBaseFee: free, Tracer: m.hooks})
	m.evm = evm
	defer evm.Release()
	do(m, evm)
	if m.steered > 0 || evm.Cancelled() {
		return run // what it wrote would only mislead the transactions after it
	}
	m.Finalise(evm.GetRules())

	for _, log := range m.Logs() {
		run.Logs = append(run.Logs, chains.Log{Address: log.Address, Topics: log.Topics, Data: log.Data})
	}
	for address, before := range m.loaded {
		c := change{
			gained: new(big.Int).Sub(m.StateDB.GetBalance(address).ToBig(), word(before.Balance).ToBig()),
			nonce:  m.GetNonce(address), code: m.GetCode(address), codeHash: cmp.Or(m.GetCodeHash(address), nobody.hash),
			destroyed: !m.Exist(address) && len(before.Code) > 0,
		}
		renewed := c.nonce != before.Nonce || c.codeHash != before.hash || before.empty() == m.Exist(address)
		if renewed {
			run.renewed = append(run.renewed, address)
		}
		if renewed || c.gained.Sign() != 0 {
			run.changes[address] = c
		}
	}
	for k := range m.written {
		if value := m.GetState(k.address, k.slot); m.Exist(k.address) && value != run.reads[k] {
			run.words[k] = value
		}
	}
	return run
}

func (b *Block) context(m *machine) vm.BlockContext {
	c := vm.BlockContext{
		CanTransfer: func(db vm.StateDB, from common.Address, amount *uint256.Int) bool {
			return amount.IsZero() || core.CanTransfer(db, from, amount) // sending nothing depends on no balance
		},
		Transfer: core.Transfer,
		GetHash: func(n uint64) common.Hash {
			if n+1 == b.Number {
				return b.ParentHash
			}
			return m.note(key{kind: blockHashKey, slot: common.BigToHash(new(big.Int).SetUint64(n))})
		},
		Coinbase: b.Coinbase, BlockNumber: new(big.Int).SetUint64(b.Number), Time: b.Timestamp, GasLimit: b.GasLimit,
		Difficulty: &b.Difficulty, BaseFee: b.BaseFee, CostPerStateByte: params.CostPerStateByte,
	}
	// Some chains keep a difficulty of 1 or 2 after forks that came with the merge.
	if b.Difficulty.Sign() == 0 || b.Withdrawals != nil {
		c.Random = &b.MixHash
	}
	if b.ExcessBlobGas != nil {
		c.BlobBaseFee = eip4844.CalcBlobFee(b.rules[0], &types.Header{Number: c.BlockNumber, Time: b.Timestamp, ExcessBlobGas: b.ExcessBlobGas})
	}
	if b.Slot != nil {
		c.SlotNum = *b.Slot
	}
	return c
}

func (m *machine) enter(depth int, op byte, from, to common.Address, input []byte, _ uint64, value *big.Int) {
	call := Call{Depth: depth, From: from, To: to, Data: slices.Clone(input)}
	if op := vm.OpCode(op); op != vm.DELEGATECALL && op != vm.CALLCODE && value != nil && value.Sign() > 0 {
		call.Value = new(big.Int).Set(value)
	}
	m.open, m.run.Calls = append(m.open, len(m.run.Calls)), append(m.run.Calls, call)
}

func (m *machine) exit(_ int, output []byte, _ uint64, _ error, reverted bool) {
	last := len(m.open) - 1
	for i := m.open[last]; reverted && i < len(m.run.Calls); i++ {
		m.run.Calls[i].Undone = true
	}
	if reverted {
		m.run.Calls[m.open[last]].Revert = slices.Clone(output)
	}
	m.open = m.open[:last]
}

// runSystemCalls is what the block does before its first transaction: EIP-4788 and EIP-2935.
func (b *Block) runSystemCalls(w *world) *Run {
	return b.execute(w, false, func(_ *machine, evm *vm.EVM) {
		if b.BeaconRoot != nil {
			core.ProcessBeaconBlockRoot(*b.BeaconRoot, evm, nil)
		}
		if evm.GetRules().IsPrague {
			core.ProcessParentBlockHash(b.ParentHash, evm, nil)
		}
	})
}

func (b *Block) runTx(w *world, tx *Tx) *Run {
	// Deposits, and other chains' own types, pay nothing here.
	free := tx.Type > types.SetCodeTxType
	return b.execute(w, free, func(m *machine, evm *vm.EVM) {
		if tx.Type == depositType && tx.Mint != nil {
			m.AddBalance(tx.From, word(tx.Mint), tracing.BalanceChangeUnspecified)
		}
		message := b.message(tx, free, evm.Context.BlobBaseFee)
		// Leaving earlier transactions out must not fail this one on its nonce.
		message.Nonce = m.GetNonce(tx.From)
		m.SetTxContext(tx.Hash, 0, 1)
		before := m.Snapshot()
		result, err := core.ApplyMessage(evm, message, nil)
		if err != nil {
			m.RevertToSnapshot(before)
			m.run.Failure = "it could not start: " + err.Error()
			return
		}
		m.run.Succeeded, m.run.Output, m.run.GasUsed = !result.Failed(), result.ReturnData, result.UsedGas
		if result.Failed() {
			m.run.Failure = result.Err.Error()
		}
	})
}

func (b *Block) message(tx *Tx, free bool, blobFee *big.Int) *core.Message {
	price, feeCap, tipCap := word(tx.GasPrice), word(cmp.Or(tx.FeeCap, tx.GasPrice)), word(cmp.Or(tx.TipCap, tx.GasPrice))
	if free {
		price, feeCap, tipCap = word(nil), word(nil), word(nil)
	} else if b.BaseFee != nil {
		if price = new(uint256.Int).Add(word(b.BaseFee), tipCap); price.Gt(feeCap) {
			price = feeCap
		}
	}
	m := &core.Message{
		From: tx.From, To: tx.To, Value: word(tx.Value), Data: tx.Input, GasLimit: tx.Gas, AccessList: tx.accessList(),
		GasPrice: price, GasFeeCap: feeCap, GasTipCap: tipCap,
	}
	if len(tx.BlobHashes) > 0 {
		m.BlobHashes, m.BlobGasFeeCap = tx.BlobHashes, word(blobFee)
	}
	for _, a := range tx.Authorizations {
		m.SetCodeAuthorizations = append(m.SetCodeAuthorizations, types.SetCodeAuthorization{
			ChainID: *word(&a.ChainID), Address: a.Address, Nonce: a.Nonce, V: uint8(max(a.Parity, a.V) % 27), R: *word(&a.R), S: *word(&a.S),
		})
	}
	return m
}

// runView makes a call that changes nothing.
func (b *Block) runView(w *world, view View) *Run {
	return b.execute(w, true, func(m *machine, evm *vm.EVM) {
		message := &core.Message{From: viewer, To: &view.To, Data: view.Data, GasLimit: viewGas, Value: word(nil), GasPrice: word(nil), GasFeeCap: word(nil), GasTipCap: word(nil)}
		message.Nonce = m.GetNonce(viewer)
		if result, err := core.ApplyMessage(evm, message, nil); err == nil {
			m.run.Succeeded, m.run.Output = !result.Failed(), result.ReturnData
		}
	})
}

// viewer sends views. Nobody has its key.
var viewer = common.HexToAddress("0x00000000000000000000000000007265636b6f6e")
