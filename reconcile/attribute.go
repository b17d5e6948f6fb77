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
		for ; a.Obeys; a = a.Parent {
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
	for _, doubt := range j.tree.Doubts {
		trials[at(doubt.Method)].Detail = doubt.Detail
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

// path leads from the sender to the target of the step.
func (j *judgement) path(s *step) []Hop {
	var actions []*wrapper.Action
	for a := s.by; a != nil; a = a.Parent {
		actions = append(actions, a)
	}
	slices.Reverse(actions)
	var hops []Hop
	add := func(role string, address common.Address) {
		if slices.Contains(j.agents, address) {
			role = "agent"
		}
		if len(hops) == 0 || hops[len(hops)-1].Address != address {
			hops = append(hops, Hop{role, address, j.policy.Names[address]})
		}
	}
	switch {
	case len(actions) == 1 || actions[1].Obeys:
		add("sender", actions[0].Actor)
	case actions[1].Via == wrapper.Via4337:
		add("bundler", actions[0].Actor)
	default:
		add("relayer", actions[0].Actor)
	}
	for _, a := range actions[1:] {
		if a.Role == "" {
			if outer := a.Parent.Calls[0]; len(a.Parent.Calls) == 1 && outer.To != a.Carrier && outer.To != (common.Address{}) {
				add("unknown wrapper", outer.To)
			}
		}
		if a.Via != wrapper.Via3009 {
			add(cmp.Or(a.Role, carrierRole[a.Via]), a.Carrier)
		}
		if a.Via == wrapper.ViaSafe {
			add("Safe", a.Actor)
		} else {
			add("wallet", a.Actor)
		}
	}
	if s.To != (common.Address{}) {
		hops = append(hops, Hop{s.targetRole(), s.To, j.policy.Names[s.To]})
	}
	return hops
}

// carrierRole names the emitter of an action known only from its event.
var carrierRole = map[string]string{wrapper.Via4337: "EntryPoint", wrapper.Via2771: "forwarder", wrapper.ViaSafe: "Safe"}

func (s *step) targetRole() string {
	switch {
	case len(s.meant) > 0 && !s.meant[0].native():
		return "token"
	case len(s.Data) == 0 && !s.Hidden:
		return "recipient"
	}
	return "target"
}
