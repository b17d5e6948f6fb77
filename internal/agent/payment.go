package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/send"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// A payment is an intent that is being carried out. Each change goes to the store first, and then to
// the record and the flight log, which are written again from the store after a crash.
type payment struct {
	*agent
	progress
	intent store.Intent
	cycle  *Cycle
	// writeErr is the first failure to write, after which nothing more is done.
	writeErr error
	// saves counts the changes in this run.
	saves int
	// executorErr is the executor's last error, so that it is logged only once.
	executorErr string
}

// progress is kept in the store.
type progress struct {
	Proposal string         `json:"proposal"`
	To       common.Address `json:"to"`
	Action   string         `json:"action"`
	Work     string         `json:"work"`
	Via      string         `json:"via"`
	Began    time.Time      `json:"began"`
	Baseline baseline       `json:"outlook"`

	// Sent is set before the first attempt to send, and Final once the executor will report nothing more.
	Sent  bool  `json:"sent"`
	Final bool  `json:"final"`
	Tries []try `json:"tries"`

	Journal send.Journal `json:"journal,omitzero"`
	// Run is KeeperHub's id for it. Answered is set once KeeperHub has acknowledged it, with or without an id.
	Run      string `json:"run,omitzero"`
	Answered bool   `json:"answered,omitzero"`
	// Refusal is KeeperHub's answer to a repeated request, which says nothing about the first request.
	Refusal string `json:"refusal,omitzero"`

	// Rebuilt is set if this comes from the record and the flight log. They lack what would make it safe to send again.
	Rebuilt bool `json:"rebuilt,omitzero"`
}

// A try is a transaction as its executor reports it. It may have no hash.
type try struct {
	Status reconcile.Status `json:"status"`
	TxHash common.Hash      `json:"txHash,omitzero"`
	Nonce  *uint64          `json:"nonce,omitzero"`
	Error  string           `json:"error,omitzero"`
}

func (p *payment) encode() ([]byte, error) { return json.Marshal(p.progress, lenient) }

func (p *payment) transfer() gate.Transfer {
	return gate.Transfer{ChainID: p.intent.ChainID, Asset: p.intent.Asset, To: p.To, Amount: p.intent.Amount}
}

func (a *agent) newPayment(c *Cycle, proposal []byte, t gate.Transfer, at baseline) *payment {
	began := now()
	return &payment{
		agent: a,
		cycle: c,
		intent: store.Intent{
			ID:      c.ID,
			Wallet:  a.wallet,
			Record:  a.Trail.Record,
			Task:    a.Task,
			ChainID: t.ChainID,
			Asset:   t.Asset,
			Amount:  t.Amount,
			State:   store.Unsettled,
			At:      began,
		},
		progress: progress{
			Proposal: string(proposal),
			To:       t.To,
			Action:   actionOf(a.Goal),
			Work:     a.work(),
			Via:      a.Executor.Name(),
			Began:    began,
			Baseline: at,
			Tries:    []try{{Status: reconcile.StatusPending}},
		},
	}
}

// pay makes a payment that has passed its simulation. With awaitFailure, it also waits
// for the chain to confirm a reported failure.
func (p *payment) pay(ctx context.Context, awaitFailure bool) error {
	// Agents for other wallets may have drawn on the policy since it was first asked.
	permit, refused, err := p.reserve()
	if err != nil {
		return err
	}
	if permit == nil {
		return p.endUnsent(ctx, p.cycle, Refused, refused)
	}
	p.cycle.Outcome = Unsettled
	if err := p.writeTries(ctx, "intent", p.Tries...); err != nil {
		return err
	}
	return p.settle(ctx, permit, awaitFailure)
}

// recordUnasked is for a transfer that its executor made unasked. It is counted, and recorded as
// a failure, so that once it lands it is a divergence that somebody must acknowledge.
func (p *payment) recordUnasked(ctx context.Context, cause error) error {
	p.Sent = true
	p.Final = true
	p.Tries = []try{{Status: reconcile.StatusFailure, Error: cause.Error()}}
	p.cycle.Outcome = Unsettled
	if _, _, err := p.reserve(); err != nil {
		return err
	}
	if err := p.writeTries(ctx, "simulate", p.Tries...); err != nil {
		return err
	}
	return p.settle(ctx, nil, false)
}

// refusalError carries the gate's refusal out of the store's transaction.
type refusalError struct{ error }

// reserve puts a proposal through the gate and saves its intent, as one step.
// A payment that has already been made is saved even if the gate refuses it.
func (p *payment) reserve() (permit *gate.Permit, refused Step, err error) {
	policy, err := ReadPolicy(p.Policy)
	if err != nil {
		return nil, refused, err
	}
	p.intent.Policy = policy.Path
	if p.intent.Progress, err = p.encode(); err != nil {
		return nil, refused, err
	}
	alreadyMade := p.Sent && p.Final
	vet := func(spent map[common.Address]*big.Int) (refusal error) {
		permit, refusal = policy.Vet([]byte(p.Proposal), spent)
		if refusal != nil && !alreadyMade {
			return refusalError{refusal}
		}
		return nil
	}
	err = p.store.Reserve(p.intent, policy.Budget(now(), p.wallet), vet)
	if refusal, ok := errors.AsType[refusalError](err); ok {
		return nil, gateStep(policy, []byte(p.Proposal), refusal), nil
	}
	if err != nil {
		return nil, refused, fmt.Errorf("cannot put the intent on disk: %w", err)
	}
	return permit, refused, nil
}

func (p *payment) save() (err error) {
	p.intent.At = now()
	p.saves++
	p.intent.Progress, err = p.encode()
	if err == nil {
		err = p.store.UpdateIntent(p.intent)
	}
	if err != nil {
		p.writeErr = cmp.Or(p.writeErr, fmt.Errorf("cannot put the intent on disk: %w", err))
	}
	return p.writeErr
}

// update takes a report on the payment's transactions, and writes down whatever of it is new.
func (p *payment) update(ctx context.Context, step string, final bool, tries ...try) error {
	var changes []try
	for _, t := range tries {
		var changed *try
		p.Tries, changed = withTry(p.Tries, t)
		if changed != nil {
			changes = append(changes, *changed)
		}
	}
	if len(changes) == 0 && final == p.Final {
		return nil
	}
	p.Final = final
	if err := p.save(); err != nil {
		return err
	}
	return p.writeTries(ctx, step, changes...)
}

// withTry updates the try that t is about, or adds one. changed is that try, or nil if t says nothing new.
func withTry(tries []try, t try) (_ []try, changed *try) {
	at := slices.IndexFunc(tries, func(old try) bool { return old.TxHash == t.TxHash || old.TxHash == common.Hash{} })
	if at < 0 && t.TxHash == (common.Hash{}) {
		at = len(tries) - 1
	}
	if at < 0 {
		return append(tries, t), &t
	}
	old := tries[at]
	t.TxHash = cmp.Or(t.TxHash, old.TxHash)
	t.Nonce = cmp.Or(old.Nonce, t.Nonce)
	if t == old {
		return tries, nil
	}
	tries[at] = t
	return tries, &t
}

// writeTries writes each try to the record and the flight log.
func (p *payment) writeTries(ctx context.Context, name string, tries ...try) error {
	for _, t := range tries {
		if p.writeErr == nil {
			p.writeErr = appendLines(p.intent.Record, p.line(t))
		}
		p.cycle.TxHash = t.TxHash
		if p.writeErr == nil {
			p.writeErr = p.note(ctx, p.cycle, p.step(name, t))
		}
	}
	return p.writeErr
}

func (p *payment) origin() origin {
	return origin{
		Task:       p.intent.Task,
		Work:       p.Work,
		Action:     p.Action,
		Policy:     p.intent.Policy,
		Record:     p.intent.Record,
		AfterBlock: p.Baseline.Head,
	}
}

func (p *payment) step(name string, t try) Step {
	s := Step{
		Name:     name,
		Status:   flight.Status(t.Status),
		TxHash:   t.TxHash,
		proposal: p.cycle.Proposal,
		args:     map[string]any{"via": p.Via},
	}
	if p.Run != "" {
		s.args["executionId"] = p.Run
	}
	// A payment's first step has no hash. One that has is likely to be disclosed, so it gets no paths.
	if t.TxHash == (common.Hash{}) {
		s.args["origin"] = p.origin()
	}
	s.Text = string(t.Status)
	switch {
	case name == "intent":
		s.Text = "on disk, and counted against the day's ceiling"
	case t.TxHash != common.Hash{}:
		s.Text += ", " + show.Hex(t.TxHash)
	case t.Status != reconcile.StatusPending:
		s.Text += ", with no hash"
	}
	if name == "resume" {
		s.Text = fmt.Sprintf("begun at %s, and left as %s", show.Time(p.Began), s.Text)
	}
	if t.Error != "" {
		s.Text += ": " + t.Error
	}
	return s
}
