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

// A standing is what the chain shows of a payment.
type standing int

const (
	unknown standing = iota
	landed
	// void is mined without effect, or cancelled, for good.
	void
	// absent is nowhere to be found, in blocks that reach past the grace period.
	absent
	diverged
	// dismissed is acknowledged by the operator.
	dismissed
)

type sighting struct {
	standing standing
	// row is the one that decides, or else the last.
	row *engine.Row
	// moved is all of the asset that it, or an action that no record has, is known to have paid since.
	moved *big.Int
	// blind is why the sweep cannot show that nothing has landed, or "".
	blind string
	// stop is the record's obstacle.
	stop *Stop
}

func (p *payment) look(ctx context.Context) (sighting, error) {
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
		return sighting{}, err
	}
	var swept sweep.Coverage
	if i := slices.IndexFunc(s.Sweeps, func(c sweep.Coverage) bool { return c.ChainID == p.intent.ChainID }); i >= 0 {
		swept = s.Sweeps[i]
	}
	var blind string
	for _, gap := range swept.Gaps {
		if gap.To > p.Outlook.Head {
			blind = gap.String()
		}
	}
	// Whatever the wallet did since is then a row, be it this payment's or unreported.
	whole := late != nil && blind == "" && swept.Error == "" && swept.Span != nil && swept.Span.From <= p.Outlook.Head+1 && swept.Span.To >= *late

	var own []*engine.Row
	moved := new(big.Int)
	for _, r := range s.Pointers() {
		if r.Execution.ID == p.intent.ID {
			own = append(own, r)
		} else if r.Execution.Swept == nil || r.ChainID != p.intent.ChainID || r.Result.Block <= p.Outlook.Head {
			continue
		}
		moved.Add(moved, r.Result.Paid(p.intent.Asset))
	}
	seen := p.judge(own, late != nil, whole)
	seen.moved, seen.blind, seen.stop = moved, blind, p.obstacle(s, []uint64{p.intent.ChainID}, p.intent.ID)
	return seen, nil
}

// judge has a row for each transaction that the payment has been given. late is set
// if the chain has passed the grace period, and whole if it has been swept that far.
func (p *payment) judge(rows []*engine.Row, late, whole bool) sighting {
	confirmed := func(r *engine.Row) bool { return r.Result.Verdict == reconcile.Confirmed && r.Stale == "" }
	for _, rule := range []struct {
		standing
		fits func(*engine.Row) bool
	}{
		{diverged, (*engine.Row).Open},
		{landed, func(r *engine.Row) bool { return confirmed(r) && r.Result.TookEffect() }},
		{dismissed, func(r *engine.Row) bool { return r.Ack != nil }},
	} {
		if i := slices.IndexFunc(rows, rule.fits); i >= 0 {
			return sighting{standing: rule.standing, row: rows[i]}
		}
	}
	var seen sighting
	for _, r := range rows {
		switch {
		// A reorg could undo a young block, and an executor that has not finished could try another way.
		case confirmed(r) && (late || (p.Final && r.Result.Finality != reconcile.Latest)):
			if seen.standing != absent && (seen.row == nil || r.Result.Block > 0) {
				seen = sighting{standing: void, row: r}
			}
		case whole && r.Absent && r.Stale == "":
			seen = sighting{standing: absent, row: r}
		default:
			return sighting{row: r}
		}
	}
	return seen
}
