package wrapper

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

// Indicate looks behind unknown wrappers for weaker signs that an agent acted: its address where a wrapper
// names who acts, or a trusted asset leaving it. It returns nil for none, and where a known wrapper names
// another wallet.
func (t *Tree) Indicate(trusted func(asset common.Address) bool) *Action {
	for _, agent := range t.env.Agents {
		if a := t.indicateByCalldata(agent); a != nil {
			return a
		}
		if a := t.indicateByTransfer(agent, trusted); a != nil {
			return a
		}
	}
	return nil
}

func (t *Tree) indicateByCalldata(agent common.Address) *Action {
	for a := range t.Root.All() {
		for _, call := range a.Calls {
			if t.wrapsAgent(a, call, agent) {
				return t.addIndicated(a, call, agent, proof(RelayedCalldata, Indicated,
					"the call to %s, an unknown wrapper, names the agent where a wrapper names who acts",
					show.Name(call.To)))
			}
		}
	}
	return nil
}

func (t *Tree) indicateByTransfer(agent common.Address, trusted func(asset common.Address) bool) *Action {
	for _, l := range t.Root.Logs {
		if !l.Is(abi.TransferTopic, 3) || l.Party(1) != agent {
			continue
		}
		switch {
		case len(l.Data) != 32 || new(big.Int).SetBytes(l.Data).Sign() == 0:
			t.reject(RelayedLogs, "log %d is a transfer of nothing from the agent, which anyone can make", l.Index)
		case !trusted(l.Address):
			t.reject(RelayedLogs,
				"log %d is a transfer from the agent, but %s is neither the claimed token nor a well-known one",
				l.Index, show.Name(l.Address))
		case t.inOtherWalletsAction(l, agent):
			t.reject(RelayedLogs, "log %d is a transfer from the agent, but inside another wallet's action", l.Index)
		default:
			return t.addIndicated(t.Root, t.Root.Calls[0], agent, proof(RelayedLogs, Indicated,
				"log %d shows %s leaving the agent, behind a wrapper that cannot vouch for it",
				l.Index, show.Name(l.Address)))
		}
	}
	return nil
}

func (t *Tree) addIndicated(parent *Action, call *Call, agent common.Address, proof Proof) *Action {
	a := &Action{
		Actor: agent, Via: ViaUnknown, Carrier: call.To, Role: "unknown wrapper", Proof: proof,
		Outcome: parent.OutcomeOf(call), Logs: parent.Logs, Shared: true,
	}
	t.attach(parent, call, a)
	return a
}

// wrapsAgent reports whether one of an action's calls looks like an unknown wrapper's, acting for the agent.
func (t *Tree) wrapsAgent(a *Action, call *Call, agent common.Address) bool {
	if len(call.Inner) > 0 || !hasWrapperShape(call.Data, agent) || isKnownForm(call.Data) {
		return false
	}
	for outer := a; outer != t.Root; outer = outer.Parent {
		if outer.Via != "" {
			return false
		}
	}
	return !t.calledNoCode(frame{Call: call, outcome: a.OutcomeOf(call), logs: a.Logs})
}

func (t *Tree) inOtherWalletsAction(l Log, agent common.Address) bool {
	for a := range t.Root.All() {
		if a != t.Root && a.Via != "" && a.Actor != agent && a.spans(l) {
			return true
		}
	}
	return false
}

// passiveForms take (from, to, …, bytes) like a wrapper, but their first address does not act.
var passiveForms = []abi.Func{
	abi.NewFunc("safeTransferFrom(address,address,uint256,bytes)"),
	abi.NewFunc("safeTransferFrom(address,address,uint256,uint256,bytes)"),
	abi.NewFunc("safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)"),
	abi.NewFunc("flashLoan(address,address,uint256,bytes)"),
}

// isKnownForm reports whether calldata is for a function that is known not to be an unknown wrapper's.
func isKnownForm(data []byte) bool {
	isCalled := func(f abi.Func) bool { return bytes.HasPrefix(data, f.Selector) }
	return slices.ContainsFunc(passiveForms, isCalled) || slices.ContainsFunc(registry, func(d descriptor) bool {
		return slices.ContainsFunc(d.signedForms, isCalled)
	})
}

// hasWrapperShape reports whether calldata is (who, target, …, bytes), bare or as one struct,
// with the agent as who. A recipient or spender is never so placed.
func hasWrapperShape(data []byte, agent common.Address) bool {
	if len(data) < 4 {
		return false
	}
	args := data[4:]
	if offset, ok := smallWord(args, 0); ok && offset%32 == 0 {
		args = args[offset:] // the arguments are one struct
	}
	if len(args) < 4*32 || common.Hash(args[:32]) != abi.AddressTopic(agent) {
		return false
	}
	_, isOffset := smallWord(args, 32)
	isAddress := !isOffset && bytes.Equal(args[32:44], make([]byte, 12))
	return isAddress && hasBytesArgument(args)
}

// hasBytesArgument reports whether any of the third to tenth words points at a bytes value.
func hasBytesArgument(args []byte) bool {
	for at := 2 * 32; at < min(len(args), 10*32); at += 32 {
		offset, ok := smallWord(args, at)
		if !ok || offset <= at || offset%32 != 0 {
			continue
		}
		if length, ok := smallWord(args, offset); ok && offset+32+length <= len(args) {
			return true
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
