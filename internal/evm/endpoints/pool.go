// Package endpoints finds the endpoints that serve a chain.
//
// A Pool serves work that is asked for once. A Tracker also follows each endpoint's head, and notices reorgs.
package endpoints

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A Pool is the operator's endpoints. It is safe for concurrent use.
type Pool struct {
	// Clients are in order of preference. With none, a well-known chain uses its public endpoint.
	Clients []*rpc.Client
	// ChainID is the chain of work that names none. Zero means the only one that the endpoints serve.
	ChainID uint64
	// Poll is how often a Tracker asks each endpoint for its head. Zero picks by endpoint.
	Poll time.Duration

	// PublicOptions are those of public endpoints' clients.
	PublicOptions rpc.Options

	mu     sync.Mutex
	public map[uint64]*rpc.Client
}

// A Conn is one endpoint at one tip.
type Conn struct {
	Client *rpc.Client
	Tip    Tip
	// Instance is the id of the chain's stored Instance, or zero if it has not been looked up.
	Instance int64
	// Facts holds answers that do not depend on a block. It may outlive the Conn.
	Facts *sync.Map
}

// ClientsFor lists the endpoints that may serve a chain.
func (p *Pool) ClientsFor(chainID uint64) ([]*rpc.Client, error) {
	if len(p.Clients) > 0 {
		return p.Clients, nil
	}
	if client := p.publicClient(chainID); client != nil {
		return []*rpc.Client{client}, nil
	}
	if chainID == 0 {
		return nil, errors.New("there is no endpoint to ask: pass --rpc URL, or --chain NAME for a public one")
	}
	return nil, fmt.Errorf("no endpoint serves %s: pass --rpc URL", chains.Known(chainID).Name)
}

// publicClient is nil if the chain has no public endpoint.
func (p *Pool) publicClient(chainID uint64) *rpc.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if client := p.public[chainID]; client != nil {
		return client
	}
	client, err := rpc.New(chains.Known(chainID).PublicRPC, p.PublicOptions)
	if err != nil {
		return nil
	}
	if p.public == nil {
		p.public = map[uint64]*rpc.Client{}
	}
	p.public[chainID] = client
	return client
}

// A WrongChainError is that of an endpoint that answered, for another chain.
type WrongChainError struct {
	Name           string
	Served, Wanted uint64
}

func (e *WrongChainError) Error() string {
	return fmt.Sprintf("%s serves %s, and not %s", e.Name, chains.Known(e.Served).Name, chains.Known(e.Wanted).Name)
}

// Connect fails unless the endpoint serves the wanted chain, or that is zero.
func Connect(ctx context.Context, client *rpc.Client, wanted uint64) (Conn, error) {
	tip, err := ReadTip(ctx, client)
	if err != nil {
		return Conn{}, fmt.Errorf("%s: %w", client.Name(), err)
	}
	if wanted != 0 && tip.ChainID != wanted {
		return Conn{}, &WrongChainError{Name: client.Name(), Served: tip.ChainID, Wanted: wanted}
	}
	return Conn{Client: client, Tip: tip, Facts: &sync.Map{}}, nil
}

// OnChain gives work each endpoint of a chain in turn, until it succeeds on one. With a chainID of zero, any will do.
func (p *Pool) OnChain(ctx context.Context, chainID uint64, work func(Conn) error) error {
	clients, err := p.ClientsFor(chainID)
	if err != nil {
		return err
	}
	var failures []string
	for _, client := range clients {
		conn, err := Connect(ctx, client, chainID)
		if err == nil {
			err = work(conn)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		failures = append(failures, err.Error())
	}
	return errors.New(strings.Join(failures, "; "))
}

// Usage sums what has been asked of all the endpoints.
func (p *Pool) Usage() (sum rpc.Usage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, client := range slices.Concat(p.Clients, slices.Collect(maps.Values(p.public))) {
		sum.Calls += client.Usage().Calls
		sum.Refused += client.Usage().Refused
	}
	return sum
}
