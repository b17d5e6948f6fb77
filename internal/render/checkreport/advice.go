package checkreport

import (
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// Advice says in a sentence what a row's verdict means and what to do next, or returns "" if nothing is called for.
func Advice(row *engine.Row) string {
	r, e := row.Result, row.Execution
	switch r.Verdict {
	case reconcile.FalseNegative:
		if claimsIncome(e) {
			return "The agent was paid, though it thinks it was not: deliver, or send the money back."
		}
		if row.Relates(reconcile.RelationPaidTwice) {
			return "It landed, and so did its retry: send no more, and ask for the money back."
		}
		return "It landed, though the agent thinks it failed: do not retry."
	case reconcile.FalsePositive:
		if claimsIncome(e) {
			return "The payment failed, though the agent thinks it was paid: take it as unpaid."
		}
		return "It failed, though the agent thinks it is done: " + retryClause(row)
	case reconcile.Confirmed, reconcile.Unverifiable:
		if row.MayPayTwice() {
			return "It repeats a payment: ask for the money back, or leave a note if that was meant."
		}
		if r.Landing == reconcile.LandedNo && e.Swept == nil && !e.Superseded && !claimsIncome(e) {
			return "It did not land: " + retryClause(row)
		}
		if row.Absent && e.HasHash() && r.Landing == reconcile.LandedUnknown && !e.Superseded && !claimsIncome(e) {
			return "It may have been dropped, and can still land: resend only under " + nonceOf(e) + "."
		}
	case reconcile.Phantom:
		if claimsIncome(e) {
			return "No payment to the agent bears it out: take it as unpaid."
		}
		if r.Landing == reconcile.LandedNo {
			return "It can never land: " + retryClause(row)
		}
		if !e.HasHash() {
			return "No transaction bears it out: look at the wallet's history before resending."
		}
		return "It is not on this chain: if the chain is the right one, take it as not done."
	case reconcile.Contradicted:
		return "It did not do what the agent says: go by the chain, and settle what differs."
	case reconcile.Duplicate:
		if row.Relates(reconcile.RelationSameEffect) {
			return "It happened once and is counted twice: if two were meant, one is still to do."
		}
		return "One request landed twice: stop the retries, and reclaim or reverse the second."
	case reconcile.Unreported:
		if onlyRevokes(r) {
			return "It only revokes an approval: if that was your doing, acknowledge it."
		}
		return "The wallet did this unrecorded: if nobody knows why, take its key as stolen."
	case reconcile.Taken:
		if slices.ContainsFunc(row.Risks, func(r engine.Risk) bool { return r.Revoked }) {
			return "Someone else moved it, and has no approval now: acknowledge it once you know the cause."
		}
		return "Someone else moved it: unless that was agreed, revoke their approval now."
	case reconcile.Pending:
		if r.Landing == reconcile.LandedNo && !claimsIncome(e) {
			return "It can never land: " + retryClause(row)
		}
		if len(row.Risks) > 0 {
			return "It is stuck, and may still land: " + replaceIt
		}
		if waited := timeInMempool(row); waited > risk.StuckAfter {
			return "It has waited " + show.Age(waited) + ", and may still land: " + replaceIt
		}
		return "It may still land: do not retry yet."
	case reconcile.Unattributable:
		return "Nothing ties it to the agent: check the agent's address, " +
			"or name its wrapper under [trust] in the config."
	case reconcile.Unchecked:
		if !row.Waiting {
			return "There is no verdict yet: reckon doctor tests the endpoint."
		}
	}
	return ""
}

const replaceIt = "replace it under the same nonce, and send no other."

// timeInMempool is zero if it is not there, or the record does not say when it was sent.
func timeInMempool(row *engine.Row) time.Duration {
	sent := row.Execution.Began
	if row.Absent || row.Result.Landing != reconcile.LandedPending || sent.IsZero() {
		return 0
	}
	return row.CheckedAt.Sub(sent)
}

func nonceOf(e *reconcile.Execution) string {
	if e.Nonce == nil {
		return "the same nonce"
	}
	return fmt.Sprint("nonce ", *e.Nonce)
}

// onlyRevokes is true of what a risk's command sends.
func onlyRevokes(r *reconcile.Result) bool {
	doesMore := func(e reconcile.Effect) bool {
		kind := effects.Kind(e.Kind)
		isGrant := kind == effects.Approval || kind == effects.Operator
		return !isGrant || e.Amount != "0"
	}
	return len(r.Effects) > 0 && !slices.ContainsFunc(r.Effects, doesMore)
}

// retryClause ends a sentence about an action that failed.
func retryClause(row *engine.Row) string {
	switch r := row.Result; {
	case row.Execution.Superseded:
		return "a later attempt has taken its place."
	case r.SafeToRetry() && row.Stale == "":
		return "it is safe to retry, unless that has been done."
	case r.Landing == reconcile.LandedNo:
		return "wait for a safe block before a retry."
	}
	return "ask reckon can-retry before resending."
}

func claimsIncome(e *reconcile.Execution) bool { return reconcile.Policy{}.ClaimsIncome(e) }

// Notes words an acknowledgement, the latest note first.
func Notes(ack *triage.Ack) (texts []string) {
	if ack == nil {
		return nil
	}
	for _, n := range slices.Backward(append(slices.Clip(ack.Earlier), ack.Note)) {
		text := fmt.Sprintf("acknowledged by %s at %s", n.By, show.Time(n.At))
		if n.Note != "" {
			text += ": " + n.Note
		}
		texts = append(texts, text)
	}
	return texts
}
