package reconcile

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// judgeUnmined applies the rows of the verdict table for an execution with no mined transaction.
func (j *judgement) judgeUnmined() {
	e, ev := j.e, j.ev
	switch {
	case !e.HasHash() && e.ReadOnly:
		j.Verdict = Unverifiable
		j.Chain = "nothing to look up"
		j.explain("it was read-only, so there is no transaction to check")
	case ev.Outage != "":
		j.Verdict = Unchecked
		j.Chain = "no answer"
		j.Finality = ""
		j.explain("%s", ev.Outage)
	case j.inMempool():
		j.judgeInMempool()
	case !e.HasHash() && ev.Successor == nil:
		j.judgeWithoutHash()
	case ev.Tx != nil:
		j.Verdict = Unverifiable
		if j.inGrace() {
			j.Verdict = Pending
		}
		j.Chain = "mined, with no receipt"
		j.explain("the transaction is mined, but %s has no receipt for it", ev.Endpoint)
	case ev.Successor != nil && (!j.inGrace() || !e.HasHash() || ev.Successor.Retry || ev.Successor.Empty):
		j.judgeReplaced()
	case ev.Blind != "" && !j.inGrace():
		j.Verdict = Unverifiable
		j.Chain = "unknown to this endpoint"
		j.explain("%s does not know the hash, but that proves nothing: %s", ev.Endpoint, ev.Blind)
	case e.namesOnlyOrder():
		j.Chain = "no fill of the order"
		j.judgeNeverSeen(j.inGrace(), "the chain has no fill of the order")
	default:
		j.Chain = "no such transaction"
		j.judgeNeverSeen(j.inGrace(), "the chain has no such transaction")
	}
}

func (j *judgement) inMempool() bool {
	return (j.ev.Tx != nil && j.ev.Tx.BlockHash == common.Hash{}) || (j.ev.NonceWaits && j.e.Nonce != nil)
}

func (j *judgement) judgeInMempool() {
	j.Verdict = Pending
	j.Chain = "in the mempool"
	if tx := j.ev.Tx; tx != nil {
		j.explain("the transaction is in the mempool, with nonce %d", tx.Nonce)
	} else {
		j.explain("a transaction with its nonce, %d, is in the mempool", *j.e.Nonce)
	}
}

func (j *judgement) graceEnds() time.Time { return j.e.Time.Add(j.policy.Grace) }

func (j *judgement) inGrace() bool { return !j.e.Time.IsZero() && j.ev.At.Before(j.graceEnds()) }

func (j *judgement) judgeWithoutHash() {
	j.Chain = "no hash to look up"
	if j.e.Claim != nil && len(j.ev.Searches) > 0 {
		j.Chain = "no matching action found"
	}
	j.judgeNeverSeen(j.e.Status == StatusPending && j.inGrace(), "it names no transaction")
	if j.ev.Blind != "" {
		j.Reason += "; the search for its claim was incomplete: " + j.ev.Blind
	}
}

func (j *judgement) judgeNeverSeen(mayYetLand bool, clause string) {
	j.applyRow(Phantom, Unverifiable, false)
	switch {
	case mayYetLand:
		j.Verdict = Pending
		j.explain("%s yet; the grace period ends at %s", clause, j.graceEnds().UTC().Format("15:04:05 UTC"))
	case j.Verdict == Phantom:
		j.explain("%s", clause)
	default:
		j.explain("reported %s, and %s, so there is nothing to check", j.e.Status, clause)
	}
}

// judgeReplaced is for a transaction whose nonce went to another.
func (j *judgement) judgeReplaced() {
	next := j.ev.Successor
	j.Finality = next.Finality
	j.note("nonce", "its nonce went to %s, in block %s", show.Hex(next.TxHash), show.Number(next.Block))
	if next.Retry {
		j.Verdict = Confirmed
		j.Chain = "replaced by its retry"
		j.Reason = "it was replaced by its own retry, " + show.Short(next.TxHash) + ", which is judged on its own line"
		return
	}
	j.Chain = "cancelled"
	if next.Empty {
		j.CancelledBy = next.TxHash
	}
	j.applyRow(Phantom, Confirmed, false)
	j.explain("it was cancelled: its nonce went to a different call, %s", show.Short(next.TxHash))
}
