// Package gather collects from endpoints the evidence that reconcile judges. It
// does the I/O and draws no conclusions.
package gather

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// A Tip is the end of a chain as one endpoint had it at one moment.
type Tip struct {
	ChainID uint64
	Head    chains.Header
	// Safe and Finalized are nil where the endpoint does not serve them.
	Safe, Finalized *chains.Header
}

// ReadTip asks an endpoint which chain it serves, and how far that has come.
func ReadTip(ctx context.Context, client *rpc.Client) (Tip, error) {
	var tip Tip
	var head *chains.Header
	calls := []*rpc.Call{
		rpc.GetChainID(&tip.ChainID), rpc.GetHeader(&head, rpc.Latest),
		rpc.GetHeader(&tip.Safe, rpc.Safe).Optional(), rpc.GetHeader(&tip.Finalized, rpc.Finalized).Optional(),
	}
	client.Do(ctx, calls...)
	if err := firstError(calls[:2]); err != nil {
		return Tip{}, err
	}
	if head == nil {
		return Tip{}, errors.New("it has no latest block")
	}
	tip.Head = *head
	return tip, nil
}

// Finality is how settled the canonical block with this number is.
func (t Tip) Finality(block uint64) reconcile.Finality {
	switch {
	case t.Finalized != nil && block <= t.Finalized.Number:
		return reconcile.Finalized
	case t.Safe != nil && block <= t.Safe.Number:
		return reconcile.Safe
	}
	return reconcile.Latest
}

// Holds reports, for each block, whether it is on the endpoint's chain.
func Holds(ctx context.Context, client *rpc.Client, blocks ...chains.Header) ([]bool, error) {
	served := make([]*chains.Header, len(blocks))
	calls := make([]*rpc.Call, len(blocks))
	for i, block := range blocks {
		calls[i] = rpc.GetHeader(&served[i], rpc.At(block.Number))
	}
	client.Do(ctx, calls...)
	holds := make([]bool, len(blocks))
	for i, block := range blocks {
		holds[i] = served[i] != nil && served[i].Hash == block.Hash
	}
	return holds, outage(calls)
}

// A Session is one endpoint at one tip. It is safe for concurrent use, and
// should not outlive the pass that it was made for.
type Session struct {
	Client *rpc.Client
	Tip    Tip
	// Lineage tells this chain from others with its id.
	Lineage int64
	// Facts, which may outlive the session, holds answers that do not depend on a block.
	Facts *sync.Map
	Now   func() time.Time

	// reasons counts the replays made only for a revert reason.
	reasons atomic.Int32

	mu      sync.Mutex
	headers map[uint64]*chains.Header // nil for a block that is not served
}

func (s *Session) blank() *reconcile.Evidence {
	return &reconcile.Evidence{At: s.Now(), ChainID: s.Tip.ChainID, Endpoint: s.Client.Name()}
}

func (s *Session) explain(err error) string { return s.Client.Name() + ": " + err.Error() }

func firstError(calls []*rpc.Call) error {
	for _, call := range calls {
		if call.Err != nil {
			return call.Err
		}
	}
	return nil
}

// outage is the first error that leaves a question open, as opposed to refused.
func outage(calls []*rpc.Call) error {
	for _, call := range calls {
		if call.Err != nil && !call.Err.Lasting() {
			return call.Err
		}
	}
	return nil
}
