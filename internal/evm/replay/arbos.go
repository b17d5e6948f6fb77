package replay

import (
	"bytes"
	"encoding/binary"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// This file is the part of ArbOS that ordinary contracts lean on, block numbers and block hashes, and its filter.

// arbOSPrecompiles lists those that reckon cannot run, as they are at a version.
func arbOSPrecompiles(version uint64) map[common.Address]string {
	names := map[common.Address]string{}
	for _, p := range []struct {
		address byte
		name    string
		since   uint64
	}{
		{0x65, "ArbInfo", 0},
		{0x66, "ArbAddressTable", 0},
		{0x67, "ArbBLS", 0},
		{0x68, "ArbFunctionTable", 0},
		{0x69, "ArbosTest", 0},
		{0x6b, "ArbOwnerPublic", 0},
		{0x6c, "ArbGasInfo", 0},
		{0x6d, "ArbAggregator", 0},
		{0x6e, "ArbRetryableTx", 0},
		{0x6f, "ArbStatistics", 0},
		{0x70, "ArbOwner", 0},
		{0x71, "ArbWasm", 30},
		{0x72, "ArbWasmCache", 30},
		{0x73, "ArbNativeTokenManager", 41},
		{0x74, "ArbFilteredTransactionsManager", arbOSFilter},
	} {
		if version >= p.since {
			names[common.Address{19: p.address}] = p.name
		}
	}
	return names
}

var (
	arbSysAddress = common.HexToAddress("0x64")

	arbBlockNumber = abi.NewFunc("arbBlockNumber()")
	arbBlockHash   = abi.NewFunc("arbBlockHash(uint256)")
	arbChainID     = abi.NewFunc("arbChainID()")
)

// blockHashWindow is how many blocks back a hash can be had.
const blockHashWindow = 256

// arbSys answers the calls to ArbSys that need none of ArbOS's state.
type arbSys struct{ m *machine }

func (arbSys) Name() string { return "ArbSys" }

// RequiredGas is one read of storage, to open ArbOS, and copying the arguments and a word of result.
func (arbSys) RequiredGas(input []byte) uint64 {
	argumentWords := uint64(max(len(input)-4, 0)+31) / 32
	return params.SloadGasEIP2200 + params.CopyGas*(argumentWords+1)
}

func (p arbSys) Run(input []byte) ([]byte, error) {
	b := p.m.block
	if bytes.HasPrefix(input, arbBlockNumber.Selector) {
		return wordOf(b.Number).Bytes(), nil
	}
	if bytes.HasPrefix(input, arbChainID.Selector) {
		return wordOf(b.chain.ID).Bytes(), nil
	}
	if args, ok := arbBlockHash.Decode(input); ok {
		number := args.At(0).Int()
		if number.IsUint64() && number.Uint64() < b.Number && b.Number-number.Uint64() <= blockHashWindow {
			return p.m.blockHash(number.Uint64()).Bytes(), nil
		}
	}
	p.m.giveUp("calls %#x on ArbSys, a precompile of this chain", input[:min(len(input), 4)])
	return nil, errUnsupported
}

func wordOf(n uint64) common.Hash { return common.BigToHash(new(big.Int).SetUint64(n)) }

// ArbOS keeps the L1 block number in one space of its account's storage, followed by a ring of hashes.
var (
	arbOSAccount   = common.HexToAddress("0xa4b05fffffffffffffffffffffffffffffffffff")
	blockHashSpace = crypto.Keccak256([]byte{6})
)

// l1BlockHash is what BLOCKHASH gives. ArbOS makes the hashes up from its own blocks' hashes, as L1 moves on.
func (m *machine) l1BlockHash(number uint64) common.Hash {
	// The parent's state is read, so what the start of this block adds is worked out here.
	firstUnrecorded := m.blockHashField(0).Big().Uint64()
	switch newest := *m.block.L1Number - 1; {
	case number == newest && number >= firstUnrecorded:
		return m.block.ParentHash
	case number > firstUnrecorded:
		return crypto.Keccak256Hash(m.block.ParentHash[:], binary.LittleEndian.AppendUint64(nil, number))
	}
	return m.blockHashField(1 + number%blockHashWindow)
}

func (m *machine) blockHashField(offset uint64) common.Hash {
	return m.note(key{slotKey, arbOSAccount, arbOSSlot(blockHashSpace, wordOf(offset))})
}

// filterAccount lists the transactions that a chain's owner has made fail, each by its hash.
var filterAccount = common.HexToAddress("0xa4b0500000000000000000000000000000000001")

// isFiltered spends a call only on a transaction that failed with all its gas gone, as a filtered one does.
func (m *machine) isFiltered(tx *Tx, receipt *chains.Receipt) bool {
	version := arbOSVersion(&m.block.Header)
	failed := receipt.Status != nil && *receipt.Status == 0
	if !failed || receipt.GasUsed != tx.Gas || (version != 0 && version < arbOSFilter) {
		return false
	}
	return m.note(key{slotKey, filterAccount, arbOSSlot(nil, tx.Hash)}) != common.Hash{}
}

// arbOSSlot keeps the last byte of a field out of the hash, so that neighbouring fields share a page.
func arbOSSlot(space []byte, field common.Hash) common.Hash {
	slot := crypto.Keccak256Hash(space, field[:31])
	slot[31] = field[31]
	return slot
}
