package gather

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/reconcile"
)

// Locate finds a mined transaction by its hash, and says which wallet it was
// relayed for, if a known wrapper names one. The receipt is nil if the endpoint does not know the hash.
func (s *Session) Locate(ctx context.Context, hash common.Hash, trust reconcile.Trust) (receipt *chain.Receipt, wallet common.Address, err error) {
	it, policy := &item{e: &reconcile.Execution{TxHash: hash, Status: reconcile.StatusSuccess}, hash: hash, ev: s.blank()}, reconcile.Policy{Trust: trust}
	s.lookUp(ctx, []*item{it})
	s.complete(ctx, []*item{it}, policy)
	switch {
	case it.ev.Outage != "":
		return nil, wallet, errors.New(it.ev.Outage)
	case it.ev.Receipt == nil && it.ev.Tx != nil:
		return nil, wallet, errors.New(s.Client.Name() + " has the transaction, but it is not mined yet")
	}
	for _, hop := range reconcile.Judge(it.e, it.ev, policy).Path {
		if hop.Role == "wallet" || hop.Role == "Safe" {
			wallet = hop.Address
		}
	}
	return it.ev.Receipt, wallet, nil
}
