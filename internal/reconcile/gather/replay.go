package gather

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// A replay costs about 20 calls for each earlier transaction of the block. A
// revert reason is worth that only a few times a pass, and early in a block.
const (
	maxReasonReplays = 3
	maxReasonIndex   = 40
)

// answerByReplay answers the item's queries about how its calls went.
func (s *Session) answerByReplay(ctx context.Context, it *item) {
	queries := where(it.missing.Queries, func(q reconcile.Query) bool { return q.When == reconcile.AsRun })
	if len(queries) == 0 || !it.mined() {
		return
	}
	optional := !slices.ContainsFunc(queries, func(q reconcile.Query) bool { return !q.Optional })
	var trace replay.Result
	if !optional || (it.ev.Receipt.Index < maxReasonIndex && s.reasons.Add(1) <= maxReasonReplays) {
		var err error
		trace, err = s.trace(ctx, it.ev.Receipt)
		if refusal, ok := errors.AsType[*rpc.Error](err); err != nil && !optional && (!ok || !refusal.Lasting()) {
			s.fail([]*item{it}, err)
			return
		}
	}
	for _, q := range queries {
		(&asking{Query: q, items: []*item{it}}).give(answerFrom(trace, q))
	}
}

// trace has no run unless the replay reproduces the receipt.
func (s *Session) trace(ctx context.Context, receipt *chains.Receipt) (replay.Result, error) {
	block, err := replay.Load(ctx, s.Client, s.Tip.ChainID, receipt, nil)
	if err != nil {
		return replay.Result{}, err
	}
	results, mismatch, err := block.Verify(ctx, int(receipt.Index))
	if err != nil {
		return replay.Result{}, err
	}
	if mismatch != "" {
		results[0].Run = nil
	}
	return results[0], nil
}

func answerFrom(trace replay.Result, q reconcile.Query) reconcile.Answer {
	switch {
	case trace.Unsupported:
		return reconcile.Answer{Refused: true, Unsupported: trace.Unknown}
	case trace.Run == nil:
		return reconcile.Answer{Refused: true}
	}
	calls, skip := trace.Calls, q.Nth
	for i, c := range calls {
		if c.From != q.From || c.To != q.To || !bytes.Equal(c.Data, q.Data) {
			continue
		}
		if skip--; skip >= 0 {
			continue
		}
		answer := reconcile.Answer{Reverted: c.Undone, Data: c.Revert[:min(len(c.Revert), maxAnswer)]}
		for n, inner := range calls[i:] {
			if n > 0 && inner.Depth <= c.Depth {
				break
			}
			if inner.Value != nil && !inner.Undone {
				answer.Payments = append(answer.Payments, reconcile.Payment{From: inner.From, To: inner.To, Value: inner.Value})
			}
		}
		return answer
	}
	return reconcile.Answer{Refused: true}
}
