package wrapper

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

const viaSafe = "safe"

var safeRoute = Route{Via: viaSafe, CarrierRole: "Safe", WalletRole: "Safe"}

// safe is a transaction that a Safe's owners signed. Its log decoder reads a module's events too,
// since either kind of call may be nested in the other.
var safe = descriptor{
	name:       "Safe",
	routes:     []Route{safeRoute},
	decodeCall: decodeSafeTransaction,
	decodeLog:  decodeSafeEvent,
	events:     []event{{topic: safeSuccess, wallet: asEmitter}, {topic: safeFailure, wallet: asEmitter}},
	nonces:     safeNonces,
	ownHash:    &ownHash{topics: []common.Hash{safeSuccess, safeFailure}, read: safeHash},
}

var (
	execTransaction = abi.NewFunc(
		"execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)")

	safeSuccess = abi.Topic("ExecutionSuccess(bytes32,uint256)")
	safeFailure = abi.Topic("ExecutionFailure(bytes32,uint256)")

	safeEventNames = map[common.Hash]string{
		safeSuccess:   "ExecutionSuccess",
		safeFailure:   "ExecutionFailure",
		moduleSuccess: "ExecutionFromModuleSuccess",
		moduleFailure: "ExecutionFromModuleFailure",
	}
)

func decodeSafeTransaction(t *Tree, f frame) []*Action {
	args, ok := execTransaction.Decode(f.Data)
	if !ok {
		return nil
	}
	event, found := t.takeEvent(f, func(l Log) bool { return l.Address == f.To && isSafeEvent(l) })
	a := safeAction(t, f, args, event, found)
	if a == nil {
		return nil
	}
	// Type 0 and 1 signatures cover no nonce, so the same bytes can mean another transaction.
	if signatures := args.At(9).Bytes(); len(signatures) >= 65 && signatures[64] > 1 {
		a.Order = crypto.Keccak256Hash(f.To[:], signatures)
	}
	return []*Action{a}
}

// safeAction is what a Safe did when it was asked to make the call in args. It is nil if the callee is no Safe.
func safeAction(t *Tree, f frame, args abi.Value, event Log, logged bool) *Action {
	var a *Action
	switch {
	case logged:
		a = decodeSafeEvent(t, f.logs, event)
		a.Shared = f.shared
		if !f.shared {
			// With no sibling calls, all of the frame's logs are the Safe's.
			a.Logs = logsBefore(f.logs, event, func(Log) bool { return false })
		}
	case f.outcome == Succeeded:
		return nil // a Safe always logs, so this is something else
	default:
		a = &Action{Actor: f.To, Via: viaSafe, Carrier: f.To, Outcome: Failed, Undelivered: true}
		a.Proof = proof(RelayedCalldata, Indicated,
			"the call asks the agent's own Safe to execute, but it reverted, so no event vouches for it")
	}
	a.Role = "Safe"
	a.SamePrincipal = true
	a.Calls = safeCall(args)
	return a
}

func decodeSafeEvent(_ *Tree, around []Log, event Log) *Action {
	isSameKind := isSafeEvent
	if isModuleEvent(event) {
		isSameKind = isModuleEvent
	}
	if !isSameKind(event) {
		return nil
	}
	topic := event.Topics[0]
	name := safeEventNames[topic]
	endsEarlierAction := func(l Log) bool { return l.Address == event.Address && isSameKind(l) }
	return &Action{
		Actor: event.Address, Via: viaSafe, Carrier: event.Address, Hash: safeHash(event.Log),
		Outcome:       outcomeOf(topic == safeSuccess || topic == moduleSuccess),
		OutcomeSource: fmt.Sprintf("log %d is the Safe's %s", event.Index, name),
		Proof: proof(RelayedLogs, Proven,
			"log %d is %s, emitted by the agent's own account", event.Index, name),
		Logs:   logsBefore(around, event, endsEarlierAction),
		Shared: true,
	}
}

// safeCall reads (to, value, data, operation).
func safeCall(args abi.Value) []*Call {
	call := callAt(args)
	call.Delegate = args.At(3).Int().Sign() != 0
	return []*Call{call}
}

// safeHash is the Safe's own hash for a transaction: in the data up to 1.3, a topic since.
func safeHash(l chains.Log) common.Hash {
	switch {
	case l.Is(safeSuccess, 2), l.Is(safeFailure, 2):
		return l.Topics[1]
	case (l.Is(safeSuccess, 1) || l.Is(safeFailure, 1)) && len(l.Data) >= 32:
		return common.BytesToHash(l.Data[:32])
	}
	return common.Hash{}
}

func isSafeEvent(l Log) bool { return safeHash(l.Log) != common.Hash{} }

func safeNonces(_ Env, wallet common.Address) []chains.View {
	return []chains.View{{To: wallet, Data: abi.NewFunc("nonce()").Selector}}
}
