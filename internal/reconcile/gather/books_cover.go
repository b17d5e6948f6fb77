package gather

import (
	"context"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/statement"
)

// This file covers what a bisection cannot: blocks whose state is gone, and tokens whose balance changes by itself.

// postAtAnyCost is for where balances cannot lead to the transfers.
func (b *bookkeeper) postAtAnyCost(ctx context.Context, span chains.Span) error {
	for _, part := range b.unlogged(span) {
		if err := b.postByLogs(ctx, part, max(logBudget, b.budget())); err != nil {
			return err
		}
	}
	for _, part := range b.unlogged(span) {
		b.addGap(part, "the endpoint does not search that many blocks' logs, so what others paid there may be missing")
	}
	return nil
}

// coverShrinking searches the logs if a drifting token fell, since a theft of it would look the same.
func (b *bookkeeper) coverShrinking(ctx context.Context) error {
	booked := b.Booked(0, b.Span.To)
	fell := func(token common.Address) bool {
		opening, closing := b.Opening.Of(token), b.Closing.Of(token)
		return opening != nil && closing != nil && new(big.Int).Sub(closing, opening).Cmp(booked.Of(token)) < 0
	}
	if !slices.ContainsFunc(b.Drifting, fell) {
		return nil
	}
	return b.postAtAnyCost(ctx, b.Span)
}

// coverWithoutState does what it can for the spans whose balances could not be read.
func (b *bookkeeper) coverWithoutState(ctx context.Context, spans []chains.Span, q BooksQuery) error {
	var kept *KeptHoldings
	if b.Opening.Deposit == nil {
		var err error
		if kept, err = b.firstKept(ctx, q.Kept); err != nil {
			return err
		}
	}
	if kept != nil && kept.Block.Number+1 < b.Span.From {
		spans = append(spans, chains.Span{From: kept.Block.Number + 1, To: b.Span.From - 1})
		b.Span.From = kept.Block.Number + 1
		if err := b.postKnown(ctx, q.Known); err != nil {
			return err
		}
	}
	for _, span := range spans {
		span.From = max(span.From, b.Span.From)
		if span.From > span.To {
			continue
		}
		if b.Opening.Deposit == nil && kept == nil {
			b.addGap(span, "the endpoint has no state there, so the opening balances could not be read; "+
				"the closing ones are kept, and a later statement opens with them")
		}
		if err := b.postAtAnyCost(ctx, span); err != nil {
			return err
		}
	}
	err := b.readEnds(ctx) // the logs may have brought new tokens
	if kept != nil {
		b.openWith(kept)
	}
	return err
}

// firstKept is the earliest of the holdings that are from the period, or from at most twice its length before.
// It may be nil.
func (b *bookkeeper) firstKept(ctx context.Context, kept []KeptHoldings) (*KeptHoldings, error) {
	for _, k := range kept {
		if block := k.Block.Number; block+2*b.Span.Len() < b.Span.From || block >= b.Span.To {
			continue
		}
		// A reorg may have taken that block.
		if holds, err := b.Holds(ctx, k.Block); holds || err != nil {
			return &k, err
		}
	}
	return nil, nil
}

// openWith works back from holdings that are later than the period's start.
func (b *bookkeeper) openWith(kept *KeptHoldings) {
	block := kept.Block.Number
	b.Opening = statement.Holdings{Balances: map[common.Address]*big.Int{}, Deposit: kept.Deposit}
	booked := b.Booked(0, block)
	for asset, amount := range kept.Balances {
		b.Opening.Balances[asset] = new(big.Int).Sub(amount, booked.Of(asset))
	}
	if block >= b.Span.From {
		const reason = "the endpoint has no state there, " +
			"so the opening balances are worked back from those kept at its end"
		b.addGap(chains.Span{From: b.Span.From, To: block}, reason)
	}
}
