package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A KeeperHub pays from an organisation's wallet. The intent's id is the idempotency key.
type KeeperHub struct {
	client *keeperhub.Client
	wallet common.Address
}

// NewKeeperHub asks for the organisation's wallet.
func NewKeeperHub(ctx context.Context, client *keeperhub.Client) (KeeperHub, error) {
	wallet, err := client.Wallet(ctx)
	if err == nil && wallet == (common.Address{}) {
		err = errors.New("the organisation of KH_API_KEY has no wallet: set one up in KeeperHub")
	}
	return KeeperHub{client, wallet}, err
}

// Name implements Executor.
func (KeeperHub) Name() string { return "keeperhub" }

// Wallet implements Executor.
func (k KeeperHub) Wallet() common.Address { return k.wallet }

// PaysGas implements Executor.
func (KeeperHub) PaysGas() bool { return false }

func request(permit *gate.Permit, at baseline) keeperhub.Transfer {
	t := permit.Transfer()
	return keeperhub.Transfer{ChainID: t.ChainID, Token: t.Asset, To: t.To, Amount: t.Amount, Decimals: at.Decimals}
}

func (k KeeperHub) simulate(ctx context.Context, pool *endpoints.Pool, permit *gate.Permit) (baseline, error) {
	at, err := preflight(ctx, pool, k, permit)
	if err != nil {
		return at, err
	}
	t := permit.Transfer()
	funds := ReadFunds(ctx, pool, k.wallet, []uint64{t.ChainID}, []common.Address{t.Asset})[0]
	if funds.Err != nil {
		return at, funds.Err
	}
	decimals := funds.Holdings[len(funds.Holdings)-1].Decimals
	if decimals == nil {
		token := show.Hex(t.Asset)
		return at, fmt.Errorf("KeeperHub takes whole units, and the token %s does not give its decimals", token)
	}
	at.Decimals = *decimals
	return at, k.client.Simulate(ctx, k.wallet, request(permit, at))
}

func (k KeeperHub) advance(ctx context.Context, p *payment, permit *gate.Permit, absent bool, _ time.Time) error {
	switch {
	case p.Run != "":
		run, err := k.client.Direct(ctx, p.Run)
		if err != nil {
			return fmt.Errorf("the status of %.40s is not known: %w", p.Run, err)
		}
		return k.take(ctx, p, run, absent)
	case p.Answered:
		return nil
	case (permit == nil || p.Refusal != "") && absent:
		return k.giveUp(ctx, p)
	case permit == nil || p.Refusal != "":
		return nil
	case p.Sent:
		failed, underWay, err := k.client.Since(ctx, p.Began)
		if underWay {
			return errors.New("KeeperHub has an execution under way that may be this one, so it is not asked again yet")
		}
		if (failed || err != nil) && !absent {
			return errors.New("KeeperHub may have failed it and freed its key, " +
				"so it is not asked again unless nothing lands")
		}
	}
	again := p.Sent
	p.Sent = true
	if err := p.save(); err != nil {
		return err
	}
	// The line's time says where to search.
	if err := appendLines(p.intent.Record, p.line(p.Tries[0])); err != nil {
		p.writeErr = err
		return err
	}
	run, err := k.client.Send(ctx, request(permit, p.Baseline), p.intent.ID)
	switch {
	case errors.Is(err, keeperhub.ErrRefused) && (!again || absent):
		return p.update(ctx, "execute", true, try{Status: reconcile.StatusFailure, Error: err.Error()})
	case errors.Is(err, keeperhub.ErrRefused):
		p.Refusal = err.Error()
		return cmp.Or(p.save(), fmt.Errorf("asked again, it was %w", err))
	case err != nil:
		return fmt.Errorf("no answer, so it may have been sent: %w", err)
	}
	p.Run = run.Name()
	p.Answered = true
	if err := p.save(); err != nil {
		return err
	}
	// The reply can lack a hash that the status route has, and never has the receipts.
	if p.Run != "" {
		if fuller, err := k.client.Direct(ctx, p.Run); err == nil {
			run = fuller
		}
	}
	return k.take(ctx, p, run, false)
}

// giveUp fails a payment that has no known execution and has not landed, unless KeeperHub may still be making it.
func (k KeeperHub) giveUp(ctx context.Context, p *payment) error {
	_, underWay, err := k.client.Since(ctx, p.Began)
	if underWay {
		return errors.New("KeeperHub has an execution under way that may be this one, so it is not given up yet")
	}
	// KeeperHub may have accepted a rebuilt payment, since its answer was only in the store.
	if err != nil && p.Rebuilt {
		return fmt.Errorf("it is not known whether KeeperHub is still making it: %w", err)
	}
	reason := cmp.Or(p.Refusal, "KeeperHub never answered, and it may not be sent again")
	return p.update(ctx, "execute", true, try{Status: reconcile.StatusFailure, Error: reason})
}

func (k KeeperHub) take(ctx context.Context, p *payment, run *reply.Run, absent bool) error {
	executions, _ := run.Executions()
	final := run.Settled(time.Now())
	// A run that is under way may follow one transaction with another.
	if !final && run.Status != "unconfirmed" {
		return nil
	}
	var tries []try
	for _, x := range executions {
		// A success with no hash is a phantom, so the chain is first given time to show it.
		if !x.HasHash() && x.Status != reconcile.StatusFailure {
			if !absent || !final {
				return nil
			}
			x.Status = reconcile.StatusSuccess
		}
		message := safetext.Clip(k.client.Redact(x.Error), 300)
		tries = append(tries, try{Status: x.Status, TxHash: x.TxHash, Error: message})
	}
	return p.update(ctx, "execute", final && len(tries) > 0, tries...)
}
