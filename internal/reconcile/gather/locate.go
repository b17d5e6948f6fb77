package gather

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// Located is a mined transaction, or why it could not be found.
type Located struct {
	Receipt *chains.Receipt
	// Wallet is whom it was relayed for, if a known wrapper names one.
	Wallet common.Address
	// OnlyPaid is set if it is plainly no trade.
	OnlyPaid  bool
	BlockTime time.Time
	// Unknown is set, with Err, if the endpoint answered that it does not have it.
	Unknown bool
	Err     error
}

// Locate finds transactions by their hashes.
func (s *Session) Locate(ctx context.Context, trust reconcile.Trust, hashes ...common.Hash) []Located {
	items, policy := make([]*item, len(hashes)), reconcile.Policy{Trust: trust}
	for i, hash := range hashes {
		// A pending one cannot diverge, so nothing is replayed for a revert's reason.
		items[i] = &item{e: &reconcile.Execution{TxHash: hash, Status: reconcile.StatusPending}, hash: hash, ev: s.blank()}
	}
	s.lookUp(ctx, items)
	s.complete(ctx, items, policy)
	found := make([]Located, len(items))
	for i, it := range items {
		switch l := &found[i]; {
		case it.ev.Outage != "":
			l.Err = errors.New(it.ev.Outage)
		case it.ev.Receipt == nil && it.ev.Tx != nil:
			l.Err = errors.New(s.Client.Name() + " has the transaction, but it is not mined yet")
		case it.ev.Receipt == nil:
			l.Unknown, l.Err = true, fmt.Errorf("%s does not know the transaction on %s: check the hash and the chain", s.Client.Name(), chains.Known(s.Tip.ChainID).Name)
		default:
			result := reconcile.Judge(it.e, it.ev, policy)
			l.Receipt, l.OnlyPaid, l.BlockTime = it.ev.Receipt, result.OnlyPaid(), result.BlockTime
			for _, hop := range result.Path {
				if hop.Role == "wallet" || hop.Role == "Safe" {
					l.Wallet = hop.Address
				}
			}
		}
	}
	return found
}
