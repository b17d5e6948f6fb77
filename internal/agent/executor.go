package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/evm/send"
	"github.com/reckon/reckon/internal/render/show"
)

// An Executor is a way to pay from a wallet. It sends only what a permit holds.
type Executor interface {
	// Name is its value of --via.
	Name() string
	Wallet() common.Address
	// PaysGas is false if the wallet may have its gas sponsored.
	PaysGas() bool

	simulate(ctx context.Context, pool *endpoints.Pool, permit *gate.Permit) (baseline, error)
	// advance takes a payment further, and records on it what the executor reports. With no permit
	// it may ask, and not send. absent says that nothing has landed in the grace period.
	advance(ctx context.Context, p *payment, permit *gate.Permit, absent bool, deadline time.Time) error
}

// An baseline is what was known of a transfer before it was sent.
type baseline struct {
	// Head is the chain's head at that time. The transfer can only be in a later block.
	Head uint64 `json:"head"`
	// Nonce is the first that the record leaves unused.
	Nonce uint64 `json:"nonce,omitzero"`
	// Decimals is the asset's, where the executor needs them.
	Decimals int `json:"decimals,omitzero"`
}

func message(from common.Address, t gate.Transfer) rpc.Message {
	if t.Asset == gate.Native {
		return rpc.Message{From: from, To: t.To, Value: t.Amount}
	}
	return rpc.Message{From: from, To: t.Asset, Value: new(big.Int), Data: abi.Transfer.Encode(t.To, t.Amount)}
}

// preflight runs a transfer on the endpoint's latest state, whoever is to send it.
func preflight(ctx context.Context, pool *endpoints.Pool, x Executor, permit *gate.Permit) (at baseline, err error) {
	err = pool.OnChain(ctx, permit.Transfer().ChainID, func(s endpoints.Conn) error {
		at.Head = s.Tip.Head.Number
		return preflightOn(ctx, s, x, permit)
	})
	return at, err
}

func preflightOn(ctx context.Context, s endpoints.Conn, x Executor, permit *gate.Permit) error {
	t := permit.Transfer()
	m := message(x.Wallet(), t)
	var balance, price big.Int
	var result, code hexutil.Bytes
	var gas uint64
	getBalance := rpc.GetBalance(&balance, m.From, rpc.Latest)
	getCode := rpc.GetCode(&code, m.To, rpc.Latest)
	getPrice := rpc.NewCall(&price, "eth_gasPrice")
	call := rpc.Simulate(&result, m, rpc.Latest).Optional()
	estimate := rpc.EstimateGas(&gas, m).Optional()
	s.Client.Do(ctx, getBalance, getCode, getPrice, call, estimate)
	if err := rpc.FirstError(getBalance, getCode, getPrice); err != nil {
		return fmt.Errorf("%s: %w", s.Client.Name(), err)
	}
	known := chains.Known(t.ChainID)
	fee := new(big.Int)
	if x.PaysGas() {
		fee = send.Allowance(gas, &price)
	}
	need := new(big.Int).Add(m.Value, fee)
	switch err := cmp.Or(call.Err, estimate.Err); {
	case fee.Cmp(permit.MaxFee()) > 0:
		return fmt.Errorf("its gas could cost %v wei, which is over the policy's max_fee of %v", fee, permit.MaxFee())
	case balance.Cmp(need) < 0:
		has := show.Units(&balance, nativeDecimals) + " " + known.CoinName()
		needs := show.Units(need, nativeDecimals)
		return fmt.Errorf("%s has %s on %s, and needs %s", show.Hex(m.From), has, known.Name, needs)
	case err != nil && err.Kind == rpc.Reverted:
		return fmt.Errorf("it would revert: %s", cmp.Or(abi.RevertReason(err.Data), err.Message))
	case err != nil:
		return fmt.Errorf("%s: %w", s.Client.Name(), err)
	case t.Asset != gate.Native && len(code) == 0:
		return fmt.Errorf("there is no token at %s on %s", show.Hex(t.Asset), known.Name)
	case t.Asset != gate.Native && len(result) > 0 && new(big.Int).SetBytes(result).Sign() == 0:
		return errors.New("the token would return false, and move nothing")
	}
	return nil
}

// Onlooker is a wallet with no means to send, for a dry run.
type Onlooker common.Address

// Name implements Executor.
func (Onlooker) Name() string { return "none" }

// Wallet implements Executor.
func (o Onlooker) Wallet() common.Address { return common.Address(o) }

// PaysGas implements Executor.
func (Onlooker) PaysGas() bool { return false }

func (o Onlooker) simulate(ctx context.Context, pool *endpoints.Pool, permit *gate.Permit) (baseline, error) {
	return preflight(ctx, pool, o, permit)
}

func (Onlooker) advance(context.Context, *payment, *gate.Permit, bool, time.Time) error {
	return errors.New("there is no key to send with")
}
