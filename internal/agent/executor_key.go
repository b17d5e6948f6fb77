package agent

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/send"
	"github.com/reckon/reckon/reconcile"
)

// A LocalKey signs each transaction itself. All that it signs for one payment share a nonce.
type LocalKey struct{ Key *ecdsa.PrivateKey }

// Name implements Executor.
func (LocalKey) Name() string { return "key" }

// Wallet implements Executor.
func (k LocalKey) Wallet() common.Address { return crypto.PubkeyToAddress(k.Key.PublicKey) }

// PaysGas implements Executor.
func (LocalKey) PaysGas() bool { return true }

func (k LocalKey) simulate(ctx context.Context, pool *endpoints.Pool, permit *gate.Permit) (baseline, error) {
	return preflight(ctx, pool, k, permit)
}

func (k LocalKey) advance(ctx context.Context, p *payment, permit *gate.Permit, _ bool, deadline time.Time) error {
	if permit == nil {
		return nil // the chain is all that there is to ask
	}
	// The deadline ends only the waiting, and never cuts a broadcast short.
	sending, cancel := context.WithCancel(ctx)
	defer cancel()
	pause := func(ctx context.Context) {
		wait.For(ctx, p.pause(1, deadline))
		if time.Now().After(deadline) {
			cancel()
		}
	}
	save := func() error {
		txs, err := p.Journal.Transactions()
		if err != nil {
			return err
		}
		p.Sent = true
		latest := try{Status: reconcile.StatusPending, TxHash: txs[len(txs)-1].Hash(), Nonce: new(txs[0].Nonce())}
		return p.update(ctx, "execute", false, latest)
	}
	err := p.pool.OnChain(sending, p.intent.ChainID, func(s endpoints.Conn) error {
		sender := send.Sender{
			Client:   s.Client,
			ChainID:  p.intent.ChainID,
			Key:      k.Key,
			Careful:  true,
			MaxFee:   permit.MaxFee(),
			MinNonce: p.Baseline.Nonce,
			Wait:     pause,
			Save:     save,
		}
		if p.writeErr != nil {
			return p.writeErr // the journal has what the disk lacks
		}
		receipt, err := sender.Deliver(sending, message(k.Wallet(), permit.Transfer()), &p.Journal)
		switch {
		case receipt != nil && err == nil:
			return p.update(ctx, "execute", true, try{Status: reconcile.StatusSuccess, TxHash: receipt.TxHash})
		case receipt != nil:
			reverted := try{Status: reconcile.StatusFailure, TxHash: receipt.TxHash, Error: "reverted"}
			return p.update(ctx, "execute", true, reverted)
		case errors.Is(err, send.ErrDisplaced):
			return p.update(ctx, "execute", true) // reconciliation will say what took the nonce
		case errors.Is(err, send.ErrReverted) && !p.Sent:
			return p.update(ctx, "execute", true, try{Status: reconcile.StatusFailure, Error: err.Error()})
		default:
			return err
		}
	})
	if err != nil && sending.Err() != nil {
		return nil // the deadline has passed, which the caller checks
	}
	return err
}
