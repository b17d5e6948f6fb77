package gather

import (
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// staleAfter is the age at which a head is no longer just the latest block.
	staleAfter = 2 * time.Minute
	// controlBlocks is how far back to look for a block with a transaction in it.
	controlBlocks = 64
)

// lags says why the endpoint cannot know of something done at t, or returns "".
func (s *Session) lags(t time.Time) string {
	head := s.Tip.Head
	if head.Time().Before(t) && s.now().Sub(head.Time()) > staleAfter {
		return fmt.Sprintf("its newest block is from %s, before the execution", show.Time(head.Time()))
	}
	return ""
}

// lacks says that the endpoint's history starts after t, or returns "".
func (s *Session) lacks(ctx context.Context, t time.Time) (string, error) {
	block, cut, err := s.blockAt(ctx, t)
	if cut && block.Time().After(t) {
		return fmt.Sprintf("its history starts at block %s, after the execution", show.Number(block.Number)), nil
	}
	return "", err
}

// reach tests whether the endpoint can find a transaction as old as t, which is
// zero if unknown. control, if not zero, is one that the record has nearby. It
// returns what it saw, and whether that leaves the endpoint blind.
func (s *Session) reach(ctx context.Context, t time.Time, control common.Hash) (seen string, blind bool, err error) {
	if control != (common.Hash{}) {
		seen, blind, err = s.findControl(ctx, control)
		if err != nil || !blind || t.IsZero() {
			return seen, blind, err
		}
	}
	block := s.Tip.Head
	if !t.IsZero() {
		seen, err = s.lacks(ctx, t)
		if seen != "" || err != nil {
			return seen, err == nil, err
		}
		block, _, err = s.blockAt(ctx, t)
		if err != nil {
			return "", false, err
		}
	}
	return s.reachBlock(ctx, block.Number)
}

// reachBlock is reach for the last transaction up to a block.
func (s *Session) reachBlock(ctx context.Context, n uint64) (seen string, blind bool, err error) {
	for _, span := range []chains.Span{{From: n, To: n}, {From: n - min(n, controlBlocks), To: n}} {
		blocks, err := fetchBlocks[common.Hash](ctx, s, numbersIn(span))
		if err != nil {
			return "", false, err
		}
		for i := len(blocks) - 1; i >= 0; i-- {
			if txs := blocks[i].Transactions; len(txs) > 0 {
				return s.findControl(ctx, txs[0])
			}
		}
	}
	return "the endpoint serves the blocks of that time, and they are empty", false, nil
}

func (s *Session) findControl(ctx context.Context, hash common.Hash) (seen string, blind bool, err error) {
	const isNear = "which is near it in time or in the record"
	for range roundsIfUnknown {
		var receipt *chains.Receipt
		call := rpc.GetReceipt(&receipt, hash)
		s.Client.Do(ctx, call)
		if receipt != nil {
			return "the endpoint does find " + show.Short(hash) + ", " + isNear, false, nil
		}
		if err := rpc.Outage(call); err != nil {
			return "", false, err
		}
	}
	return "it cannot find " + show.Short(hash) + " either, " + isNear + ", and known to exist", true, nil
}
