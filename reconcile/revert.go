package reconcile

import (
	"fmt"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// describeFailure words a failed action, with its revert reason if one can be found.
func (j *judgement) describeFailure(where string) string {
	clause := "the transaction reverted " + where
	if j.tree.Root.Outcome != wrapper.Failed {
		j.Chain = "failed inside a successful transaction, " + j.inBlock()
		clause = fmt.Sprintf("the agent's action failed %s, inside a transaction that succeeded", where)
	}
	j.Revert = j.revertReason(j.finding.steps[0])
	if j.Revert != "" {
		clause += ": " + j.Revert
	}
	return clause
}

// revertReason tries the cheapest source first. A receipt holds no reason, though a wrapper's event may.
func (j *judgement) revertReason(s *step) string {
	for a := s.by; a != nil; a = a.Parent {
		if len(a.Revert) > 0 {
			return j.describeRevert(a.Revert)
		}
	}
	tx := j.ev.Tx
	if tx == nil || tx.To == nil || !tx.Readable() {
		return ""
	}
	if reason := j.reasonFromCall(s); reason != "" {
		j.note("revert", "%s, when called again on the state before its block", reason)
		return reason
	}
	if j.tree.Root.Outcome == wrapper.Failed && j.ev.Receipt.GasUsed == tx.Gas {
		return "it used all of its gas"
	}
	// It may have failed only because of what ran before it. A replay is expensive, so only a divergence gets one.
	if j.Verdict.State() == Divergent && len(j.state.open) == 0 {
		return j.reasonFromReplay(s)
	}
	return ""
}

// reasonFromCall makes the call again, on the state before its block.
func (j *judgement) reasonFromCall(s *step) (reason string) {
	var queries []Query
	// A wrapper often swallows the reason, so the agent's own call comes first.
	if s.by != j.tree.Root && !s.Hidden && !s.Delegate {
		queries = append(queries, Query{From: s.by.Actor, To: s.To, Value: s.Value, Data: s.Data})
	}
	if j.tree.Root.Outcome == wrapper.Failed {
		tx := j.ev.Tx
		queries = append(queries, Query{From: tx.From, To: *tx.To, Value: tx.Value, Data: tx.Input})
	}
	for _, q := range queries {
		q.When = BeforeBlock
		q.Optional = true
		answer, _ := j.state.ask(q)
		if answer.Reverted && reason == "" {
			reason = j.describeRevert(answer.Data)
		}
	}
	return reason
}

func (j *judgement) reasonFromReplay(s *step) string {
	q := j.replayQuery(s)
	q.Optional = true
	answer, _ := j.state.ask(q)
	if len(answer.Data) == 0 {
		return ""
	}
	reason := j.describeRevert(answer.Data)
	j.note("revert", "%s, when its block is replayed", reason)
	return reason
}
