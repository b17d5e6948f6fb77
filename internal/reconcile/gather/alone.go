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
func Alone(
	ctx context.Context, pool *endpoints.Pool, e *reconcile.Execution, policy reconcile.Policy,
) (Finding, error) {
	return alone(ctx, pool, Question{Execution: e}, policy)
}

// Check is Alone for an execution that another program gives. It validates that, and words all that the action did.
func Check(
	ctx context.Context, pool *endpoints.Pool, e *reconcile.Execution, policy reconcile.Policy,
) (Finding, error) {
	if err := policy.Validate(e); err != nil {
		return Finding{}, err
	}
	switch e.Status {
	case reconcile.StatusSuccess, reconcile.StatusFailure, reconcile.StatusPending:
	default:
		return Finding{}, errors.New("the status must be what the agent reported: success, failure or pending")
	}
	e = named(e)
	if !e.HasHash() && e.Time.IsZero() {
		return Finding{}, errors.New("with no hash, the time is needed")
	}
	return alone(ctx, pool, Question{Execution: e, WithWords: true}, policy)
}

func alone(ctx context.Context, pool *endpoints.Pool, q Question, policy reconcile.Policy) (Finding, error) {
	e := q.Execution
	if !NeedsEndpoint(e, policy) {
		ev := &reconcile.Evidence{At: time.Now(), ChainID: cmp.Or(e.ChainID, pool.ChainID)}
		return NewFinding(q, ev, 0, policy), nil
	}
	set, err := connect(ctx, pool, e.ChainID)
	if err != nil {
		return Finding{}, err
	}
	answer := New(set, Options{Policy: policy, Now: time.Now}).one(ctx, q)
	if answer.Result.Verdict == reconcile.Unchecked {
		return Finding{}, cmp.Or(ctx.Err(), errors.New(answer.Result.Reason))
	}
	return answer, ctx.Err()
}

// connect reads the tips of a chain's endpoints. Zero stands for the pool's own chain.
func connect(ctx context.Context, pool *endpoints.Pool, chainID uint64) (*endpoints.Set, error) {
	tracker := endpoints.NewTracker(pool, nil, nil)
	defer tracker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chain := func() uint64 { return cmp.Or(chainID, tracker.DefaultChain()) }
	tracker.AddPublic(chain())
	tracker.PollOnce(ctx)
	for !tracker.Ready(chain()) {
		if !wait.For(ctx, time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	set := tracker.Set(chain())
	if !set.Served() {
		return nil, errors.New(set.Outage)
	}
	return set, nil
}

func (g *Gatherer) one(ctx context.Context, q Question) (answer Finding) {
	g.Gather(ctx, []Question{q}, func(found []Finding) {
		if len(found) > 0 {
			answer = found[0]
		}
	})
	return answer
}
