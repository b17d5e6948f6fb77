package gather

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/reconcile"
)

// Alone judges one execution that is in no record, and stores nothing. It fails if there can be no verdict.
func Alone(ctx context.Context, pool *endpoints.Pool, e *reconcile.Execution, policy reconcile.Policy) (Finding, error) {
	q := Question{Execution: e}
	if !NeedsEndpoint(e, policy) {
		ev := &reconcile.Evidence{At: time.Now(), ChainID: cmp.Or(e.ChainID, pool.ChainID)}
		return NewFinding(q, ev, 0, policy), nil
	}

	tracker := endpoints.NewTracker(pool, nil, nil)
	defer tracker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chainID := func() uint64 { return cmp.Or(e.ChainID, tracker.DefaultChain()) }
	tracker.AddPublic(chainID())
	tracker.PollOnce(ctx)
	for !tracker.Ready(chainID()) {
		if !wait.For(ctx, time.Millisecond) {
			return Finding{}, ctx.Err()
		}
	}
	set := tracker.Set(chainID())
	if !set.Served() {
		return Finding{}, errors.New(set.Outage)
	}

	var answer Finding
	New(set, Options{Policy: policy, Now: time.Now}).Gather(ctx, []Question{q}, func(found []Finding) {
		if len(found) > 0 {
			answer = found[0]
		}
	})
	if answer.Result.Verdict == reconcile.Unchecked {
		return Finding{}, cmp.Or(ctx.Err(), errors.New(answer.Result.Reason))
	}
	return answer, ctx.Err()
}
