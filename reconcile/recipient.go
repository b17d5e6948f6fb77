package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// This file judges a claim to have been paid by somebody else. With no such claim, being paid is no attribution.

// byRecipient is the method of attribution of such a claim. It also stands for its place in the transaction,
// so that it accounts for none of the actions there.
const byRecipient = "recipient"

// ClaimsIncome reports whether the execution claims a payment to its own agent, which anybody may have made.
func (p Policy) ClaimsIncome(e *Execution) bool {
	if e == nil || e.Claim == nil {
		return false
	}
	kind, err := e.Claim.kind()
	isTransfer := kind.name == NativeTransfer || kind.name == TokenTransfer
	// With several agents, a transfer to one of them may be another's own payment.
	agents := p.AgentsOf(e)
	toAgent := isTransfer && len(agents) == 1 && agents[0] == e.Claim.To
	return err == nil && (kind.aboutIncome || toAgent)
}

// wasPaidByOthers reports whether to look for the claimed income outside the agent's own actions.
func (j *judgement) wasPaidByOthers(own []*wrapper.Action) bool {
	if len(j.agents) == 0 || !j.policy.ClaimsIncome(j.e) {
		return false
	}
	if len(own) == 0 || own[0].Proof.Strength < wrapper.Proven {
		return true
	}
	isClaimed := func(l wrapper.Log) bool {
		m, ok := moveIn(l)
		return ok && j.e.Claim.isIncome(m, j.agents)
	}
	holdsIt := func(a *wrapper.Action) bool { return slices.ContainsFunc(a.Logs, isClaimed) }
	return holdsIt(j.tree.Root) && !slices.ContainsFunc(own, holdsIt)
}

func (j *judgement) judgeAsRecipient() {
	j.asRecipient = true
	j.kind = tokenReceive
	if j.e.Claim.move().native() {
		j.kind = nativeReceive
	}
	j.steps = stepsOf(j.payers())
	j.checkAction()

	facts := j.ActionFacts
	facts.ChainID = j.ev.ChainID
	facts.Paths = []string{byRecipient}
	facts.Income = true
	// The payer may have a line of its own, which claims the same transfer and is no duplicate.
	for i, name := range facts.Effects {
		facts.Effects[i] = byRecipient + " " + name
	}
	if len(j.finding.effects) > 0 {
		j.attributeToRecipient(j.finding.effects[0])
	}
	j.conclude()
}

// payers are the actions whose calldata sends the agent the claimed ether, or else the whole transaction.
func (j *judgement) payers() []*wrapper.Action {
	sendsEther := func(a *wrapper.Action) bool {
		return a.Proof.Strength > wrapper.Named && slices.ContainsFunc(a.Calls, func(c *wrapper.Call) bool {
			return !c.Delegate && j.e.Claim.isIncome(move{from: a.Actor, to: c.To, amount: c.Value}, j.agents)
		})
	}
	if found := outermost(j.tree.Root, sendsEther); len(found) > 0 {
		return found
	}
	return []*wrapper.Action{j.tree.Root}
}

func (j *judgement) attributeToRecipient(paid effect) {
	root := j.tree.Root
	via := root.Via
	for a := range root.All() {
		if a.Actor == paid.from && a.Via != "" {
			via = a.Via
		}
	}
	j.Attribution = &Attribution{Method: byRecipient, Via: via, Strength: Proven, Agent: paid.to}
	j.ActionFacts.Actor = paid.to
	j.ActionFacts.Target = paid.to
	detail := "the line claims a payment to the agent, and the transaction has one from " + j.name(paid.from)
	j.Tried = []Trial{{Method: byRecipient, Holds: true, Detail: detail}}

	j.Path = []Hop{j.hop("sender", root.Actor)}
	if paid.from != root.Actor && paid.from != (common.Address{}) {
		j.Path = append(j.Path, j.hop("payer", paid.from))
	}
	j.Path = append(j.Path, j.hop("agent", paid.to))
}

func (j *judgement) hop(role string, a common.Address) Hop { return Hop{role, a, j.knownName(a)} }
