// Package agent runs the cycle: observe, propose, gate, execute, record, reconcile.
// A brain only proposes. What may be sent is for package gate to say.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
)

// Options say what an agent is to do, and with what.
type Options struct {
	Goal string
	// Count is the number of cycles, and Every the pause between them.
	Count int
	Every time.Duration
	// Task, unless empty, names the work: payments that earlier runs made under it count towards Count.
	Task string
	// ForgetLostTasks is the operator's word that no payment whose task was lost with a store should hold up a task.
	ForgetLostTasks bool
	// Execute is false for a dry run.
	Execute bool
	// Policy is a file's path. It is read afresh for each proposal.
	Policy   string
	Brain    Brain
	Executor Executor
	// SettleTimeout is how long a payment is given to settle in one run.
	SettleTimeout time.Duration
	Trail         Trail
	// Engine has the endpoints and the store, which must be durable.
	Engine engine.Options
	// Flags are those that a suggested command needs, to see what the agent sees. OwnRPC is set if it needs --rpc too.
	Flags  []string
	OwnRPC bool
	// OnStep is told of each step once it is on disk.
	OnStep func(Step)
}

func newCycleID() string { return "pay-" + strings.ToLower(rand.Text()[:16]) }

// cycleID tells the agent's own lines and steps from those of other programs.
var cycleID = regexp.MustCompile(`^pay-[a-z2-7]{16}$`)

type agent struct {
	Options
	wallet common.Address
	store  *store.Store
	pool   *endpoints.Pool
	report *Report
	// sweeping is set once the record is known to hold a payment.
	sweeping bool
}

// Run returns a report of what was done, also with an error.
func Run(ctx context.Context, o Options) (*Report, error) {
	a := &agent{Options: o, wallet: o.Executor.Wallet(), store: o.Engine.Store, pool: o.Engine.Pool}
	a.report = &Report{
		Version: report.Version,
		Wallet:  a.wallet,
		Via:     o.Executor.Name(),
		Brain:   o.Brain.Name(),
		DryRun:  !o.Execute,
		Record:  o.Trail.Record,
		Flight:  o.Trail.Flight,
	}
	for done := 1; ; done++ {
		err := a.runLocked(ctx, done)
		if err != nil || a.report.Stop != nil || done >= o.Count {
			return a.report, cmp.Or(ctx.Err(), err)
		}
		if !wait.For(ctx, o.Every) {
			return a.report, ctx.Err()
		}
	}
}

// runLocked runs the nth cycle, during which no other agent acts for the wallet.
func (a *agent) runLocked(ctx context.Context, nth int) (err error) {
	lock, err := a.store.LockWallet(ctx, a.wallet, func() { a.tellOperator("another agent is acting for this wallet") })
	if err != nil {
		return err
	}
	defer lock.Close()
	defer func() { err = cmp.Or(err, a.Trail.seal(ctx)) }()
	if err := a.Trail.prepare(); err != nil {
		return err
	}
	if err := a.rebuildStore(ctx, nth == 1); err != nil {
		return err
	}
	if counts, err := a.resume(ctx); err != nil || counts || a.report.Stop != nil {
		return err
	}
	s, err := a.reconcile(ctx)
	if err != nil {
		return err
	}
	policy, err := ReadPolicy(a.Policy)
	if err != nil {
		return err
	}
	if stop := a.reasonToHalt(s, policy.Chains, ""); stop != nil {
		return a.halt(ctx, stop)
	}
	if done, err := a.doneBefore(ctx, s); done || err != nil {
		return err
	}
	return a.cycle(ctx, policy, s, nth == a.Count)
}

func (a *agent) cycle(ctx context.Context, policy *Policy, s *engine.Snapshot, last bool) error {
	c := a.report.begin(newCycleID(), Failed)
	seen, err := a.observe(ctx, policy, s)
	if err != nil {
		return a.endUnsent(ctx, c, Failed, Step{Name: "observe", Text: err.Error()})
	}
	if err := a.note(ctx, c, Step{Name: "observe", Text: seen.summary(), result: seen}); err != nil {
		return err
	}

	decision, err := a.Brain.propose(ctx, a.Goal, seen)
	step := decision.step()
	if err != nil {
		step.Text = err.Error()
		return a.endUnsent(ctx, c, Failed, step)
	}
	c.Why = decision.why
	if decision.proposal == nil {
		return a.endUnsent(ctx, c, Idle, step)
	}
	if err := a.note(ctx, c, step); err != nil {
		return err
	}

	// A model can take minutes, in which the policy may have been tightened.
	if policy, err = ReadPolicy(a.Policy); err != nil {
		return err
	}
	spent, err := a.store.Spending(policy.Budget(now(), a.wallet))
	if err != nil {
		return err
	}
	permit, refusal := policy.Vet(decision.proposal, spent)
	if refusal != nil {
		return a.endUnsent(ctx, c, Refused, gateStep(policy, decision.proposal, refusal))
	}
	c.Proposal = proposalOf(permit.Transfer())
	step = gateStep(policy, decision.proposal, nil)
	step.Text = "allows " + seen.describe(permit.Transfer(), a.Engine.Policy.Names)
	if err := a.note(ctx, c, step); err != nil {
		return err
	}

	at, err := a.Executor.simulate(ctx, a.pool, permit)
	at.Nonce = nextNonce(s.Rows, a.wallet, c.Proposal.ChainID)
	p := a.newPayment(c, decision.proposal, permit.Transfer(), at)
	if errors.Is(err, keeperhub.ErrExecuted) {
		return p.recordUnasked(ctx, err)
	}
	if err != nil {
		return a.endUnsent(ctx, c, Failed, Step{Name: "simulate", Text: err.Error()})
	}
	step = Step{Name: "simulate", Text: "it would succeed after block " + show.Number(at.Head)}
	if !a.Execute {
		return a.endUnsent(ctx, c, DryRun, step)
	}
	if err := a.note(ctx, c, step); err != nil {
		return err
	}
	return p.pay(ctx, !last)
}

// nextNonce is the first that the record leaves unused. An endpoint that lags may offer an earlier one.
func nextNonce(rows []engine.Row, wallet common.Address, chainID uint64) (next uint64) {
	for _, r := range rows {
		if x := r.Execution; x.Nonce != nil && x.Agent == wallet && r.ChainID == chainID && r.Result.Block > 0 {
			next = max(next, *x.Nonce+1)
		}
	}
	return next
}

func gateStep(policy *Policy, proposal []byte, refusal error) Step {
	s := Step{Name: "gate", args: map[string]any{
		"policy":       filepath.Base(policy.Path),
		"policySha256": policy.digest,
		"proposal":     excerpt(proposal),
	}}
	if refusal != nil {
		s.Text = refusal.Error()
	}
	return s
}

// endUnsent ends a cycle in which nothing was sent.
func (a *agent) endUnsent(ctx context.Context, c *Cycle, outcome Outcome, step Step) error {
	return a.endUnsentIn(ctx, a.Trail.Record, actionOf(a.Goal), c, outcome, step)
}

func (a *agent) endUnsentIn(ctx context.Context, record, action string, c *Cycle, outcome Outcome, step Step) error {
	c.Outcome = outcome
	c.Reason = step.Text
	if outcome == Failed || outcome == Refused {
		step.Status = flight.Failure
	}
	if ctx.Err() != nil && outcome == Failed {
		c.Reason, step.Text = "interrupted", "interrupted"
	}
	if err := a.note(ctx, c, step); err != nil {
		return err
	}
	return appendLines(record, unsentLine(c, a.wallet, action))
}

func (a *agent) note(ctx context.Context, c *Cycle, s Step) error {
	s.Status = cmp.Or(s.Status, flight.Success)
	if c != nil {
		s.Cycle = c.ID
	}
	if err := a.Trail.log(ctx, s); err != nil {
		return fmt.Errorf("cannot write the flight log: %w", disk.Explain(err))
	}
	a.OnStep(s)
	return nil
}

// tellOperator tells the operator something that is not written to the flight log.
func (a *agent) tellOperator(text string) {
	a.OnStep(Step{Name: "wait", Status: flight.Pending, Text: text})
}

func (a *agent) halt(ctx context.Context, stop *Stop) error {
	a.report.Stop = stop
	step := Step{Name: "halt", Status: flight.Failure, Text: stop.Reason, Remedy: stop.Remedy, result: stop}
	return a.note(ctx, nil, step)
}
