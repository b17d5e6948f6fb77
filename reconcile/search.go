package reconcile

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// This file serves whoever searches the chain: where to look, and whether a
// candidate is what was looked for. A candidate's evidence must be complete; see Needs.

// Traces selects the logs that a wallet's relayed actions would leave.
func Traces(wallet common.Address) []chains.Filter { return wrapper.Traces(wallet) }

// Nonces lists the views whose values rise with a wallet's relayed actions, for where logs cost too much.
func (t Trust) Nonces(wallet common.Address) []chains.View { return wrapper.Nonces(t.env(nil), wallet) }

// KnownStations lists the gas stations that are believed.
func (t Trust) KnownStations() []common.Address { return slices.Concat(wrapper.Stations, t.Stations) }

// KnownEntryPoints lists the ERC-4337 EntryPoints that are believed.
func (t Trust) KnownEntryPoints() []common.Address {
	return slices.Concat(wrapper.EntryPoints, t.EntryPoints)
}

// OwnHashFilters select the events that could carry these hashes as a user operation's,
// a Safe's or an order's. The last is for any wallet, and suits only a short span.
func (t Trust) OwnHashFilters(hashes []common.Hash, agents []common.Address) []chains.Filter {
	return wrapper.OwnHashFilters(t.env(agents), hashes)
}

func (t Trust) env(agents []common.Address) wrapper.Env {
	return wrapper.Env{
		Agents:      agents,
		Stations:    t.Stations,
		EntryPoints: t.EntryPoints,
		Forwarders:  t.Forwarders,
		Multicalls:  t.Multicalls,
	}
}

// OwnHash is the hash by which a log knows its user operation, Safe transaction or order, or zero.
func OwnHash(l chains.Log) common.Hash { return wrapper.OwnHash(l) }

// Actions lists the proven actions of e's agent in a transaction, for [Swept]. What others may have taken from it
// there is one more.
// A transaction that cannot be read counts as one, so that a sweep shows it.
func Actions(e *Execution, ev *Evidence, p Policy) (actions []string) {
	j := judge(e, ev, p)
	if j.crashed {
		return []string{wrapper.RootPath}
	}
	if j.tree != nil && len(j.takings()) > 0 {
		actions = append(actions, takenPath)
	}
	if j.Attribution == nil || j.Attribution.Strength != Proven {
		return actions
	}
	for _, s := range j.steps {
		// Anyone can send a copy of a signed order, and have it revert.
		// An order that was paid for earlier is listed as the transaction that paid.
		if !s.top.Undelivered && !s.top.Prepaid {
			actions = append(actions, s.top.Path)
		}
	}
	return slices.Compact(actions)
}

// Effects names the effects of the agent's proven action that bear out e's claim.
// Two executions with a name in common may be claiming the same thing.
func Effects(e *Execution, ev *Evidence, p Policy) []string {
	return judge(e, ev, p).effectsIf(Proven)
}

// IndicatedEffects is [Effects] for an action that is only indicated, whether or not the policy is strict.
func IndicatedEffects(e *Execution, ev *Evidence, p Policy) []string {
	p.Strict = false
	return judge(e, ev, p).effectsIf(Indicated)
}

func (r *Result) effectsIf(strength string) (names []string) {
	if r.Attribution != nil && r.Attribution.Strength == strength {
		for _, name := range r.facts().Effects {
			names = append(names, r.Landed.Hex()+name)
		}
	}
	return names
}

// Delivers reports whether the transaction used up a signed order; see [Missing].
func Delivers(e *Execution, ev *Evidence, p Policy, order common.Hash) bool {
	j := judge(e, ev, p)
	if j.tree == nil {
		return false
	}
	for a := range j.tree.Root.All() {
		if a.Order == order && !a.Undelivered && (a.Outcome != wrapper.Unknown || j.facts().TookEffect) {
			return true
		}
	}
	return false
}

// SameCall reports whether the transaction that took e's nonce is e's own call
// sent again. With neither the original nor a claim to go by, it is unless it
// has the shape of a cancellation: nothing, sent to oneself, or a revocation.
func SameCall(e *Execution, ev *Evidence, p Policy) bool {
	j := newJudgement(e, ev, p)
	original, next := j.ev.Broadcast, j.ev.Tx
	switch {
	case next == nil:
		return false
	case original != nil && original.Readable() && next.Readable():
		sameValue := fmt.Sprint(original.Value) == fmt.Sprint(next.Value) // either may be nil
		return sameValue && reflect.DeepEqual(original.To, next.To) && bytes.Equal(original.Input, next.Input)
	case j.e.Claim == nil || j.claimErr != nil:
		return !next.Empty() && !isRevocation(next.Input)
	}
	j = j.run()
	switch j.finding.match {
	case failed:
		mayHaveTried := !j.kind.aboutCalls && slices.ContainsFunc(j.steps, (*step).opaque)
		return mayHaveTried || j.claimAskedFor(j.steps)
	case movedNothing, mismatched:
		return j.claimAskedFor(j.steps)
	}
	return len(j.steps) > 0
}

var revoking = []abi.Func{abi.Approve, abi.NewFunc("setApprovalForAll(address,bool)")}

// isRevocation is true of what an operator sends by hand after a theft, whatever was waiting with that nonce.
func isRevocation(input []byte) bool {
	const size = 4 + 2*common.HashLength
	calls := func(f abi.Func) bool { return bytes.HasPrefix(input, f.Selector) }
	return len(input) == size && common.BytesToHash(input) == common.Hash{} && slices.ContainsFunc(revoking, calls)
}

// Claims reports whether the result rests on this effect, named as by [Effects], and could rest on no other.
func (r *Result) Claims(effect string) bool {
	return len(r.facts().Effects) == 1 && r.Landed.Hex()+r.facts().Effects[0] == effect
}

func (r *Result) touches(action string) bool { return overlaps(r.facts().Paths, action) }

func overlaps(actions []string, action string) bool {
	return slices.ContainsFunc(actions, func(a string) bool {
		return strings.HasPrefix(a, action) || strings.HasPrefix(action, a)
	})
}

// claimFitsSeveral reports whether the claim could rest on any of several effects, as in a batch of equal transfers.
func (r *Result) claimFitsSeveral() bool { return len(r.facts().Effects) > 1 && r.Claimed != "" }
