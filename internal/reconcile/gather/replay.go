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
	needed := slices.ContainsFunc(queries, isNeeded)
	var trace replay.Result
	var err error
	if needed || s.affordsReasonReplay(it.ev.Receipt) {
		trace, err = s.trace(ctx, it.ev.Receipt)
	}
	refusal, isRefusal := errors.AsType[*rpc.Error](err)
	isOutage := err != nil && (!isRefusal || !refusal.Lasting())
	if isOutage && needed {
		s.fail(err, it)
		return
	}
	for _, q := range queries {
		switch {
		case trace.Unsupported:
			it.setAnswer(q, reconcile.Answer{Refused: true, Unsupported: trace.Unknown})
		case trace.Run == nil:
			it.setAnswer(q, s.refusal(!isOutage))
		default:
			it.setAnswer(q, answerFrom(trace.Calls, q))
		}
	}
}

func (s *Session) affordsReasonReplay(receipt *chains.Receipt) bool {
	return receipt.Index < maxReasonIndex && s.reasonReplays.Add(1) <= maxReasonReplays
}

// trace has no run unless the replay reproduces the receipt.
func (s *Session) trace(ctx context.Context, receipt *chains.Receipt) (replay.Result, error) {
	block, err := replay.Load(ctx, s.Client, s.Tip.ChainID, receipt, nil)
	if err != nil {
		return replay.Result{}, err
	}
	block.Whole = s.thorough
	results, mismatch, err := block.Verify(ctx, int(receipt.Index))
	if err != nil {
		return replay.Result{}, err
	}
	if mismatch != "" {
		results[0].Run = nil
	}
	return results[0], nil
}

// answerFrom says how the call that a query is about went.
func answerFrom(calls []replay.Call, q reconcile.Query) reconcile.Answer {
	matches := 0
	for i, call := range calls {
		if call.From != q.From || call.To != q.To || !bytes.Equal(call.Data, q.Data) {
			continue
		}
		if matches < q.Nth {
			matches++
			continue
		}
		revert := clip(call.Revert, maxAnswer)
		return reconcile.Answer{Reverted: call.Undone, Data: revert, Payments: paymentsOf(calls[i:])}
	}
	return reconcile.Answer{Refused: true, Unsupported: "the replay does not make that call"}
}

// paymentsOf lists the native transfers of the first call, and of those inside it.
func paymentsOf(calls []replay.Call) (payments []reconcile.Payment) {
	for i, call := range calls {
		if i > 0 && call.Depth <= calls[0].Depth {
			break
		}
		if call.Value != nil && !call.Undone {
			payments = append(payments, reconcile.Payment{From: call.From, To: call.To, Value: call.Value})
		}
	}
	return payments
}
