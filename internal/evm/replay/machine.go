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

	// loaded has each account as the run found it.
	loaded  map[common.Address]types.StateAccount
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
	for _, source := range m.world.sources(k) {
		m.miss(source)
	}
	return value
}

func (m *machine) miss(k key) {
	switch refusal := m.world.base.refused[k]; {
	case refusal != "":
		why := fmt.Sprintf("the endpoint has no state for %s: %s", show.Short(k.address), refusal)
		m.run.refused = cmp.Or(m.run.refused, why)
	case len(m.run.missing) < maxMissing:
		m.run.missing = append(m.run.missing, k)
		m.hooks.OnOpcode = m.forceBranch
	default:
		m.evm.Cancel()
	}
}

func (m *machine) note(k key) common.Hash {
	value := m.read(k)
	m.run.reads[k] = value
	return value
}

// GetBalance is how the EVM looks at a balance, as opposed to adding to it.
func (m *machine) GetBalance(address common.Address) *uint256.Int {
	m.note(balanceKey.of(address))
	return m.StateDB.GetBalance(address)
}

func (m *machine) GetNonce(address common.Address) uint64 {
	m.note(nonceKey.of(address))
	return m.StateDB.GetNonce(address)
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

// Account may give a guess for the balance and the nonce. They are fetched only if the EVM looks at them.
func (r reader) Account(address common.Address) (*types.StateAccount, error) {
	w := r.m.world
	nonce, _ := w.value(nonceKey.of(address))
	code, _ := w.value(codeKey.of(address))
	account := types.StateAccount{
		Nonce:    nonce.Big().Uint64(),
		Balance:  word(w.balance(address)),
		Root:     types.EmptyRootHash,
		CodeHash: code[:],
	}
	r.m.loaded[address] = account
	if r.m.note(accountKey.of(address)) == (common.Hash{}) {
		return nil, nil
	}
	return &account, nil
}

func (r reader) Storage(address common.Address, slot common.Hash) (common.Hash, error) {
	return r.m.note(key{slotKey, address, slot}), nil
}

func (r reader) Code(_ common.Address, hash common.Hash) []byte { return r.m.world.base.codes[hash] }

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
