package reconcile

import (
	"math/big"
	"slices"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// This file has the rule for [Taken]: something of value left the wallet, and no action of the agent's moved it.

// takenPath stands in the place of an action for what others took in a transaction. See [Swept].
const takenPath = "taken"

// takings lists the transfers from the agent that are not its own doing, whether or not they are real.
func (j *judgement) takings() (list []effects.Effect) {
	var own, others []*wrapper.Action
	for a := range j.tree.Root.All() {
		switch isAgents := slices.Contains(j.agents, a.Actor); {
		case a.Proof.Strength == wrapper.Named || a.Via == wrapper.ViaUnknown || a.Outcome == wrapper.Failed:
		case isAgents:
			own = append(own, a)
		case a.Parent != nil:
			others = append(others, a)
		}
	}
	for _, log := range j.tree.Root.Logs {
		holdsIt := func(a *wrapper.Action) bool {
			return slices.ContainsFunc(a.Logs, func(l wrapper.Log) bool { return l.Index == log.Index })
		}
		// What lies outside every action, as a paymaster's charge does, belongs with the agent's.
		if slices.ContainsFunc(own, holdsIt) || (j.actsInIt() && !slices.ContainsFunc(others, holdsIt)) {
			continue
		}
		list = append(list, filter(effects.InLog(log.Log), func(e effects.Effect) bool {
			movesValue := e.Kind == effects.Transfer && e.Amount.Sign() > 0 && e.From != e.To
			return movesValue && slices.Contains(j.agents, e.From)
		})...)
	}
	return list
}

// actsInIt reports whether an action of the agent's ran, even if it then failed.
func (j *judgement) actsInIt() bool {
	return j.holds(func(a *wrapper.Action) bool {
		return a.Proof.Strength == wrapper.Proven && !a.Undelivered && slices.Contains(j.agents, a.Actor)
	})
}

var balanceOfID = abi.NewFunc("balanceOf(address,uint256)")

// wasOfValue is false of a look-alike's transfer, and of one that the token's own balances belie.
// Anyone can deploy a token that logs transfers from any wallet.
func (j *judgement) wasOfValue(e effects.Effect) bool {
	if j.trustsAsset(e.Asset) || e.Asset == effects.Native {
		return true
	}
	if e.TokenID == nil && j.unit(e.Asset, true).LookAlike {
		return false
	}
	views := [][]byte{abi.BalanceOf.Encode(e.From)}
	if e.TokenID != nil {
		views = append(views, balanceOfID.Encode(e.From, e.TokenID))
	}
	return slices.ContainsFunc(views, func(data []byte) bool {
		before, knownBefore := j.state.view(Query{To: e.Asset, Data: data, When: BeforeBlock, Optional: true})
		after, knownAfter := j.state.view(Query{To: e.Asset, Data: data, When: AfterBlock, Optional: true})
		return !knownBefore || !knownAfter || new(big.Int).SetBytes(after).Cmp(new(big.Int).SetBytes(before)) < 0
	})
}

// judgeTaken is for what a sweep found under takenPath.
func (j *judgement) judgeTaken() {
	taken := filter(j.takings(), j.wasOfValue)
	if len(j.state.open) > 0 {
		// The answers may show the transfers to be false, so no alarm is raised before they come.
		j.Result = *NoVerdict("the transaction was found, but not whether what left was of value", "not read in full")
		return
	}
	j.judgeUnattributed(nil)
	if len(taken) == 0 {
		return
	}
	d := &deeds{holders: j.agents, wallets: j.agents, list: taken}
	gave, _ := d.flows()
	j.Verdict = Taken
	j.ActionFacts.Paths = []string{takenPath}
	j.ActionFacts.Actor = taken[0].From
	sender := j.tree.Root.Actor
	j.explain("%s, by a transaction of %s %s that the agent neither sent nor signed for",
		j.describeOutflow(gave), j.name(sender), j.inBlock())
}
