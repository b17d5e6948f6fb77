package replay

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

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
)

// execute gives do a machine on the world, and collects what it did.
func (b *Block) execute(w *world, do func(*machine)) (run *Run) {
	run = &Run{
		reads:   map[key]common.Hash{},
		words:   map[key]common.Hash{},
		gained:  map[common.Address]*big.Int{},
		holders: map[common.Hash]common.Address{},
	}
	// A fork that go-ethereum or reckon does not know yet must cost one run, and not the process.
	defer func() {
		if cause := recover(); cause != nil {
			run.unsupported = fmt.Sprintf("makes reckon's EVM fail (%v)", cause)
		}
	}()
	m := b.newMachine(w, run)
	defer m.evm.Release()
	do(m)
	// What a run wrote after a forced branch would only mislead the transactions after it.
	if m.forced == 0 && !m.evm.Cancelled() {
		m.collect()
	}
	return run
}

func (b *Block) newMachine(w *world, run *Run) *machine {
	m := &machine{block: b, rules: b.rules[0], world: w, run: run}
	m.loaded = map[common.Address]types.StateAccount{}
	m.written = map[key]bool{}
	m.StateDB, _ = state.NewWithReader(types.EmptyRootHash, noDatabase(), reader{m}) // it cannot fail
	m.hooks = &tracing.Hooks{OnEnter: m.enter, OnExit: m.exit}
	// NoBaseFee only lets through the messages that offer no fee: deposits and views.
	config := vm.Config{NoBaseFee: true, Tracer: m.hooks, EnablePreimageRecording: true}
	m.evm = vm.NewEVM(m.blockContext(), m, m.rules.config, config)

	m.precompiles = vm.ActivePrecompiledContracts(m.evm.GetRules())
	if m.rules.p256Gas != 0 {
		m.precompiles[p256Address] = repriced{vm.PrecompiledContractsOsaka[p256Address], m.rules.p256Gas}
	}
	m.addUnsupported(b.chain.Precompiles)
	b.family.setUp(m)
	m.evm.SetPrecompiles(m.precompiles)
	return m
}

func (m *machine) blockContext() vm.BlockContext {
	b := m.block
	c := vm.BlockContext{
		CanTransfer: func(db vm.StateDB, from common.Address, amount *uint256.Int) bool {
			return amount.IsZero() || core.CanTransfer(db, from, amount) // sending nothing depends on no balance
		},
		Transfer:         core.Transfer,
		GetHash:          m.blockHash,
		Coinbase:         b.Coinbase,
		BlockNumber:      new(big.Int).SetUint64(b.Number),
		Time:             b.Timestamp,
		GasLimit:         b.GasLimit,
		Difficulty:       &b.Difficulty,
		BaseFee:          b.BaseFee,
		BlobBaseFee:      big.NewInt(params.BlobTxMinBlobGasprice),
		CostPerStateByte: params.CostPerStateByte,
	}
	switch {
	case b.Difficulty.Sign() == 0:
		c.Random = &b.MixHash
	case m.rules.config.IsShanghai(c.BlockNumber, c.Time):
		// A chain that never merged takes the later forks, and goes on giving its difficulty for PREVRANDAO.
		c.Random = new(common.BigToHash(&b.Difficulty))
	}
	if b.ExcessBlobGas != nil && m.rules.config.IsCancun(c.BlockNumber, c.Time) {
		header := &types.Header{Number: c.BlockNumber, Time: b.Timestamp, ExcessBlobGas: b.ExcessBlobGas}
		c.BlobBaseFee = eip4844.CalcBlobFee(m.rules.config, header)
	}
	if b.Slot != nil {
		c.SlotNum = *b.Slot
	}
	return c
}

func (m *machine) blockHash(number uint64) common.Hash {
	if number+1 == m.block.Number {
		return m.block.ParentHash
	}
	return m.note(key{kind: blockHashKey, slot: wordOf(number)})
}

// collect puts the logs and the changes to the state into the run.
func (m *machine) collect() {
	run := m.run
	m.Finalise(m.evm.GetRules())
	for _, log := range m.Logs() {
		run.Logs = append(run.Logs, chains.Log{Address: log.Address, Topics: log.Topics, Data: log.Data})
	}
	for address, before := range m.loaded {
		m.collectAccount(address, before)
	}
	for k := range m.written {
		if value := m.GetState(k.address, k.slot); m.Exist(k.address) && value != run.reads[k] {
			run.words[k] = value
		}
	}
}

func (m *machine) collectAccount(address common.Address, before types.StateAccount) {
	run := m.run
	gained := m.StateDB.GetBalance(address).ToBig()
	gained.Sub(gained, before.Balance.ToBig())
	if gained.Sign() != 0 {
		run.gained[address] = gained
	}
	nonce := m.StateDB.GetNonce(address)
	if nonce != before.Nonce {
		run.words[nonceKey.of(address)] = wordOf(nonce)
	}
	codeBefore := common.Hash(before.CodeHash)
	if cmp.Or(m.GetCodeHash(address), noCode) != codeBefore {
		run.words[codeKey.of(address)] = m.world.base.addCode(m.GetCode(address))
	}
	if !m.Exist(address) && codeBefore != noCode {
		run.destroyed = append(run.destroyed, address)
	}
	if nonce != before.Nonce || m.GetCodeHash(address) != run.reads[accountKey.of(address)] {
		run.renewed = append(run.renewed, address)
	}
}

// enter is the tracer's hook for the start of a call.
func (m *machine) enter(depth int, op byte, from, to common.Address, input []byte, _ uint64, value *big.Int) {
	call := Call{Depth: depth, From: from, To: to, Data: slices.Clone(input)}
	call.Delegated = vm.OpCode(op) == vm.DELEGATECALL || vm.OpCode(op) == vm.CALLCODE
	if !call.Delegated && value != nil && value.Sign() > 0 {
		call.Value = new(big.Int).Set(value)
	}
	m.open = append(m.open, len(m.run.Calls))
	m.run.Calls = append(m.run.Calls, call)
}

// exit is the tracer's hook for the end of a call.
func (m *machine) exit(depth int, output []byte, _ uint64, err error, reverted bool) {
	calls := m.run.Calls[m.open[len(m.open)-1]:] // this call, and those that it made
	m.open = m.open[:len(m.open)-1]
	if reverted {
		for i := range calls {
			calls[i].Undone = true
		}
		calls[0].Revert = slices.Clone(output)
		calls[0].Failure = fmt.Sprint(err)
		m.checkCodeIsEVM(calls[0].To, output, err)
	}
	if depth == 0 && m.rules.noCalldataFloor {
		m.hooks.OnGasChange = m.noteFloor // set only now, since it would slow every instruction
	}
}

func (m *machine) noteFloor(before, after uint64, reason tracing.GasChangeReason) {
	if reason == tracing.GasChangeTxDataFloor {
		m.floorGas = before - after
	}
}
