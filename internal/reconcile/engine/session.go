package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// This file finds an endpoint for work that is asked for once, apart from the records.

func (e *Engine) clientsFor(chainID uint64) ([]*rpc.Client, error) {
	if len(e.options.Endpoints) > 0 {
		return e.options.Endpoints, nil
	}
	public, err := rpc.New(chains.Known(chainID).PublicRPC, rpc.Options{})
	if err != nil && chainID != 0 {
		return nil, fmt.Errorf("no endpoint serves %s: pass --rpc URL", chains.Known(chainID).Name)
	} else if err != nil {
		return nil, errors.New("there is no endpoint to ask: pass --rpc URL, or --chain NAME for a public one")
	}
	return []*rpc.Client{public}, nil
}

// otherChain is the error of an endpoint that answered, for another chain.
type otherChain struct{ error }

// session fails unless the endpoint serves the wanted chain, or that is zero.
func (e *Engine) session(ctx context.Context, client *rpc.Client, wanted uint64) (*gather.Session, error) {
	client.Revive()
	tip, err := gather.ReadTip(ctx, client)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", client.Name(), err)
	case wanted != 0 && tip.ChainID != wanted:
		return nil, otherChain{fmt.Errorf("%s serves %s, and not %s", client.Name(), chains.Known(tip.ChainID).Name, chains.Known(wanted).Name)}
	}
	return &gather.Session{Client: client, Tip: tip, Facts: &sync.Map{}, Now: e.options.Now}, nil
}

// OnChain gives work each endpoint of a chain in turn, until it succeeds on one. With a chainID of zero, any will do.
func (e *Engine) OnChain(ctx context.Context, chainID uint64, work func(*gather.Session) error) error {
	clients, err := e.clientsFor(chainID)
	if err != nil {
		return err
	}
	var failures []string
	for _, client := range clients {
		s, err := e.session(ctx, client, chainID)
		if err == nil {
			err = work(s)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		failures = append(failures, err.Error())
	}
	return errors.New(strings.Join(failures, "; "))
}
