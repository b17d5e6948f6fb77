package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/render/show"
)

const via4337 = "erc-4337"

// entryPoint is ERC-4337's bundle of user operations.
var entryPoint = descriptor{
	name:       "ERC-4337",
	routes:     []Route{{Via: via4337, SenderRole: "bundler", CarrierRole: "EntryPoint"}},
	decodeCall: decodeBundle,
	decodeLog:  decodeOperationEvent,
	events:     []event{{topic: userOperationEvent, wallet: inTopic2}},
	nonces:     operationNonces,
	ownHash: &ownHash{
		topics:   []common.Hash{userOperationEvent},
		read:     operationHash,
		emitters: func(env Env) []common.Address { return slices.Concat(EntryPoints, env.EntryPoints) },
	},
}

// EntryPoints are the canonical ones, 0.6 to 0.9.
var EntryPoints = []common.Address{
	common.HexToAddress("0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789"),
	common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032"),
	common.HexToAddress("0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108"),
	common.HexToAddress("0x433709009B8330FDa32311DF1C2AFA402eD8D009"),
}

var getOperationNonce = abi.NewFunc("getNonce(address,uint192)")

// operationNonces reads key 0, which most accounts use. There are too many others to read.
func operationNonces(env Env, wallet common.Address) (views []chains.View) {
	for _, contract := range slices.Concat(EntryPoints, env.EntryPoints) {
		views = append(views, chains.View{To: contract, Data: getOperationNonce.Encode(wallet, 0)})
	}
	return views
}

func isEntryPoint(env Env, a common.Address) bool {
	return slices.Contains(EntryPoints, a) || slices.Contains(env.EntryPoints, a)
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

func decodeBundle(t *Tree, f frame) (actions []*Action) {
	if !isEntryPoint(t.env, f.To) {
		return nil
	}
	for _, op := range bundledOps(f.Data) {
		sender := op.At(0).Address()
		nonce := op.At(1).Int()
		callData := op.At(3).Bytes()
		event, found := t.takeEvent(f, func(l Log) bool {
			if l.Address != f.To || !l.Is(userOperationEvent, 4) || l.Party(2) != sender {
				return false
			}
			data, ok := userOperationData.Decode(l.Data)
			return ok && data.At(0).Int().Cmp(nonce) == 0
		})
		a := operationNeverRun(f.To, sender)
		if found {
			a = decodeOperationEvent(t, f.logs, event)
		}
		a.Role = "EntryPoint"
		a.Calls = []*Call{{To: sender, Value: new(big.Int), Data: callData}}
		a.Order = crypto.Keccak256Hash(f.To[:], sender[:], common.BigToHash(nonce).Bytes(), callData)
		a.Terms = orders.Operation(f.To, sender, nonce)
		actions = append(actions, a)
	}
	return actions
}

func operationNeverRun(contract, sender common.Address) *Action {
	return &Action{
		Actor: sender, Via: via4337, Carrier: contract, Outcome: Failed, Undelivered: true,
		OutcomeSource: "the EntryPoint never ran the operation",
		Proof: proof(RelayedCalldata, Indicated,
			"the bundle holds an operation in the agent's name, which the EntryPoint did not get to vouch for"),
	}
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

func decodeOperationEvent(t *Tree, around []Log, event Log) *Action {
	if !event.Is(userOperationEvent, 4) {
		return nil
	}
	sender, emitter := event.Party(2), event.Address
	data, ok := userOperationData.Decode(event.Data)
	if !ok || !isEntryPoint(t.env, emitter) {
		if t.isAgent(sender) {
			t.reject(RelayedLogs, "log %d names the agent, but its emitter %s is not a known EntryPoint",
				event.Index, show.Name(emitter))
		}
		return nil
	}
	succeeded := data.At(1).Bool()
	a := &Action{
		Actor: sender, Via: via4337, Carrier: emitter, Hash: event.Topics[1], Outcome: outcomeOf(succeeded),
		OutcomeSource: fmt.Sprintf("log %d, the UserOperationEvent, says success=%t", event.Index, succeeded),
		Proof: proof(RelayedLogs, Proven,
			"log %d is a UserOperationEvent from EntryPoint %s, with the agent as its sender",
			event.Index, show.Name(emitter)),
		Logs: logsBefore(around, event, func(l Log) bool {
			return l.Address == emitter && (l.Is(beforeExecution, 1) || l.Is(userOperationEvent, 4))
		}),
	}
	a.Fee = data.At(2).Int()
	a.Paymaster = event.Party(3)
	a.Revert = operationRevert(a)
	return a
}

// operationRevert is the first revert data that the EntryPoint logged for the operation, or nil.
func operationRevert(a *Action) []byte {
	for _, l := range a.Logs {
		isReason := l.Is(opRevertReason, 3) || l.Is(postOpRevertReason, 3)
		if !isReason || l.Address != a.Carrier || l.Topics[1] != a.Hash {
			continue
		}
		if reason, ok := revertReasonData.Decode(l.Data); ok {
			return reason.At(1).Bytes()
		}
	}
	return nil
}

func operationHash(l chains.Log) common.Hash {
	if !l.Is(userOperationEvent, 4) {
		return common.Hash{}
	}
	return l.Topics[1]
}
