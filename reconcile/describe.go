package reconcile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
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

// describeAction words what the action did.
func (j *judgement) describeAction(effects []effect) {
	f := j.finding
	for a := f.steps[0].by; a != nil; a = a.Parent {
		if a.OutcomeSource != "" {
			j.note("outcome", "%s", a.OutcomeSource)
		}
	}
	switch {
	case f.match == movedNothing:
		j.Actual = "moved nothing"
		if j.claimAskedFor(f.steps) && !f.steps[0].by.NoCode {
			j.note("claim", "the call asks for what is claimed and did not revert, "+
				"but the token logged nothing: it returned false, or has no code")
		}
	case f.match == failed || j.kind.aboutCalls:
		j.Actual = j.describeSteps(f.steps)
	case j.e.Claim == nil && j.receiptOnly():
		// Naming its tokens would cost the calls that reading only the receipt saved.
	default:
		shown := j.reportedEffects(effects)
		j.Actual = cmp.Or(
			j.describeExchange(shown, effects),
			list(shown, func(e effect) string { return j.describeMove(e.move) }),
			j.describeSteps(f.steps),
		)
	}
}

// describeExchange is "" unless nothing was claimed, one asset left the agent, and another came back.
func (j *judgement) describeExchange(sent, all []effect) string {
	actor := j.finding.steps[0].top.Actor
	received := filter(all, func(e effect) bool { return !e.own && e.to == actor && e.isPayment() })
	if j.e.Claim != nil || len(sent) != 1 || len(received) != 1 {
		return ""
	}
	gave, got := sent[0], received[0]
	if gave.approval || gave.asset == got.asset {
		return ""
	}
	return "gave " + j.unit(gave.asset, true).write(gave.amount) + " for " + j.unit(got.asset, true).write(got.amount)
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
		case s.Create:
			return "deployed a contract"
		case s.Hidden:
			return "made a call that the transaction does not show"
		case s.outcome == wrapper.Failed && len(s.intended) > 0 && !s.opaque():
			j.ActionFacts.WordedAsAttempt = j.ActionFacts.WordedAsAttempt || s == steps[0]
			return "tried to " + j.wordMove(s.intended[0], "send", "approve")
		}
		return j.describeCall(s.To, s.Data, s.Value)
	})
}

func (j *judgement) describeMove(m move) string { return j.wordMove(m, "sent", "approved") }

func (j *judgement) wordMove(m move, send, approve string) string {
	unit := j.unit(m.asset, true)
	to := j.policy.name(m.to)
	// An imitation has the same symbol, or the same ends to its address, so it is written with more.
	if c := j.e.Claim; c != nil && !j.kind.aboutCalls {
		if m.to != c.To && to == show.Short(c.To) {
			to = show.Hex(m.to)
		}
		if m.asset != c.Token && !m.native() && unit.Symbol != "" {
			unit.Symbol += " (" + show.Short(m.asset) + ")"
		}
	}
	if m.approval {
		return fmt.Sprintf("%s %s for %s", approve, unit.write(m.amount), to)
	}
	return fmt.Sprintf("%s %s to %s", send, unit.write(m.amount), to)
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
