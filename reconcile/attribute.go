package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// ownActions are the agent's parts of the transaction, by the strongest evidence that there is.
func (j *judgement) ownActions() []*wrapper.Action {
	if len(j.agents) == 0 {
		return j.anyonesActions()
	}
	for _, strength := range []wrapper.Strength{wrapper.Proven, wrapper.Indicated} {
		own := outermost(j.tree.Root, func(a *wrapper.Action) bool {
			return a.Proof.Strength == strength && slices.Contains(j.agents, a.Actor) && j.inScope(a)
		})
		if len(own) > 0 {
			return own
		}
	}
	switch {
	case j.ev.Route == ByOwnHash:
		return j.orderedByAgent()
	case j.e.Swept != nil:
		return nil
	case j.ownHash() != common.Hash{} && j.holds(j.isAgentsOrder):
		detail := "the agent's order in it is not " + show.Short(j.ownHash()) + ", the one that is reported"
		j.tree.Rejected = append(j.tree.Rejected, wrapper.Proof{Method: wrapper.RelayedLogs, Detail: detail})
		return nil
	}
	if a := j.tree.Indicate(j.trustsAsset); a != nil {
		return []*wrapper.Action{a}
	}
	return nil
}

// anyonesActions is for an execution with no agent: the wallets' actions that the transaction
// relayed, or else the transaction itself.
func (j *judgement) anyonesActions() []*wrapper.Action {
	relayed := outermost(j.tree.Root, func(a *wrapper.Action) bool {
		return a.Parent != nil && a.Role != "" && a.Via != "" && j.inScope(a)
	})
	if len(relayed) > 0 {
		return relayed
	}
	return outermost(j.tree.Root, j.inScope)
}

// ownHash is the hash by which the execution names its action, or zero if it names only a transaction.
func (j *judgement) ownHash() common.Hash {
	if j.ev.Route == ByOwnHash {
		return j.e.TxHash
	}
	if uid := common.FromHex(j.e.OrderUID); len(uid) >= common.HashLength {
		return common.Hash(uid)
	}
	return common.Hash{}
}

func (j *judgement) holds(matches func(*wrapper.Action) bool) bool {
	return len(outermost(j.tree.Root, matches)) > 0
}

func (j *judgement) isAgentsOrder(a *wrapper.Action) bool {
	return a.Fill != nil && slices.Contains(j.agents, a.Actor)
}

// inScope narrows a transaction to the one action that the execution is known to mean.
func (j *judgement) inScope(a *wrapper.Action) bool {
	own := j.ownHash()
	switch {
	case j.e.Swept != nil:
		return a.Path == j.e.Swept.Action
	case own == common.Hash{}:
		return true
	case j.ev.Route != ByOwnHash && !j.holds(func(a *wrapper.Action) bool { return a.Hash == own }):
		// The transaction may have placed the order, or cancelled it.
		return a.Fill == nil
	}
	for ; a != nil; a = a.Parent {
		if a.Hash == own {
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

// trustsAsset reports whether an asset's logs can be believed: anyone can deploy a look-alike.
func (j *judgement) trustsAsset(asset common.Address) bool {
	_, known := chains.Known(j.ev.ChainID).Tokens[asset]
	return known || asset == chains.TransferLogger || (j.e.Claim != nil && j.e.Claim.Token == asset)
}

// describeAttribution says whose the action is, how that is known, and by what path it reached its target.
func (j *judgement) describeAttribution() {
	first := j.finding.steps[0]
	j.Path = j.path(first)
	for a := first.by; a.Parent != nil && j.ActionFacts.RelayedFor == (common.Address{}); a = a.Parent {
		if a.Actor != j.tree.Root.Actor {
			j.ActionFacts.RelayedFor = a.Actor
		}
	}
	if len(j.agents) == 0 {
		j.note("attribution", "skipped: neither the record nor --agent names the agent")
		return
	}
	a := first.top
	j.Attribution = &Attribution{Method: a.Proof.Method, Via: a.Via, Strength: Indicated, Agent: a.Actor}
	if a.Proof.Strength == wrapper.Proven {
		j.Attribution.Strength = Proven
	}
	j.Tried = j.trials(a, true)
}

// trials tells what each method found. own is the action that was attributed, if any.
func (j *judgement) trials(own *wrapper.Action, accepted bool) []Trial {
	sender := j.name(j.tree.Root.Actor)
	trials := []Trial{
		{Method: wrapper.DirectSender, Detail: "the sender is " + sender + ", not the agent"},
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
			source := cmp.Or(a.Role, "event")
			trials[i].Detail = fmt.Sprintf("the %s names another wallet, %s", source, j.name(a.Actor))
		}
	}
	for _, rejected := range j.tree.Rejected {
		trials[at(rejected.Method)].Detail = rejected.Detail
	}
	if own == nil {
		return trials
	}
	i := at(own.Proof.Method)
	trials[i].Holds = accepted
	trials[i].Detail = own.Proof.Detail
	if !accepted {
		trials[i].Detail += "; that only indicates, and strict mode wants proof"
	}
	return slices.Clone(trials[:i+1])
}
