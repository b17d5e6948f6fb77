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
func (s *Session) Locate(ctx context.Context, hashes ...common.Hash) []Located {
	items := make([]*item, len(hashes))
	for i, hash := range hashes {
		// A pending one cannot diverge, so nothing is replayed for a revert's reason.
		items[i] = s.newItem(&reconcile.Execution{TxHash: hash, Status: reconcile.StatusPending}, hash)
	}
	s.lookUp(ctx, items, patiently)
	s.complete(ctx, items)
	found := make([]Located, len(items))
	for i, it := range items {
		found[i] = s.located(it)
	}
	return found
}

func (s *Session) located(it *item) Located {
	name := s.Client.Name()
	switch {
	case it.ev.Outage != "":
		return Located{Err: errors.New(it.ev.Outage)}
	case it.ev.Receipt == nil && it.ev.Tx != nil:
		return Located{Err: errors.New(name + " has the transaction, but it is not mined yet")}
	case it.ev.Receipt == nil:
		chain := chains.Known(s.Tip.ChainID).Name
		err := fmt.Errorf("%s does not know the transaction on %s: check the hash and the chain", name, chain)
		return Located{Unknown: true, Err: err}
	}
	result := reconcile.Judge(it.Execution, it.ev, s.policy)
	return Located{
		Receipt:   it.ev.Receipt,
		Wallet:    result.RelayedFor(),
		OnlyPaid:  result.OnlyPaid(),
		BlockTime: result.BlockTime,
	}
}
