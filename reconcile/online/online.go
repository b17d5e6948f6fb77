// Package online asks a chain about one execution at a time: whether it landed, whether it is as
// reported, and why a trade earned what it did. It keeps nothing on disk, and never sends a transaction.
package online

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

// A Client comes from [Dial]. It is safe for concurrent use, and needs no closing.
type Client struct {
	// Policy may be changed before the first call. Dial sets its Grace to [reconcile.DefaultGrace].
	Policy reconcile.Policy

	pool *endpoints.Pool
}

// Dial takes the URLs of JSON-RPC endpoints, in order of preference, and fails unless one of them answers.
// Further ones serve other chains, take over in an outage, and cross-check a failure. No error quotes a URL's key.
func Dial(ctx context.Context, urls ...string) (*Client, error) {
	if len(urls) == 0 {
		return nil, errors.New("there is no endpoint to dial: give at least one URL")
	}
	pool := &endpoints.Pool{}
	hosts := map[string]bool{}
	for i, url := range urls {
		client, err := rpc.New(url, rpc.Options{})
		// Evidence tells endpoints apart by their names.
		if err == nil && hosts[client.Name()] {
			client, err = rpc.New(url, rpc.Options{Name: fmt.Sprintf("%s#%d", client.Name(), i+1)})
		}
		if err != nil {
			return nil, fmt.Errorf("endpoint %d: %w", i+1, err)
		}
		hosts[client.Name()] = true
		pool.Clients = append(pool.Clients, client)
	}
	if err := pool.OnChain(ctx, 0, func(endpoints.Conn) error { return nil }); err != nil {
		return nil, err
	}
	return &Client{Policy: reconcile.Policy{Grace: reconcile.DefaultGrace}, pool: pool}, nil
}

var errNotDialled = errors.New("the client is not from Dial")

// Check judges what an agent reported of one execution. It fails on bad input, and if no endpoint answers.
func (c *Client) Check(ctx context.Context, e reconcile.Execution) (*reconcile.Result, error) {
	if c.pool == nil {
		return nil, errNotDialled
	}
	found, err := gather.Check(ctx, c.pool, &e, c.Policy)
	if err != nil {
		return nil, err
	}
	return found.Result, nil
}

// LandedOptions are for [Client.Landed]. The zero value asks once, and wants a safe block for a "no".
type LandedOptions struct {
	// Finality is how settled the evidence for "no" must be.
	Finality reconcile.Finality
	// Wait is how long to keep asking for a "yes" or a "no".
	Wait time.Duration
}

// Landed says whether an action took effect. Retry only if the decision's CanRetry is set. The execution's
// status is ignored. An outage is the answer "unknown": it fails only on bad input, or when ctx ends.
func (c *Client) Landed(ctx context.Context, e reconcile.Execution, o LandedOptions) (reconcile.Decision, error) {
	if c.pool == nil {
		return reconcile.Decision{}, errNotDialled
	}
	q := gather.Inquiry{Attempts: []*reconcile.Execution{&e}, Policy: c.Policy, Finality: o.Finality, Wait: o.Wait}
	return gather.Landed(ctx, c.pool, q)
}

// A Trade is a mined transaction to investigate. Only TxHash is required.
type Trade struct {
	TxHash common.Hash
	// ChainID is zero to look on every endpoint.
	ChainID uint64
	// Trader is whose balances to measure. The default is the sender, its wallet or its bot.
	Trader      common.Address
	ExpectedOut *reconcile.Quote
}

// Investigate explains why a trade earned what it did, by re-executing it with and without its neighbours.
// It needs an endpoint that has the state before the trade's block, and makes many calls.
func (c *Client) Investigate(ctx context.Context, t Trade) (*forensics.Report, error) {
	switch {
	case c.pool == nil:
		return nil, errNotDialled
	case t.TxHash == common.Hash{}:
		return nil, errors.New("the trade has no TxHash")
	}
	q := investigator.Inquiry{TxHash: t.TxHash, ChainID: t.ChainID, Trader: t.Trader}
	if quote := t.ExpectedOut; quote != nil {
		if quote.Amount == nil || quote.Amount.Sign() <= 0 || quote.Amount.BitLen() > 256 {
			return nil, errors.New("ExpectedOut needs an Amount in base units, above 0")
		}
		q.Quote, q.QuoteAsset = quote.Amount, &quote.Asset
	}
	inv := &investigator.Investigator{
		Pool:     c.pool,
		Trust:    c.Policy.Trust,
		Settings: forensics.Options{MinGap: forensics.DefaultMinGap, MinUSD: forensics.DefaultMinUSD},
		Problems: &problems.List{},
	}
	return inv.Investigate(ctx, q)
}
