package gather

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/evm/chains"
)

const (
	// maxScan is how many blocks are read whole where the state that would point to the right ones is gone.
	maxScan = 300
	// Where blocks hold few transactions more are read: up to maxLightScan of them, with about maxScannedTxs in all.
	maxLightScan  = 2500
	maxScannedTxs = 20_000
)

// scan gives use each transaction of the changed blocks, and
// of the spans with no state that are short enough to read whole.
func (s *Session) scan(ctx context.Context, blocks bisection, use func(block uint64, tx *chains.Tx)) ([]Gap, error) {
	numbers := slices.Clone(blocks.changed)
	var tooLong []chains.Span
	for _, span := range blocks.noState {
		if s.affordsScan(ctx, span) {
			numbers = append(numbers, numbersIn(span)...)
		} else {
			tooLong = append(tooLong, span)
		}
	}
	slices.Sort(numbers)

	var unserved []chains.Span
	for chunk := range slices.Chunk(slices.Compact(numbers), 32) {
		served, err := fetchBlocks[chains.Tx](ctx, s, chunk)
		if err != nil {
			return nil, err
		}
		for _, n := range chunk {
			// A block in which the state changed cannot be empty.
			isEmpty := len(served) > 0 && served[0].Number == n && len(served[0].Transactions) == 0
			if isEmpty && slices.Contains(blocks.changed, n) {
				served = served[1:]
			}
			if len(served) == 0 || served[0].Number != n {
				unserved = append(unserved, chains.Span{From: n, To: n})
				continue
			}
			s.keepHeader(served[0].Header)
			for _, tx := range served[0].Transactions {
				use(n, &tx)
			}
			served = served[1:]
		}
	}
	return slices.Concat(
		gapsOf(tooLong, LacksState,
			"the endpoint has no state there, so actions that leave no log could not be sought"),
		gapsOf(unserved, LacksBlocks, "the endpoint does not serve them"),
	), nil
}

// affordsScan reports whether a span may be read whole, going by a sample of its blocks.
func (s *Session) affordsScan(ctx context.Context, span chains.Span) bool {
	const samples = 16
	if span.Len() <= maxScan || span.Len() > maxLightScan {
		return span.Len() <= maxScan
	}
	numbers := make([]uint64, samples)
	for i := range numbers {
		numbers[i] = span.From + uint64(i)*span.Len()/samples
	}
	blocks, err := fetchBlocks[common.Hash](ctx, s, numbers)
	txs := 0
	for _, b := range blocks {
		txs += len(b.Transactions)
	}
	return err == nil && len(blocks) == samples && uint64(txs)*span.Len()/samples <= maxScannedTxs
}
