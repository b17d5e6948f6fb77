package wrapper

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

// Indicate looks behind unknown wrappers for weaker signs that an agent acted:
// its name in an acting place, or one of these assets leaving it. It returns nil
// for none, and where a known wrapper names another wallet.
func (t *Tree) Indicate(credible func(asset common.Address) bool) *Action {
	for _, agent := range t.env.Agents {
		for a := range t.Root.All() {
			for _, call := range a.Calls {
				if t.namedIn(a, call, agent) {
					return t.indicated(a, call, agent, Proof{RelayedCalldata, Indicated, fmt.Sprintf(
						"the call to %s, an unknown wrapper, names the agent where a wrapper names who acts", show.Short(call.To))})
				}
			}
		}
		for _, l := range t.Root.Logs {
			if !l.Is(abi.TransferTopic, 3) || l.Party(1) != agent {
				continue
			}
			switch {
			case len(l.Data) != 32 || new(big.Int).SetBytes(l.Data).Sign() == 0:
				t.doubt(RelayedLogs, "log %d is a transfer of nothing from the agent, which anyone can make", l.Index)
			case !credible(l.Address):
				t.doubt(RelayedLogs, "log %d is a transfer from the agent, but %s is neither the claimed token nor a well-known one", l.Index, show.Short(l.Address))
			case t.anothers(l, agent):
				t.doubt(RelayedLogs, "log %d is a transfer from the agent, but inside another wallet's action", l.Index)
			default:
				return t.indicated(t.Root, t.Root.Calls[0], agent, Proof{RelayedLogs, Indicated, fmt.Sprintf(
					"log %d shows %s leaving the agent, behind a wrapper that cannot vouch for it", l.Index, show.Short(l.Address))})
			}
		}
	}
	return nil
}

func (t *Tree) indicated(parent *Action, call *Call, agent common.Address, proof Proof) *Action {
	a := &Action{
		Actor: agent, Via: ViaUnknown, Carrier: call.To, Role: "unknown wrapper", Proof: proof,
		Outcome: parent.OutcomeOf(call), Logs: parent.Logs, Shared: true,
	}
	t.attach(parent, call, a)
	return a
}

func (t *Tree) namedIn(a *Action, call *Call, agent common.Address) bool {
	if len(call.Inner) > 0 || !actsIn(call.Data, agent) {
		return false
	}
	for outer := a; outer != t.Root; outer = outer.Parent {
		if outer.Via != "" {
			return false
		}
	}
	return !t.inert(frame{Call: call, outcome: a.OutcomeOf(call), logs: a.Logs})
}

func (t *Tree) anothers(l Log, agent common.Address) bool {
	for a := range t.Root.All() {
		if a != t.Root && a.Via != "" && a.Actor != agent && a.holds(l) {
			return true
		}
	}
	return false
}

// These take (from, to, …, bytes) like a wrapper, but the first address is passive,
// or the form is a signed one that its own decoder has already turned down.
var notWrappers = slices.Concat([]abi.Func{
	abi.NewFunc("safeTransferFrom(address,address,uint256,bytes)"),
	abi.NewFunc("safeTransferFrom(address,address,uint256,uint256,bytes)"),
	abi.NewFunc("safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)"),
	abi.NewFunc("flashLoan(address,address,uint256,bytes)"),
	forwardOne, forwardMinimal,
}, orderForms[0].atStation, orderForms[2].atStation)

// actsIn reports whether calldata has a wrapper's shape, (who, target, …, bytes),
// bare or as one struct, with the agent as who. A recipient or spender is never so placed.
func actsIn(data []byte, agent common.Address) bool {
	if len(data) < 4 || slices.ContainsFunc(notWrappers, func(f abi.Func) bool { return bytes.HasPrefix(data, f.Selector) }) {
		return false
	}
	args := data[4:]
	if offset, ok := smallWord(args, 0); ok && offset%32 == 0 {
		args = args[offset:]
	}
	if len(args) < 4*32 || common.Hash(args[:32]) != abi.AddressTopic(agent) {
		return false
	}
	if _, small := smallWord(args, 32); small || !bytes.Equal(args[32:44], make([]byte, 12)) {
		return false
	}
	for at := 64; at < min(len(args), 10*32); at += 32 {
		if offset, ok := smallWord(args, at); ok && offset > at && offset%32 == 0 {
			if length, ok := smallWord(args, offset); ok && offset+32+length <= len(args) {
				return true
			}
		}
	}
	return false
}

// smallWord reads a word that could be an offset or a length within data.
func smallWord(data []byte, at int) (int, bool) {
	if at+32 > len(data) {
		return 0, false
	}
	n := new(big.Int).SetBytes(data[at : at+32])
	return int(n.Int64()), n.Cmp(big.NewInt(int64(len(data)))) <= 0
}
