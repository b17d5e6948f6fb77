package endpoints

import (
	"context"
	"errors"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A Tip is the end of a chain as one endpoint had it at one moment.
type Tip struct {
	ChainID uint64
	Head    chains.Header
	// Safe and Finalized are nil where the endpoint does not serve them.
	Safe, Finalized *chains.Header
}

// ReadTip asks an endpoint which chain it serves, and how far that has come.
// It tries an endpoint that was given up on, so that no outage is remembered past its end.
func ReadTip(ctx context.Context, client *rpc.Client) (Tip, error) {
	var tip Tip
	var head *chains.Header
	getID := rpc.GetChainID(&tip.ChainID)
	getHead := rpc.GetHeader(&head, rpc.Latest)
	getSafe := rpc.GetHeader(&tip.Safe, rpc.Safe).Optional()
	getFinalized := rpc.GetHeader(&tip.Finalized, rpc.Finalized).Optional()
	client.Revive()
	client.Do(ctx, getID, getHead, getSafe, getFinalized)
	if err := rpc.FirstError(getID, getHead); err != nil {
		return Tip{}, err
	}
	if head == nil {
		return Tip{}, errors.New("it has no latest block")
	}
	tip.Head = *head
	return tip, nil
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
	return holds, rpc.Outage(calls...)
}
