package agent

import (
	"context"
	"math/big"
	"slices"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/reconcile"
)

// A landing is what the chain shows of a payment.
type landing int

const (
	unknown landing = iota
	landed
	// noEffect is mined without effect, or cancelled, for good.
	noEffect
	// absent is nowhere to be found, in blocks that reach past the grace period.
	absent
	diverged
	// dismissed is acknowledged by the operator.
	dismissed
)

// A chainResult is what one reconciliation shows of a payment.
type chainResult struct {
	landing landing
	// row is the one that decides, or else the last.
	row *engine.Row
	// moved is how much of the asset was paid since it began, by it or by actions that no record has.
	moved *big.Int
	// gap is why the sweep cannot show that nothing has landed, or "".
	gap string
	// stop is nil unless the record gives a reason to halt.
	stop *Stop
}

func (p *payment) checkChain(ctx context.Context) (chainResult, error) {
	// The head is read first, so that the search reaches at least as far.
	var late *uint64
	if p.graceEnd().Before(now()) {
		_ = p.pool.OnChain(ctx, p.intent.ChainID, func(s endpoints.Conn) error { // the check reports an outage
			if head := s.Tip.Head; head.Time().After(p.graceEnd()) {
				late = &head.Number
			}
			return nil
		})
	}
	s, err := p.reconcile(ctx)
	if err != nil {
		return chainResult{}, err
	}
	var swept sweep.Coverage
	if i := slices.IndexFunc(s.Sweeps, func(c sweep.Coverage) bool { return c.ChainID == p.intent.ChainID }); i >= 0 {
		swept = s.Sweeps[i]
	}
	var uncovered string
	for _, gap := range swept.Gaps {
		if gap.To > p.Baseline.Head {
			uncovered = gap.String()
		}
	}
	// If the sweep is whole, all that the wallet did since is a row: this payment's, or unreported.
	whole := late != nil && uncovered == "" && swept.Error == "" && swept.Span != nil &&
		swept.Span.From <= p.Baseline.Head+1 && swept.Span.To >= *late

	var own []*engine.Row
	moved := new(big.Int)
	for _, r := range s.Pointers() {
		if r.Execution.ID == p.intent.ID {
			own = append(own, r)
		} else if r.Execution.Swept == nil || r.ChainID != p.intent.ChainID || r.Result.Block <= p.Baseline.Head {
			continue
		}
		moved.Add(moved, r.Result.Paid(p.intent.Asset))
	}
	seen := p.judge(own, late != nil, whole)
	seen.moved = moved
	seen.gap = uncovered
	seen.stop = p.reasonToHalt(s, []uint64{p.intent.ChainID}, p.intent.ID)
	return seen, nil
}

// judge has a row for each transaction that the payment has been given. late is set
// if the chain has passed the grace period, and whole if it has been swept that far.
func (p *payment) judge(rows []*engine.Row, late, whole bool) chainResult {
	confirmed := func(r *engine.Row) bool { return r.Result.Verdict == reconcile.Confirmed && r.Stale == "" }
	for _, rule := range []struct {
		landing
		fits func(*engine.Row) bool
	}{
		{diverged, (*engine.Row).Open},
		{landed, func(r *engine.Row) bool { return confirmed(r) && r.Result.Landing == reconcile.LandedYes }},
		{dismissed, func(r *engine.Row) bool { return r.Ack != nil }},
	} {
		if i := slices.IndexFunc(rows, rule.fits); i >= 0 {
			return chainResult{landing: rule.landing, row: rows[i]}
		}
	}
	var seen chainResult
	for _, r := range rows {
		switch {
		case confirmed(r) && p.isOver(r, late, whole):
			if seen.landing != absent && (seen.row == nil || r.Result.Block > 0) {
				seen = chainResult{landing: noEffect, row: r}
			}
		case whole && r.Absent && r.Stale == "":
			seen = chainResult{landing: absent, row: r}
		default:
			return chainResult{row: r}
		}
	}
	return seen
}

// isOver reports whether nothing more is expected of an attempt that had no effect.
// An executor that has not finished could try another way until the grace period ends.
func (p *payment) isOver(r *engine.Row, late, whole bool) bool {
	switch {
	case r.Execution.Superseded && r.Result.Block == 0:
		return true // its own retry took its nonce, and has a row
	case r.Result.Landing == reconcile.LandedNo:
		return late || (p.Final && r.Result.SafeToRetry())
	}
	// What was signed could still be delivered, so it is given up only as an absent payment is.
	return whole
}
