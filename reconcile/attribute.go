package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// ownActions are the agent's parts of the transaction, by the strongest evidence
// that there is. With no agent, they are whatever the transaction carried.
func (j *judgement) ownActions() []*wrapper.Action {
	if len(j.agents) == 0 {
		if carried := outermost(j.tree.Root, func(a *wrapper.Action) bool {
			return a.Parent != nil && a.Role != "" && a.Via != "" && j.inScope(a)
		}); len(carried) > 0 {
			return carried
		}
		return outermost(j.tree.Root, j.inScope)
	}
	for _, strength := range []wrapper.Strength{wrapper.Proven, wrapper.Indicated} {
		if own := outermost(j.tree.Root, func(a *wrapper.Action) bool {
			return a.Proof.Strength == strength && slices.Contains(j.agents, a.Actor) && j.inScope(a)
		}); len(own) > 0 {
			return own
		}
	}
	if j.ev.Route == ByOwnHash {
		return j.orderedByAgent()
	}
	if j.e.Swept == nil {
		if a := j.tree.Indicate(j.credible); a != nil {
			return []*wrapper.Action{a}
		}
	}
	return nil
}

// inScope narrows a transaction to the one action that the execution is known to mean.
func (j *judgement) inScope(a *wrapper.Action) bool {
	switch {
	case j.e.Swept != nil:
		return a.Path == j.e.Swept.Action
	case j.ev.Route != ByOwnHash:
		return true
	}
	for ; a != nil; a = a.Parent {
		if a.Hash == j.e.TxHash {
			return true
		}
	}
	return false
}

// orderedByAgent covers an owner who reports the Safe's hash for a call that it sent.
func (j *judgement) orderedByAgent() []*wrapper.Action {
	for a := range j.tree.Root.All() {
		if a.Hash != j.e.TxHash {
			continue
		}
		for ; a.SamePrincipal; a = a.Parent {
			if a.Parent.Proof.Strength == wrapper.Proven && slices.Contains(j.agents, a.Parent.Actor) {
				return []*wrapper.Action{a.Parent}
			}
		}
	}
	return nil
}

func outermost(a *wrapper.Action, matches func(*wrapper.Action) bool) (found []*wrapper.Action) {
	if matches(a) {
		return []*wrapper.Action{a}
	}
	for _, call := range a.Calls {
		for _, inner := range call.Inner {
			found = append(found, outermost(inner, matches)...)
		}
	}
	return found
}

// credible reports whether an asset's logs can be believed: anyone can deploy a look-alike.
func (j *judgement) credible(asset common.Address) bool {
	_, known := chains.Known(j.ev.ChainID).Tokens[asset]
	return known || asset == chains.TransferLogger || (j.e.Claim != nil && j.e.Claim.Token == asset)
}

func attribution(a *wrapper.Action) *Attribution {
	strength := Indicated
	if a.Proof.Strength == wrapper.Proven {
		strength = Proven
	}
	return &Attribution{a.Proof.Method, a.Via, strength, a.Actor}
}

// trials tells what each method found. own is the action that was attributed, if any.
func (j *judgement) trials(own *wrapper.Action, accepted bool) []Trial {
	trials := []Trial{
		{Method: wrapper.DirectSender, Detail: "the sender is " + j.policy.name(j.tree.Root.Actor) + ", not the agent"},
		{Method: wrapper.RelayedCalldata, Detail: "no signature of the agent's is in the calldata"},
		{Method: wrapper.RelayedLogs, Detail: "no emitter that can vouch names the agent"},
	}
	if j.ev.Tx == nil {
		trials[1].Detail = "the endpoint did not give the calldata"
	}
	at := func(method string) int {
		return slices.IndexFunc(trials, func(t Trial) bool { return t.Method == method })
	}
	for a := range j.tree.Root.All() {
		switch i := at(a.Proof.Method); {
		case i < 0 || a.Parent == nil:
		case slices.Contains(j.agents, a.Actor) && a.Proof.Strength == wrapper.Named:
			trials[i].Detail = a.Proof.Detail
		case own == nil && !slices.Contains(j.agents, a.Actor):
			trials[i].Detail = fmt.Sprintf("the %s names another wallet, %s", cmp.Or(a.Role, "event"), j.policy.name(a.Actor))
		}
	}
	for _, rejected := range j.tree.Rejected {
		trials[at(rejected.Method)].Detail = rejected.Detail
	}
	if own == nil {
		return trials
	}
	i := at(own.Proof.Method)
	trials[i].Holds, trials[i].Detail = accepted, own.Proof.Detail
	if !accepted {
		trials[i].Detail += "; that only indicates, and strict mode wants proof"
	}
	return slices.Clip(trials[:i+1])
}
