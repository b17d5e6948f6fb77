// Package wrapper takes a transaction apart into the actions that it carried:
// who acted, what they called, whether it worked, and which logs are theirs.
//
// Each wrapper is one file with a descriptor, and one line in the registry in descriptor.go.
package wrapper

import (
	"iter"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/orders"
)

// An Outcome is whether a call took effect.
type Outcome int

// The outcomes. A wrapper that hides failures leaves Unknown.
const (
	Unknown Outcome = iota
	Succeeded
	Failed
)

// The methods of attribution.
const (
	DirectSender    = "direct-sender"
	RelayedCalldata = "relayed-calldata"
	RelayedLogs     = "relayed-logs"
)

// The routes that belong to no wrapper. Each wrapper's descriptor has its own.
const (
	ViaDirect  = "direct"
	ViaUnknown = "unknown-wrapper"
)

// A Strength is how firmly an action is tied to its actor.
type Strength int

// The strengths, weakest first. Anyone can put a name in calldata, which is Named.
const (
	Named Strength = iota
	Indicated
	Proven
)

// A Proof ties an action to its actor.
type Proof struct {
	Method   string
	Strength Strength
	// Detail names the bytes or log that decided.
	Detail string
}

// A Log is a log with its place in the receipt.
type Log struct {
	chains.Log
	Index int
}

// A Call is one message sent by an action.
type Call struct {
	To    common.Address
	Value *big.Int
	Data  []byte
	// Hidden is set when the call is known only from its logs.
	Hidden   bool
	Create   bool
	Delegate bool
	// MayFail is set when the action carries on, silently, if this call fails.
	MayFail bool
	// Inner holds the actions that this call wrapped.
	Inner []*Action
}

// An Action is one account's part of a transaction.
type Action struct {
	// Path identifies the action within its transaction, and starts with its parent's.
	Path   string
	Parent *Action
	Actor  common.Address
	// Via names its [Route]. It is empty for a batching helper, which is nobody's wallet.
	Via string
	// Carrier is the contract that was called to perform the action, and Role what it is.
	// Role is empty for an action that is known only from its event.
	Carrier common.Address
	Role    string
	// SamePrincipal is set when the action is done on its caller's behalf, as a Safe's is
	// on its owner's. It is clear when the caller only relayed it.
	SamePrincipal bool
	Proof         Proof

	Outcome Outcome
	// OutcomeSource says how the outcome was learned, where the status alone did not tell.
	OutcomeSource string
	Revert        []byte
	// NoCode is set when the carrier had no code, so that none of Calls ran.
	NoCode bool

	Calls []*Call
	Logs  []Log
	// Shared is set when Logs may include other actions' logs.
	Shared bool
	// picked is set when Logs are picked from among others', and are not all those of a range.
	picked bool

	// Fee is what a user operation's gas cost, and nil for any other action. Paymaster paid it, unless zero.
	Fee       *big.Int
	Paymaster common.Address

	// Fill is set for an intent: an order that its owner signed, and someone else filled.
	Fill *Fill
	// Prepaid is set for an order that its owner paid for in a transaction of its own.
	Prepaid bool

	// Hash is the user operation's, the Safe's or the order's own hash.
	Hash common.Hash
	// Order identifies the signed order, which any relayer could deliver.
	Order common.Hash
	// Undelivered is set when the order was not used up here.
	Undelivered bool
	// Terms, unless nil, say where the chain shows whether the order can still be used.
	Terms *orders.Terms
}

// All yields the action and everything inside it, outermost first.
func (a *Action) All() iter.Seq[*Action] {
	return func(yield func(*Action) bool) { a.walk(yield) }
}

func (a *Action) walk(yield func(*Action) bool) bool {
	if !yield(a) {
		return false
	}
	for _, call := range a.Calls {
		for _, inner := range call.Inner {
			if !inner.walk(yield) {
				return false
			}
		}
	}
	return true
}

// OutcomeOf is the outcome of one of the action's calls.
func (a *Action) OutcomeOf(call *Call) Outcome {
	if call.MayFail && a.Outcome == Succeeded {
		return Unknown
	}
	return a.Outcome
}

// isWithin reports whether the action, or one around it, is the wallet's.
func (a *Action) isWithin(wallet common.Address) bool {
	for ; a != nil; a = a.Parent {
		if a.Actor == wallet && a.Proof.Strength > Named {
			return true
		}
	}
	return false
}

// spans reports whether the log lies among the action's.
func (a *Action) spans(log Log) bool {
	if a.picked {
		return slices.ContainsFunc(a.Logs, func(l Log) bool { return l.Index == log.Index })
	}
	return len(a.Logs) > 0 && a.Logs[0].Index <= log.Index && log.Index <= a.Logs[len(a.Logs)-1].Index
}
