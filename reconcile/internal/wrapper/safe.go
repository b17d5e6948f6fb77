package wrapper

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
)

var (
	execTransaction = abi.NewFunc("execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)")
	execFromModule  = []abi.Func{
		abi.NewFunc("execTransactionFromModule(address,uint256,bytes,uint8)"),
		abi.NewFunc("execTransactionFromModuleReturnData(address,uint256,bytes,uint8)"),
		// Zodiac Roles, versions 1 and 2.
		abi.NewFunc("execTransactionWithRole(address,uint256,bytes,uint8,uint16,bool)"),
		abi.NewFunc("execTransactionWithRole(address,uint256,bytes,uint8,bytes32,bool)"),
		abi.NewFunc("execTransactionWithRoleReturnData(address,uint256,bytes,uint8,bytes32,bool)"),
	}

	safeSuccess   = abi.Topic("ExecutionSuccess(bytes32,uint256)")
	safeFailure   = abi.Topic("ExecutionFailure(bytes32,uint256)")
	moduleSuccess = abi.Topic("ExecutionFromModuleSuccess(address)")
	moduleFailure = abi.Topic("ExecutionFromModuleFailure(address)")

	safeEventNames = map[common.Hash]string{
		safeSuccess: "ExecutionSuccess", safeFailure: "ExecutionFailure",
		moduleSuccess: "ExecutionFromModuleSuccess", moduleFailure: "ExecutionFromModuleFailure",
	}
)

// safe decodes a transaction that a Safe's owners signed.
type safe struct{}

func (s safe) unwrap(t *Tree, f frame) []*Action {
	args, ok := execTransaction.Decode(f.Data)
	if !ok {
		return nil
	}
	var a *Action
	event, found := t.take(f, func(l Log) bool { return l.Address == f.To && safeHash(l) != (common.Hash{}) })
	switch {
	case found:
		a = s.within(t, f, event)
	case f.outcome == Succeeded:
		return nil // a Safe always logs, so this is something else
	default:
		a = refusedSafeCall(f.To)
	}
	a.Role, a.Obeys, a.Calls = "Safe", true, safeCall(args)
	// Type 0 and 1 signatures cover no nonce, so the same bytes can mean another transaction.
	if signatures := args.At(9).Bytes(); len(signatures) >= 65 && signatures[64] > 1 {
		a.Order = crypto.Keccak256Hash(f.To[:], signatures)
	}
	return []*Action{a}
}

// within is witness for a known frame, all of whose logs are the Safe's unless it has siblings.
func (s safe) within(t *Tree, f frame, event Log) *Action {
	a := s.witness(t, f.logs, event)
	if a.Shared = f.shared; !f.shared {
		a.Logs = since(f.logs, event, func(Log) bool { return false })
	}
	return a
}

func (safe) witness(_ *Tree, around []Log, event Log) *Action {
	hash := safeHash(event)
	if hash == (common.Hash{}) && !isModuleEvent(event) {
		return nil
	}
	topic := event.Topics[0]
	return &Action{
		Actor: event.Address, Via: ViaSafe, Carrier: event.Address, Hash: hash,
		Outcome: outcomeOf(topic == safeSuccess || topic == moduleSuccess),
		Reading: fmt.Sprintf("log %d is the Safe's %s", event.Index, safeEventNames[topic]),
		Proof:   Proof{RelayedLogs, Proven, fmt.Sprintf("log %d is %s, emitted by the agent's own account", event.Index, safeEventNames[topic])},
		Logs: since(around, event, func(l Log) bool {
			return l.Address == event.Address && isModuleEvent(l) == isModuleEvent(event) && (isModuleEvent(l) || safeHash(l) != common.Hash{})
		}),
		Shared: true,
	}
}

// safeModule decodes a call made as a Safe's module, or through one.
type safeModule struct{}

func (safeModule) unwrap(t *Tree, f frame) []*Action {
	args, ok := decodeAny(f.Data, execFromModule...)
	if !ok {
		return nil
	}
	// A modifier such as Roles echoes the Safe's event, so look past it first.
	event, found := t.take(f, func(l Log) bool { return isModuleEvent(l) && l.Party(1) == f.To })
	if !found {
		event, found = t.take(f, func(l Log) bool { return isModuleEvent(l) && l.Address == f.To && l.Party(1) == f.caller })
	}
	var a *Action
	switch {
	case found:
		a = safe{}.within(t, f, event)
	case f.outcome == Succeeded:
		return nil
	default:
		a = refusedSafeCall(f.To)
	}
	a.Carrier, a.Role, a.Obeys, a.Calls = f.To, "Safe", true, safeCall(args)
	if a.Actor != f.To {
		a.Role = "module"
	}
	return []*Action{a}
}

func refusedSafeCall(account common.Address) *Action {
	return &Action{
		Actor: account, Via: ViaSafe, Carrier: account, Outcome: Failed, Undelivered: true,
		Proof: Proof{RelayedCalldata, Indicated, "the call asks the agent's own Safe to execute, but it reverted, so no event vouches for it"},
	}
}

// safeCall reads (to, value, data, operation).
func safeCall(args abi.Value) []*Call {
	call := callAt(args, 0)
	call.Delegate = args.At(3).Int().Sign() != 0
	return []*Call{call}
}

// safeHash is the Safe's own hash for a transaction: in the data up to 1.3, a topic since.
func safeHash(l Log) common.Hash {
	switch {
	case l.Is(safeSuccess, 2), l.Is(safeFailure, 2):
		return l.Topics[1]
	case (l.Is(safeSuccess, 1) || l.Is(safeFailure, 1)) && len(l.Data) >= 32:
		return common.BytesToHash(l.Data[:32])
	}
	return common.Hash{}
}

func isModuleEvent(l Log) bool { return l.Is(moduleSuccess, 2) || l.Is(moduleFailure, 2) }
