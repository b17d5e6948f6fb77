package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// This file has what decoders are written with.

// A frame is one call, as its callee saw it.
type frame struct {
	*Call
	caller  common.Address
	outcome Outcome
	logs    []Log
	// shared is set when logs may include those of other calls.
	shared bool
}

func (t *Tree) isAgent(a common.Address) bool { return slices.Contains(t.env.Agents, a) }

func (t *Tree) trusts(token common.Address) bool {
	return t.env.TrustsAsset != nil && t.env.TrustsAsset(token)
}

// reject notes why something that looked like an agent's action is not one.
func (t *Tree) reject(method, format string, args ...any) {
	t.Rejected = append(t.Rejected, Proof{method, Named, fmt.Sprintf(format, args...)})
}

func proof(method string, strength Strength, format string, args ...any) Proof {
	return Proof{method, strength, fmt.Sprintf(format, args...)}
}

// unsignedProof weighs a name with no signature. It counts for something if the call succeeded,
// since the wallet must then have accepted the order.
func unsignedProof(a *Action, detail string) Proof {
	if a.Outcome == Succeeded && !a.NoCode {
		return Proof{RelayedCalldata, Indicated, detail}
	}
	return Proof{RelayedCalldata, Named, detail}
}

// takeEvent finds the event that ends the frame's action, and marks it used. Among
// siblings that is the first; alone, the last, since inner actions log earlier.
func (t *Tree) takeEvent(f frame, matches func(Log) bool) (event Log, found bool) {
	for _, log := range f.logs {
		if t.used[log.Index] || !matches(log) {
			continue
		}
		event, found = log, true
		if f.shared {
			break
		}
	}
	if found {
		t.used[event.Index] = true
	}
	return event, found
}

// codeLogged reports whether a contract wrote any of these logs. A node writes some even where no code ran.
func (t *Tree) codeLogged(logs []Log) bool {
	chain := chains.Known(t.env.ChainID)
	return slices.ContainsFunc(logs, func(l Log) bool { return !chain.IsSystemLog(l.Log) })
}

// calledNoCode reports whether a call to a wrapper that logs nothing succeeded only
// because there was no code to run.
func (t *Tree) calledNoCode(f frame) bool {
	if f.outcome == Failed || t.codeLogged(f.logs) {
		return false
	}
	has, known := t.env.State.HasCode(f.To)
	return known && !has
}

// unloggedAction starts an action for a wrapper that logs nothing and reverts when its calls do.
func (t *Tree) unloggedAction(f frame, role string, actor common.Address, calls []*Call) *Action {
	a := &Action{
		Actor: actor, Carrier: f.To, Role: role, Calls: calls,
		Outcome: f.outcome, Logs: f.logs, Shared: f.shared, NoCode: t.calledNoCode(f),
	}
	if a.NoCode {
		a.OutcomeSource = "the " + role + " has no code on this chain, so none of its calls ran"
	}
	return a
}

// batchAction is the action of a helper that makes its caller's calls, or nil if there are none.
func (t *Tree) batchAction(f frame, role string, actor common.Address, calls []*Call) []*Action {
	if len(calls) == 0 {
		return nil
	}
	a := t.unloggedAction(f, role, actor, calls)
	a.SamePrincipal = true
	return []*Action{a}
}

// logsBefore is the logs before an event, back to the nearest boundary.
func logsBefore(logs []Log, event Log, boundary func(Log) bool) []Log {
	end := slices.IndexFunc(logs, func(l Log) bool { return l.Index == event.Index })
	start := end
	for start > 0 && !boundary(logs[start-1]) {
		start--
	}
	return logs[start:end]
}

func outcomeOf(succeeded bool) Outcome {
	if succeeded {
		return Succeeded
	}
	return Failed
}

func hiddenCall() []*Call { return []*Call{{Hidden: true, Value: new(big.Int)}} }

// callAt reads the usual (to, value, data) triple.
func callAt(args abi.Value) *Call {
	return &Call{To: args.At(0).Address(), Value: args.At(1).Int(), Data: args.At(2).Bytes()}
}

func callsOf(list abi.Value) (calls []*Call) {
	for _, item := range list.Items() {
		calls = append(calls, callAt(item))
	}
	return calls
}

// eventData decodes a log's data, if it has this first topic and this many in all.
func eventData(l Log, topic common.Hash, topics int, types abi.Types) (abi.Value, bool) {
	if !l.Is(topic, topics) {
		return abi.Value{}, false
	}
	return types.Decode(l.Data)
}

// decodeAny decodes calldata as the first of funcs that fits.
func decodeAny(data []byte, funcs ...abi.Func) (abi.Value, bool) {
	for _, f := range funcs {
		if args, ok := f.Decode(data); ok {
			return args, true
		}
	}
	return abi.Value{}, false
}
