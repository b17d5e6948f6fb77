package reconcile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// maxListed bounds how many moves or calls of a batch are put into words.
const maxListed = 3

func (j *judgement) inBlock() string { return "in block " + show.Number(j.Block) }

func statusWords(r *chains.Receipt) string {
	if r.Status == nil {
		return "no status"
	}
	return fmt.Sprint("status ", *r.Status)
}

var outcomeWords = map[wrapper.Outcome]string{
	wrapper.Unknown:   "mined",
	wrapper.Succeeded: outcomeSucceeded,
	wrapper.Failed:    "reverted",
}

func (j *judgement) describeReceipt() {
	r := j.ev.Receipt
	j.Landed = r.TxHash
	j.Block = r.BlockNumber
	j.BlockTime = j.ev.BlockTime
	j.GasUsed = r.GasUsed
	j.Finality = cmp.Or(j.ev.Finality, Latest)
	if fee := r.Fee(); fee != nil {
		j.Fee = fee.String()
	}
	j.Chain = outcomeWords[j.tree.Root.Outcome] + " " + j.inBlock()
	j.note("receipt", "%s and %s, at index %d of block %s, from %s",
		statusWords(r), show.Count(len(r.Logs), "log"), r.Index, show.Short(r.BlockHash), j.ev.Endpoint)
}

// describeAction words what the action did, in one line and effect by effect. d is nil if only the receipt is read.
func (j *judgement) describeAction(a activity, d *deeds) {
	f := j.finding
	for by := f.steps[0].by; by != nil; by = by.Parent {
		if by.OutcomeSource != "" {
			j.note("outcome", "%s", by.OutcomeSource)
		}
	}
	if d == nil {
		return
	}
	if f.match == movedNothing && j.claimAskedFor(f.steps) && !f.steps[0].by.NoCode && !f.noCode {
		j.note("claim", "the call asks for what is claimed and did not revert, "+
			"but the token logged nothing: it returned false, or has no code")
	}
	j.Actual = j.describeFinding(a, d)
	j.Effects = j.listEffects(d)
	j.FeeText = j.describeFee(d)
	j.OwnFee = j.ownFee(d)
}

// describeFinding starts from what the claim is about, so that the two can be compared.
func (j *judgement) describeFinding(a activity, d *deeds) string {
	f := j.finding
	switch {
	case f.match == failed && j.asRecipient:
		return ""
	case f.match == failed || f.noCode:
		return j.describeSteps(f.steps)
	case f.match == movedNothing && j.kind.aboutIncome:
		return "paid the agent nothing"
	case f.match == movedNothing:
		return joinClauses("moved nothing", j.describeGrants(d, nil))
	case f.match == partlyFailed:
		return joinClauses(j.headline(d), show.Count(len(f.steps), "call")+" failed")
	case f.match == mismatched && j.kind.aboutCalls:
		return j.describeSteps(f.steps)
	case f.match == mismatched:
		return list(j.reportedEffects(a.effects), j.describeEffectOfClaim)
	case f.match == matched && len(f.effects) > 0 && !d.isExchange():
		// Other lines may claim a batch's other payments. Nobody claims what it gave away besides.
		return joinClauses(j.describeEffectOfClaim(f.effects[0]), j.describeGrants(d, &f.effects[0].move))
	case j.asRecipient:
		return cmp.Or(j.headline(d), "paid the agent nothing that is logged")
	}
	return cmp.Or(j.headline(d), j.describeSteps(f.steps))
}

func (j *judgement) describeEffectOfClaim(e effect) string {
	if j.kind.aboutIncome {
		return j.describeIncomeMove(e.move)
	}
	return j.describeMove(e.move)
}

// sayReverted puts the reason in the place of what a failed action tried to do.
func (j *judgement) sayReverted() {
	j.ActionFacts.Attempt = j.Actual
	j.Actual = "reverted"
	if j.Revert != "" {
		j.Actual += ": " + j.Revert
	}
}

// describeBystander words what a transaction that is not the agent's did to it.
func (j *judgement) describeBystander(d *deeds) {
	j.Actual = cmp.Or(j.headline(d), "moved nothing of the agent's")
	if j.tree.Root.Outcome == wrapper.Failed {
		j.Actual = "reverted"
	}
	j.Effects = j.listEffects(d)
	j.FeeText = j.describeFee(d)
	j.OwnFee = j.ownFee(d)
}

func (j *judgement) describeClaim() string {
	switch {
	case j.e.Claim == nil:
		return ""
	case j.claimErr != nil:
		return "made a claim that cannot be checked"
	}
	return j.kind.describe(j, j.e.Claim)
}

func (j *judgement) describeSteps(steps []*step) string {
	return list(steps, func(s *step) string {
		switch {
		case s.Create && s.outcome == wrapper.Failed:
			return "tried to deploy a contract"
		case s.Create:
			return "deployed a contract"
		case s.Hidden:
			return "made a call that the transaction does not show"
		case s.outcome == wrapper.Failed && len(s.intended) > 0 && !s.opaque():
			return "tried to " + j.wordMove(s.intended[0], "send", "approve")
		case j.finding.noCode || j.ranNothing(s):
			return j.describeCall(s.To, s.Data, s.Value) + ", which has no code"
		case s.outcome == wrapper.Failed:
			return "tried to call " + strings.TrimPrefix(j.describeCall(s.To, s.Data, s.Value), "called ")
		}
		return j.describeCall(s.To, s.Data, s.Value)
	})
}

func (j *judgement) describeMove(m move) string { return j.wordMove(m, "sent", "approved") }

func (j *judgement) wordMove(m move, send, approve string) string {
	unit, to := j.unitBesideClaim(m), j.nameBesideClaim(m.to)
	switch {
	case !m.approval:
		return fmt.Sprintf("%s %s to %s", send, unit.write(m.amount), to)
	case effects.Unlimited(m.amount):
		return fmt.Sprintf("%s unlimited %s for %s", approve, unit.name(), to)
	}
	return fmt.Sprintf("%s %s for %s", approve, unit.write(m.amount), to)
}

func (j *judgement) describeIncomeMove(m move) string {
	text := "received " + j.unitBesideClaim(m).write(m.amount)
	if m.from == (common.Address{}) {
		return text
	}
	return text + " from " + j.nameBesideClaim(m.from)
}

// unitBesideClaim adds the address of a token that has the claimed one's symbol.
func (j *judgement) unitBesideClaim(m move) unit {
	u, c := j.unit(m.asset, true), j.e.Claim
	isOther := c != nil && !j.kind.aboutCalls && m.asset != c.Token && !m.native()
	if isOther && u.Symbol != "" && !u.LookAlike && effects.LooksLike(u.Symbol, j.unit(c.Token, true).Symbol) {
		u.Symbol += " (" + show.Short(m.asset) + ")"
	}
	return u
}

// nameBesideClaim writes in full an address that has the claimed one's ends, or its name.
func (j *judgement) nameBesideClaim(a common.Address) string {
	name := j.name(a)
	if c := j.e.Claim; c != nil {
		for _, claimed := range []common.Address{c.To, c.From} {
			if a != claimed && name == j.name(claimed) {
				return show.Hex(a)
			}
		}
	}
	return name
}

func list[T any](items []T, describe func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, describe(item))
	}
	if more := len(items) - maxListed; more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, ", ")
}
