package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// This file and landing_order.go are the rule for whether an action landed. A wrong "no" pays twice,
// so whatever is in doubt is "unknown".

// A Landing says whether the agent's action took effect, whatever was reported.
type Landing string

// The answers. Only LandedNo makes a retry safe.
const (
	LandedYes Landing = "yes"
	// LandedNo is for an action that did not take effect, and never can.
	LandedNo Landing = "no"
	// LandedPending is for one that is known to be under way: in the mempool, signed and still valid,
	// or failed in a block that may yet be replaced.
	LandedPending Landing = "pending"
	LandedUnknown Landing = "unknown"
)

// A NextStep is what an agent can safely do about an action.
type NextStep string

// The steps.
const (
	// NextDone is for an action that landed.
	NextDone NextStep = "done"
	// NextRetry allows a new attempt, with a new nonce.
	NextRetry NextStep = "retry"
	// NextResend allows sending the same signed transaction, operation or authorization again, or the same call
	// with the same nonce, and nothing else.
	NextResend NextStep = "resend"
	// NextWait is to ask again later.
	NextWait NextStep = "wait"
	// NextInspect is for evidence that time will not improve. The advice says what would.
	NextInspect NextStep = "inspect"
)

// A Decision answers an agent that asks whether to retry. Its reason may quote an endpoint's error.
type Decision struct {
	Landed Landing `json:"landed"`
	// CanRetry is set if, and only if, Landed is LandedNo.
	CanRetry bool `json:"canRetry"`
	// Reason and Advice are for people. Next is the advice for a program.
	Reason string   `json:"reason"`
	Next   NextStep `json:"next"`
	Advice string   `json:"advice"`
	// TxHash is the mined transaction that was judged, or else the hash that was asked about.
	TxHash common.Hash `json:"txHash,omitzero"`
	// Finality is that of the block that decides, if one does.
	Finality Finality `json:"finality,omitzero"`
	// ExpiresAt is when a signed order that is still unused stops being valid.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Decide says whether an action landed. It answers LandedNo only from blocks that are at least as settled as
// finality. [Result.Landing] is its answer at [Latest].
func Decide(e *Execution, ev *Evidence, p Policy, finality Finality) Decision {
	j := judge(e, ev, p)
	d := j.decide()
	if d.Landed == LandedNo && !d.Finality.reaches(finality) {
		d.Landed = LandedPending
		d.Next = NextWait
		d.Reason += fmt.Sprintf(", but the block that shows it is not %s yet", cmp.Or(finality, Safe))
		d.Advice = "Wait, and ask again: a reorg could still let it land. " +
			"To accept that risk, or if the endpoint has no such blocks, ask with the finality latest."
	}
	d.CanRetry = d.Landed == LandedNo
	d.TxHash = cmp.Or(d.TxHash, j.Landed, j.e.TxHash)
	return d
}

// SafeToRetry reports whether the action can never land, by a block that is at least safe.
func (r *Result) SafeToRetry() bool {
	own := r.Clone()
	return own.Landing == LandedNo && own.Finality.reaches(Safe)
}

// reaches takes no finality for Safe, and is false of one that it does not know.
func (f Finality) reaches(wanted Finality) bool {
	degrees := []Finality{Latest, Safe, Finalized}
	needed := slices.Index(degrees, cmp.Or(wanted, Safe))
	return needed >= 0 && slices.Index(degrees, cmp.Or(f, Latest)) >= needed
}

func landed(finality Finality, format string, args ...any) Decision {
	reason := fmt.Sprintf(format, args...)
	return Decision{Landed: LandedYes, Reason: reason, Next: NextDone, Advice: "Do not retry.", Finality: finality}
}

func neverLands(finality Finality, format string, args ...any) Decision {
	reason := fmt.Sprintf(format, args...)
	const advice = "It is safe to retry."
	return Decision{Landed: LandedNo, Reason: reason, Next: NextRetry, Advice: advice, Finality: finality}
}

func undecided(reason string, next NextStep, advice string) Decision {
	return Decision{Landed: LandedUnknown, Reason: reason, Next: next, Advice: advice}
}

const (
	deliverAgain = "Do not sign it anew with another nonce. Have the same signed order delivered again."
	nameAgent    = "Do not retry. Ask again with the address of the agent that paid."
	askAgain     = "Do not retry. Ask again, or ask another endpoint."
	lookAtIt     = "Do not retry before someone has looked at the transaction."
)

// recordLanding keeps a result's finality from vouching for a "no" that rests on a younger block.
func (j *judgement) recordLanding() {
	d := j.decide()
	j.Landing = d.Landed
	switch {
	case d.Landed != LandedNo:
	case j.ev.Receipt == nil:
		j.Finality = d.Finality
	case j.Finality.reaches(Safe) && !d.Finality.reaches(Safe):
		j.Landing = LandedPending
	}
}

// decide takes every block as settled.
func (j *judgement) decide() Decision {
	switch {
	case j.crashed:
		return undecided(j.Reason, NextInspect, lookAtIt)
	case j.Verdict == Unchecked || j.Disputed():
		return undecided(j.Reason, NextWait, askAgain)
	case j.ev.Receipt == nil:
		return j.allowForOrders(j.decideUnmined())
	}
	return j.allowForOrders(j.decideMined())
}

func (j *judgement) decideUnmined() Decision {
	e, ev, next := j.e, j.ev, j.ev.Successor
	sameNonce := "the same nonce"
	if tx := cmp.Or(ev.Tx, ev.Broadcast); tx != nil {
		sameNonce = fmt.Sprint("nonce ", tx.Nonce)
	} else if e.Nonce != nil {
		sameNonce = fmt.Sprint("nonce ", *e.Nonce)
	}
	resend := "Do not retry with a new nonce. Send the same signed message again, or the same call with " +
		sameNonce + ": only one of them can land."
	switch {
	case j.inMempool():
		return Decision{
			Landed: LandedPending, Reason: "it is in the mempool", Next: NextWait,
			Advice: "Wait, or send the same call with " + sameNonce + " and a higher fee: only one of them can land.",
		}
	case ev.Tx != nil:
		return undecided(j.Reason, NextWait, askAgain)
	case next != nil && (next.Retry || next.Doubt != ""):
		doubt := cmp.Or(next.Doubt, "that is its own retry")
		return undecided("its nonce went to "+show.Hex(next.TxHash)+", but "+doubt, NextInspect, lookAtIt)
	case next != nil && j.mayHaveRelayed():
		const reason = "its nonce went to another call, but anyone can still deliver what it carried"
		return undecided(reason, NextResend, deliverAgain)
	case next != nil && j.Verdict == Pending:
		return undecided(j.Reason, NextWait, askAgain)
	case next != nil:
		return neverLands(next.Finality, "its nonce went to another call, %s", show.Hex(next.TxHash))
	case e.OrderUID != "":
		return undecided("no fill of the order was found, but nothing shows that it can no longer be filled", NextWait,
			"Do not place it anew. Ask again, or ask its venue whether it has expired.")
	case e.HasHash():
		reason := "the endpoint has not seen it, but what was signed can still be broadcast"
		if ev.Blind != "" {
			reason = "the endpoint has not seen it, which proves nothing: " + ev.Blind
		}
		if ev.Broadcast == nil && (e.Nonce == nil || len(j.agents) == 0) {
			resend += " If it was sped up or cancelled, ask with its agent and its nonce, which find the replacement."
		}
		return undecided(reason, NextResend, resend)
	case e.Nonce != nil:
		return undecided("no transaction was found to have used its nonce since it was sent", NextResend, resend)
	}
	return undecided("nothing was found that bears it out, but whatever was signed can still land", NextInspect,
		"Do not retry. Ask with its hash, its nonce or its authorization: a claim alone can never give a no.")
}

// mayHaveRelayed reports whether the transaction, as the mempool had it, may have carried a signed order.
func (j *judgement) mayHaveRelayed() bool {
	tx := j.ev.Broadcast
	return tx != nil && (mayHoldSignature(tx.Input) || (len(j.agents) > 0 && !slices.Contains(j.agents, tx.From)))
}

func (j *judgement) decideMined() Decision {
	f := j.finding
	where := j.inBlock() + routeClause[j.ev.Route]
	switch {
	case len(f.steps) == 0:
		return undecided("the transaction is mined, but nothing shows that it is the agent's", NextInspect,
			"Do not retry. Check the hash, and the agent's address.")
	case j.ev.Route == ByClaim && j.isAnotherPayment():
		return undecided("an equal action landed "+j.inBlock()+", but with another nonce", NextInspect, lookAtIt)
	case f.match == failed:
		return j.decideFailure("it failed " + where)
	case f.match == movedNothing && (j.asRecipient || j.claimAskedFor(f.steps)):
		return j.decideFailure("it moved nothing " + where)
	case f.match == movedNothing:
		reason := "the transaction succeeded " + where + ", but not at what is claimed, which may follow from it"
		return undecided(reason, NextInspect, lookAtIt)
	case f.match == inconclusive && (j.asRecipient || len(withOutcome(f.steps, wrapper.Succeeded)) < len(f.steps)):
		return undecided("it was mined "+where+", but "+f.why, NextInspect, lookAtIt)
	case j.e.OrderUID != "" && !j.holds(func(a *wrapper.Action) bool { return a.Hash == j.ownHash() }):
		return undecided("the transaction succeeded "+where+", but did not fill the order", NextWait, askAgain)
	case f.match == partlyFailed:
		return landed(j.Finality, "a part of it took effect %s", where)
	case f.match == mismatched:
		return landed(j.Finality, "it took effect %s, though not as claimed", where)
	}
	return landed(j.Finality, "it succeeded %s", where)
}

// isAnotherPayment reports whether the transaction is shown not to be the one with the execution's nonce.
func (j *judgement) isAnotherPayment() bool {
	if j.reportedOrder() != nil && j.e.OrderUID == "" {
		return !j.usesReportedOrder()
	}
	tx := j.ev.Tx
	return j.e.Nonce != nil && tx != nil && slices.Contains(j.agents, tx.From) && tx.Nonce != *j.e.Nonce
}

// retryableTicketType is that of Arbitrum's attempts to run a message from its parent chain.
const retryableTicketType = 0x68

// decideFailure is for an action that had no effect in this transaction. What it signed may have one in another.
func (j *judgement) decideFailure(what string) Decision {
	isRelayed := func(s *step) bool { return s.top.Actor != j.tree.Root.Actor }
	// With no agent, or as the payee, nothing says that the sender acted for itself.
	isAnyones := len(j.agents) == 0 || j.asRecipient
	reverted := j.tree.Root.Outcome != wrapper.Succeeded
	switch steps := j.failedSteps(); {
	case len(j.undelivered()) > 0, reverted && slices.ContainsFunc(steps, isRelayed):
		return undecided(what+", but anyone can still deliver what was signed", NextResend, deliverAgain)
	case j.ev.NoTx:
		return undecided(what+", but the endpoint lacks its calldata, which may hold an order", NextWait, askAgain)
	case j.ev.Tx != nil && j.ev.Tx.Type == retryableTicketType:
		return undecided(what+", but anyone can redeem its ticket again", NextInspect, lookAtIt)
	case isAnyones && j.mayHideOrder():
		return undecided(what+", but it may carry a signed order that can still be delivered", NextInspect, nameAgent)
	case isAnyones && j.ev.Route == ByOwnHash && steps[0].top.Fee == nil:
		// Only an EntryPoint is known by its address.
		return undecided(what+", by the word of a contract that anyone could have deployed", NextInspect, nameAgent)
	case j.ev.Route == ByOtherRelay && (isAnyones || (j.e.Claim != nil && !j.claimAskedFor(steps))):
		return undecided(what+", but that may be another order of the same batch", NextInspect, lookAtIt)
	}
	return neverLands(j.Finality, "%s, and its nonce is used up", what)
}

// failedSteps are those of the finding that ask for what is claimed, or else all of them.
func (j *judgement) failedSteps() []*step {
	if j.e.Claim != nil && j.claimErr == nil {
		claimed := filter(j.finding.steps, func(s *step) bool { return j.kind.askedFor(j.e.Claim, s) })
		if len(claimed) > 0 {
			return claimed
		}
	}
	return j.finding.steps
}

// mayHideOrder reports whether a call that reckon cannot take apart may have left someone's signed order unused.
func (j *judgement) mayHideOrder() bool {
	if j.tree.Root.Outcome == wrapper.Succeeded && !j.asRecipient {
		return false
	}
	call := j.tree.Root.Calls[0]
	return call.Hidden || (!call.Create && mayHoldSignature(call.Data))
}

// mayHoldSignature looks for 64 bytes of which few are zero. Amounts and addresses are padded, and signatures are not.
func mayHoldSignature(data []byte) bool {
	const size, maxZeros = 64, 8
	zeros := 0
	for i, b := range data {
		if b == 0 {
			zeros++
		}
		if i >= size && data[i-size] == 0 {
			zeros--
		}
		if i >= size-1 && zeros <= maxZeros {
			return true
		}
	}
	return false
}
