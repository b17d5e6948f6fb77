package replay

import (
	"sync"
	"sync/atomic"
	"weak"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/reckon/reckon/internal/evm/rpc"
)

// This file reads many slots and balances in one eth_call. A state override replaces each contract's code with a
// program that returns the slots that are wanted of it, and gives an unused address one that collects them.

// maxBulk keeps each program under the 24,576 bytes that code may have, and a call under 2 million gas.
const maxBulk = 250

// collectorAddress is called by the viewer, and not by address zero, since some nodes top up a caller's balance.
var collectorAddress = common.HexToAddress("0x000000000000000000000000007265636b6f6e02")

// maxStrikes is how often a bulk read may fail for a passing reason, such as a rate limit.
const maxStrikes = 3

// bulkSupport is what one endpoint has shown of its bulk reads.
type bulkSupport struct {
	// proven is set once it has given the same answers in bulk as one by one.
	proven  atomic.Bool
	strikes atomic.Int32
}

var bulkSupports sync.Map // weak.Pointer[rpc.Client] to *bulkSupport

func bulkSupportOf(client *rpc.Client) *bulkSupport {
	support, _ := bulkSupports.LoadOrStore(weak.Make(client), &bulkSupport{})
	return support.(*bulkSupport)
}

func (s *bulkSupport) givenUp() bool { return s.strikes.Load() >= maxStrikes }

// judge compares a bulk read with what the standard methods gave for the same keys.
func (s *bulkSupport) judge(r *bulkRead, standard map[key]common.Hash) {
	values := r.values()
	agrees, hasSlot := values != nil, false
	for _, k := range r.keys {
		want, served := standard[k]
		if !served {
			return // the endpoint lacks the state, however it is asked
		}
		agrees = agrees && values[k] == want
		hasSlot = hasSlot || (k.kind == slotKey && want != common.Hash{})
	}
	switch {
	case r.call.Err != nil && r.call.Err.Kind == rpc.Transient:
		s.strikes.Add(1)
	case !agrees:
		s.strikes.Add(maxStrikes)
	case hasSlot: // zeros would also come from an override that clears the storage
		s.proven.Store(true)
	}
}

// canReadInBulk leaves out the storage of ArbOS, whose accounts a node lets nobody override.
func canReadInBulk(k key) bool {
	isArbOS := k.address == arbOSAccount || k.address == filterAccount
	return k.kind == balanceKey || (k.kind == slotKey && !isArbOS)
}

// A bulkRead is one eth_call. Its answer is a word for each of its keys, and then a word of 1.
type bulkRead struct {
	call   *rpc.Call
	keys   []key
	answer hexutil.Bytes
}

type override struct {
	Code hexutil.Bytes `json:"code"`
}

// newBulkRead takes keys of slots and balances. The programs use no opcode that is newer than Byzantium.
func newBulkRead(keys []key, at rpc.Ref) *bulkRead {
	r := &bulkRead{}
	slots := map[common.Address][]key{}
	// The stack holds one flag throughout: whether every contract has answered in full.
	collector := program.New().Push(1)
	for _, k := range keys {
		if k.kind == slotKey {
			slots[k.address] = append(slots[k.address], k)
			continue
		}
		collector.Push(k.address).Op(vm.BALANCE).Push(32 * len(r.keys)).Op(vm.MSTORE)
		r.keys = append(r.keys, k)
	}
	overrides := map[common.Address]override{}
	for contract, own := range slots {
		overrides[contract] = override{slotReader(own)}
		size := 32 * len(own)
		collector.StaticCall(nil, contract, 0, 0, 32*len(r.keys), size).Op(vm.AND)
		collector.Op(vm.RETURNDATASIZE).Push(size).Op(vm.EQ, vm.AND)
		r.keys = append(r.keys, own...)
	}
	end := 32 * len(r.keys)
	collector.Push(end).Op(vm.MSTORE).Return(0, end+32)
	overrides[collectorAddress] = override{collector.Bytes()}
	message := map[string]any{"from": viewer, "to": collectorAddress}
	r.call = rpc.NewCall(&r.answer, "eth_call", message, at, overrides)
	return r
}

// slotReader is a program that returns these slots of the account that it runs in.
func slotReader(keys []key) []byte {
	p := program.New()
	for i, k := range keys {
		p.Push(k.slot[:]).Op(vm.SLOAD).Push(32 * i).Op(vm.MSTORE)
	}
	return p.Return(0, 32*len(keys)).Bytes()
}

// values is nil unless the answer is whole.
func (r *bulkRead) values() map[key]common.Hash {
	end := 32 * len(r.keys)
	if len(r.answer) != end+32 || common.Hash(r.answer[end:]) != wordOf(1) {
		return nil
	}
	values := map[key]common.Hash{}
	for i, k := range r.keys {
		values[k] = common.Hash(r.answer[32*i:])
	}
	return values
}
