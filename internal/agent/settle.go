package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// The pause between looks at an unsettled payment starts at the configured poll,
// or else at firstPause, and grows to longestPauses times that.
const (
	firstPause    = time.Second
	longestPauses = 15
)

// settle asks the executor and the chain in turn, until the payment is decided or its time is up.
// A resumed payment has no permit, and is looked for before anything is sent.
func (p *payment) settle(ctx context.Context, permit *gate.Permit, awaitFailure bool) (err error) {
	deadline := time.Now().Add(p.SettleTimeout)
	asked := permit != nil
	if asked {
		if _, err := p.ask(ctx, permit, false, deadline); err != nil {
			return err
		}
	}
	for pauses := 1; ; {
		seen, err := p.checkAndRecord(ctx)
		if err != nil {
			return err
		}
		if over, err := p.conclude(ctx, seen); over || err != nil {
			return err
		}
		late := time.Now().After(deadline)
		if !p.Final && (!asked || !late) {
			permit, err = p.renew(ctx, seen)
			if err != nil || p.intent.State != store.Unsettled {
				return err
			}
			asked = true
			changed, err := p.ask(ctx, permit, seen.landing == absent, deadline)
			if err != nil {
				return err
			}
			if changed {
				continue
			}
		}
		p.cycle.Reason = p.outstanding(seen)
		switch {
		case seen.stop != nil && seen.stop.Cause == Divergence:
			return p.halt(ctx, seen.stop)
		case late || (!awaitFailure && p.reportedFailure()):
			return p.halt(ctx, p.unsettled(seen))
		case pauses == 2:
			p.tellOperator(p.cycle.Reason)
		}
		if !wait.For(ctx, p.pause(pauses, deadline)) {
			return ctx.Err()
		}
		pauses++
	}
}

// ask lets the executor advance the payment, and reports whether that changed it.
// The executor's own errors are only logged, since they may pass.
func (p *payment) ask(ctx context.Context, permit *gate.Permit, absent bool, deadline time.Time) (bool, error) {
	saves := p.saves
	executorErr := fmt.Errorf("it went by --via %s, so only the chain can be asked", p.Via)
	if p.Via == p.Executor.Name() {
		executorErr = p.Executor.advance(ctx, p, permit, absent, deadline)
	}
	if err := cmp.Or(p.writeErr, ctx.Err()); err != nil || executorErr == nil {
		return p.saves > saves, err
	}
	if executorErr.Error() == p.executorErr {
		return false, nil
	}
	p.executorErr = executorErr.Error()
	return false, p.note(ctx, p.cycle, Step{Name: "execute", Status: flight.Pending, Text: p.executorErr})
}

func (p *payment) pause(nth int, deadline time.Time) time.Duration {
	return min(cmp.Or(p.pool.Poll, firstPause)*time.Duration(min(nth, longestPauses)), time.Until(deadline))
}

func (p *payment) reportedFailure() bool {
	return p.Final && !slices.ContainsFunc(p.Tries, func(t try) bool { return t.Status == reconcile.StatusSuccess })
}

// renew asks the gate again, since time has passed. The permit is nil where nothing more may be
// sent, and a payment that was never sent is then dropped, unless it is only held up.
func (p *payment) renew(ctx context.Context, seen chainResult) (*gate.Permit, error) {
	if seen.stop != nil {
		return nil, nil
	}
	permit, refused, err := p.reserve()
	switch {
	case err != nil:
		return nil, err
	case p.Rebuilt:
		permit, refused = nil, Step{Name: "gate", Text: "the intent was lost with its store before it was sent"}
	case time.Since(p.Began) > keeperhub.KeyLife:
		permit, refused = nil, Step{Name: "gate", Text: "the intent is too old to be sent"}
	case p.Via != p.Executor.Name():
		permit, refused = nil, Step{Name: "gate", Text: "the intent was simulated for --via " + p.Via}
	}
	if permit != nil || p.Sent {
		return permit, nil
	}
	if err := p.endUnsentIn(ctx, p.intent.Record, p.Action, p.cycle, Refused, refused); err != nil {
		return nil, err
	}
	p.intent.State = store.Released
	return nil, p.save()
}

// conclude closes the payment if the chain has decided it.
func (p *payment) conclude(ctx context.Context, seen chainResult) (over bool, err error) {
	state := store.Spent
	switch {
	case seen.landing == landed:
		p.cycle.Outcome = Paid
	case seen.landing == diverged:
		p.cycle.Outcome = Diverged
	case seen.landing == dismissed:
		p.cycle.Outcome = Dismissed
	case seen.landing == noEffect || (seen.landing == absent && p.Final):
		if seen.stop == nil {
			p.cycle.Outcome, state = Failed, store.Released
		} else if seen.stop.Cause == Divergence {
			p.cycle.Outcome = Diverged // what the record lacks may be this payment, made another way
		} else {
			return false, nil
		}
	default:
		return false, nil
	}
	return true, p.close(ctx, seen, state)
}

// checkAndRecord looks, and writes down what the chain shows where the executor has not said. From
// then on the record names the transaction, so no search can give it to another payment.
func (p *payment) checkAndRecord(ctx context.Context) (chainResult, error) {
	seen, err := p.checkChain(ctx)
	if err != nil || (seen.landing != landed && seen.landing != noEffect) {
		return seen, err
	}
	row := seen.row
	if x := row.Execution; x.HasHash() && x.Status != reconcile.StatusPending {
		return seen, nil
	}
	found := try{Status: reconcile.StatusFailure, TxHash: row.Hash(), Error: row.Result.Chain}
	if seen.landing == landed {
		found.Status, found.Error = reconcile.StatusSuccess, ""
	}
	if err := p.update(ctx, "find", true, found); err != nil {
		return seen, err
	}
	return p.checkChain(ctx)
}

// close changes the state last of all, so that a run killed before its end is taken up and not repeated.
func (p *payment) close(ctx context.Context, seen chainResult, state store.IntentState) error {
	r, c := seen.row.Result, p.cycle
	c.Verdict = r.Verdict
	c.Reason = r.Reason
	c.TxHash = cmp.Or(r.Landed, seen.row.Hash())
	step := Step{Name: "reconcile", Verdict: r.Verdict}
	switch seen.landing {
	case absent:
		c.Reason = "nothing landed within the grace period"
		c.TxHash = seen.row.Execution.TxHash
		step.Verdict = ""
	case dismissed:
		c.Reason = "it was acknowledged, and still counts against the day's ceiling"
	}
	closed := p.intent
	closed.State = state
	if seen.moved.Cmp(closed.Amount) > 0 {
		closed.Amount = seen.moved
	}
	if c.Outcome == Paid && closed.Task == "" && !p.isOwnWork() {
		closed.Owed = p.Work
	}
	step.Text = c.Reason
	step.result = closing{
		Outcome: c.Outcome,
		Verdict: r.Verdict,
		Reason:  c.Reason,
		Counted: closed.Amount.String(),
		Owed:    closed.Owed,
	}
	if err := p.note(ctx, c, step); err != nil {
		return err
	}
	if seen.stop != nil && seen.stop.Cause == Divergence {
		if err := p.halt(ctx, seen.stop); err != nil {
			return err
		}
	}
	if err := p.Trail.seal(ctx); err != nil {
		return err
	}
	p.intent = closed
	return p.save()
}

// outstanding says what the payment is waiting for.
func (p *payment) outstanding(seen chainResult) string {
	switch r := seen.row; {
	case r == nil:
		return "the record has lost its line"
	case seen.stop != nil && seen.stop.Cause == Undetermined:
		return seen.stop.Reason
	case r.Absent && seen.gap != "":
		return "it is not found, but the endpoint cannot be searched in " + seen.gap
	case r.Result.Verdict == reconcile.Confirmed && r.Result.Landing == reconcile.LandedUnknown:
		const text = "; what was signed may still be delivered, so it is watched until "
		return r.Result.Reason + text + show.Time(p.graceEnd())
	case r.Result.Verdict == reconcile.Confirmed:
		return r.Result.Reason + "; that is taken as final once the block is safe, or at " + show.Time(p.graceEnd())
	case r.Absent && p.reportedFailure():
		const text = "nothing has landed so far; that is taken as proof once the chain has a block from after "
		return text + show.Time(p.graceEnd())
	case r.Absent && r.Execution.TxHash == common.Hash{}:
		return "nothing has landed so far, and it still may"
	default:
		return r.Result.Reason
	}
}

func (p *payment) graceEnd() time.Time { return p.intent.At.Add(p.Engine.Policy.Grace) }

func (p *payment) unsettled(seen chainResult) *Stop {
	stop := &Stop{
		Cause:  Undetermined,
		Reason: p.intent.ID + " is unsettled: " + p.outstanding(seen),
		Remedy: "run this again: it takes the payment up before it proposes anything",
		IDs:    []string{p.intent.ID},
	}
	switch r := seen.row; {
	case r == nil:
	case seen.gap != "" && r.Absent:
		stop.Remedy = "run this again with an --rpc that serves logs and older state"
	case r.Execution.Nonce != nil && !r.Absent && r.Result.Block == 0 && r.Result.Verdict == reconcile.Pending:
		stop.Remedy += fmt.Sprintf("; to give it up, use nonce %d for an empty transaction", *r.Execution.Nonce)
	}
	if r := seen.row; r != nil && r.Ackable() && (seen.gap != "" || !p.reportedFailure() || !r.Absent) {
		stop.Remedy += "; or give it up" + p.command("ack", p.intent.ID)
	}
	return stop
}
