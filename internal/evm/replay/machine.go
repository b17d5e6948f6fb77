package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/render/show"
)

// maxMissing bounds what one run on wrong guesses can have fetched.
const maxMissing = 200

// go-ethereum's state wants a database, and is never asked to use it.
var noDatabase = sync.OnceValue(state.NewDatabaseForTesting)

// A machine runs one message on a world, and notes what it reads and writes.
type machine struct {
	*state.StateDB
	block *Block
	rules rules
	world *world
	run   *Run

	evm   *vm.EVM
	hooks *tracing.Hooks
	// precompiles starts as the fork's. A family adds its own.
	precompiles vm.PrecompiledContracts

	loaded  map[common.Address]*account
	written map[key]bool
	// open holds the indexes of the calls under way.
	open []int
	// forced counts the branches that this run was kept from, and walked the work of finding them.
	forced, walked int
	// floorGas is what EIP-7623's calldata floor added to the gas used.
	floorGas uint64
}

// read guesses zero for what has not been fetched, and lists it to be fetched.
func (m *machine) read(k key) common.Hash {
	value, known := m.world.value(k)
	if _, seen := m.run.reads[k]; known || seen {
		return value
	}
	if k.kind == balanceKey {
		k.kind = accountKey
	}
	switch refusal := m.world.base.refused[k]; {
	case refusal != "":
		m.run.refused = cmp.Or(m.run.refused, fmt.Sprintf("the endpoint has no state for %s: %s", show.Short(k.address), refusal))
	case len(m.run.missing) < maxMissing:
		m.run.missing = append(m.run.missing, k)
		m.hooks.OnOpcode = m.forceBranch
	default:
		m.evm.Cancel()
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

// GetRefund is how the EVM learns what to give back for cleared storage.
func (m *machine) GetRefund() uint64 {
	if m.rules.noRefunds {
		return 0
	}
	return m.StateDB.GetRefund()
}

// Prepare warms the family's precompiles too.
func (m *machine) Prepare(
	rules params.Rules, sender, coinbase common.Address, to *common.Address, _ []common.Address, list types.AccessList,
) {
	m.StateDB.Prepare(rules, sender, coinbase, to, slices.Collect(maps.Keys(m.precompiles)), list)
}

// reader is the world as go-ethereum's state reads it.
type reader struct{ m *machine }

func (r reader) Account(address common.Address) (*types.StateAccount, error) {
	r.m.note(key{kind: accountKey, address: address})
	a, _ := r.m.world.account(address)
	r.m.loaded[address] = a
	if a.empty() {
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
