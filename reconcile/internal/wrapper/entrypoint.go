package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

// EntryPoints are ERC-4337's canonical ones, 0.6 to 0.9.
var EntryPoints = []common.Address{
	common.HexToAddress("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),
	common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032"),
	common.HexToAddress("0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),
	common.HexToAddress("0x433709009B8330FDa32311DF1C2AFA402eD8D009"),
}

func (t *Tree) isEntryPoint(a common.Address) bool {
	return slices.Contains(EntryPoints, a) || slices.Contains(t.env.EntryPoints, a)
}

// Both layouts start with sender, nonce, initCode and callData.
const (
	unpackedOp = "(address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)"
	packedOp   = "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
)

var (
	handleOps = []abi.Func{
		abi.NewFunc("handleOps(" + unpackedOp + "[],address)"),
		abi.NewFunc("handleOps(" + packedOp + "[],address)"),
	}
	handleAggregatedOps = []abi.Func{
		abi.NewFunc("handleAggregatedOps((" + unpackedOp + "[],address,bytes)[],address)"),
		abi.NewFunc("handleAggregatedOps((" + packedOp + "[],address,bytes)[],address)"),
	}

	userOperationEvent = abi.Topic("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)")
	userOperationData  = abi.NewTypes("(uint256,bool,uint256,uint256)")
	beforeExecution    = abi.Topic("BeforeExecution()")
	opRevertReason     = abi.Topic("UserOperationRevertReason(bytes32,address,uint256,bytes)")
	postOpRevertReason = abi.Topic("PostOpRevertReason(bytes32,address,uint256,bytes)")
	revertReasonData   = abi.NewTypes("(uint256,bytes)")
)

// entryPoint decodes ERC-4337 bundles.
type entryPoint struct{}

func (e entryPoint) unwrap(t *Tree, f frame) (actions []*Action) {
	if !t.isEntryPoint(f.To) {
		return nil
	}
	for _, op := range bundledOps(f.Data) {
		sender, nonce, callData := op.At(0).Address(), op.At(1).Int(), op.At(3).Bytes()
		event, found := t.take(f, func(l Log) bool {
			if l.Address != f.To || !l.Is(userOperationEvent, 4) || l.Party(2) != sender {
				return false
			}
			data, ok := userOperationData.Decode(l.Data)
			return ok && data.At(0).Int().Cmp(nonce) == 0
		})
		a := &Action{
			Actor: sender, Via: Via4337, Carrier: f.To, Outcome: Failed, Undelivered: true,
			Reading: "the EntryPoint never ran the operation",
			Proof:   Proof{RelayedCalldata, Indicated, "the bundle holds an operation in the agent's name, which the EntryPoint did not get to vouch for"},
		}
		if found {
			a = e.witness(t, f.logs, event)
		}
		a.Role = "EntryPoint"
		a.Calls = []*Call{{To: sender, Value: new(big.Int), Data: callData}}
		a.Order = crypto.Keccak256Hash(f.To[:], sender[:], common.BigToHash(nonce).Bytes(), callData)
		actions = append(actions, a)
	}
	return actions
}

func bundledOps(calldata []byte) (ops []abi.Value) {
	if args, ok := decodeAny(calldata, handleOps...); ok {
		return args.At(0).Items()
	}
	if args, ok := decodeAny(calldata, handleAggregatedOps...); ok {
		for _, group := range args.At(0).Items() {
			ops = append(ops, group.At(0).Items()...)
		}
	}
	return ops
}

func (entryPoint) witness(t *Tree, around []Log, event Log) *Action {
	if !event.Is(userOperationEvent, 4) {
		return nil
	}
	sender := event.Party(2)
	data, ok := userOperationData.Decode(event.Data)
	if !ok || !t.isEntryPoint(event.Address) {
		if t.cares(sender) {
			t.doubt(RelayedLogs, "log %d names the agent, but its emitter %s is not a known EntryPoint", event.Index, show.Short(event.Address))
		}
		return nil
	}
	succeeded := data.At(1).Bool()
	a := &Action{
		Actor: sender, Via: Via4337, Carrier: event.Address, Hash: event.Topics[1], Outcome: outcomeOf(succeeded),
		Reading: fmt.Sprintf("log %d, the UserOperationEvent, says success=%t", event.Index, succeeded),
		Proof: Proof{RelayedLogs, Proven, fmt.Sprintf(
			"log %d is a UserOperationEvent from EntryPoint %s, with the agent as its sender", event.Index, show.Short(event.Address))},
		Logs: since(around, event, func(l Log) bool {
			return l.Address == event.Address && (l.Is(beforeExecution, 1) || l.Is(userOperationEvent, 4))
		}),
	}
	for _, l := range slices.Backward(a.Logs) {
		if l.Address == event.Address && (l.Is(opRevertReason, 3) || l.Is(postOpRevertReason, 3)) && l.Topics[1] == a.Hash {
			if reason, ok := revertReasonData.Decode(l.Data); ok {
				a.Revert = reason.At(1).Bytes()
			}
		}
	}
	return a
}
