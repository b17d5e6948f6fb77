package wrapper

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

// account is what a smart account, or an EIP-7702 wallet, is told to do: by its own user operation,
// by itself, or by a sponsor. It proves nothing itself, so it has no route.
var account = descriptor{name: "smart account", decodeCall: decodeAccountCall}

var (
	executeOne       = abi.NewFunc("execute(address,uint256,bytes)")
	executeCalls     = abi.NewFunc("executeBatch((address,uint256,bytes)[])")
	executeUnvalued  = abi.NewFunc("executeBatch(address[],bytes[])")
	executeColumns   = abi.NewFunc("executeBatch(address[],uint256[],bytes[])")
	executeCall      = abi.NewFunc("execute((address,uint256,bytes))")
	executeSigned    = abi.NewFunc("execute((address,uint256,bytes)[],bytes)")
	executeModal     = abi.NewFunc("execute(bytes32,bytes)")
	executeOperation = []abi.Func{
		abi.NewFunc("execute(address,uint256,bytes,uint8)"),
		abi.NewFunc("executeUserOp(address,uint256,bytes,uint8)"),
		abi.NewFunc("executeUserOpWithErrorString(address,uint256,bytes,uint8)"),
	}
	callList = abi.NewTypes("((address,uint256,bytes)[])")

	// executeUserOp, before an operation's calldata, has the EntryPoint pass the account the whole operation.
	executeUserOp = abi.NewFunc("executeUserOp(" + packedOp + ",bytes32)").Selector
)

func decodeAccountCall(t *Tree, f frame) []*Action {
	if f.caller != f.To && !t.isAgent(f.To) {
		return nil // a stranger's contract may mean anything by these selectors
	}
	data := f.Data
	if f.caller == f.To {
		data = bytes.TrimPrefix(data, executeUserOp)
	}
	actions := t.batchAction(f, "wallet", f.To, accountCalls(data))
	if len(actions) == 0 || f.caller == f.To {
		return actions
	}
	a := actions[0]
	a.Via = ViaUnknown
	a.SamePrincipal = false
	a.Proof = unsignedProof(a,
		"the call tells the agent's own account to execute, but carries no signature that reckon can check")
	return actions
}

func accountCalls(data []byte) []*Call {
	if args, ok := executeOne.Decode(data); ok {
		return []*Call{callAt(args)}
	}
	if args, ok := executeCall.Decode(data); ok {
		return []*Call{callAt(args.At(0))}
	}
	if args, ok := decodeAny(data, executeCalls, executeSigned); ok {
		return callsOf(args.At(0))
	}
	if args, ok := decodeAny(data, executeOperation...); ok {
		return safeCall(args)
	}
	if args, ok := executeUnvalued.Decode(data); ok {
		return zipCalls(args.At(0).Items(), nil, args.At(1).Items())
	}
	if args, ok := executeColumns.Decode(data); ok {
		return zipCalls(args.At(0).Items(), args.At(1).Items(), args.At(2).Items())
	}
	if args, ok := executeModal.Decode(data); ok {
		return modalCalls(args.At(0).Hash(), args.At(1).Bytes())
	}
	return nil
}

// zipCalls joins parallel arrays. An empty list of values means none is sent.
func zipCalls(targets, values, data []abi.Value) (calls []*Call) {
	if len(data) != len(targets) || (len(values) != 0 && len(values) != len(targets)) {
		return nil
	}
	for i, target := range targets {
		call := &Call{To: target.Address(), Value: new(big.Int), Data: data[i].Bytes()}
		if len(values) > 0 {
			call.Value = values[i].Int()
		}
		calls = append(calls, call)
	}
	return calls
}

// modalCalls reads ERC-7579 and ERC-7821. The mode's first byte is single or
// batch, and its second whether failures are ignored.
func modalCalls(mode common.Hash, data []byte) (calls []*Call) {
	switch {
	case mode[0] == 0 && len(data) >= 52:
		to, value := common.BytesToAddress(data[:20]), new(big.Int).SetBytes(data[20:52])
		calls = []*Call{{To: to, Value: value, Data: data[52:]}}
	case mode[0] == 1:
		if args, ok := callList.Decode(data); ok {
			calls = callsOf(args.At(0))
		}
	}
	for _, call := range calls {
		call.MayFail = mode[1] != 0
	}
	return calls
}
