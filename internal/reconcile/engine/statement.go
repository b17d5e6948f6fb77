package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/reconcile"
)

// Statement accounts for a wallet's money, starting from the latest snapshot's rows. A chain of zero is the usual one.
// The period starts at since, or if that is zero where the wallet's sweep does, or else a day ago.
func (e *Engine) Statement(ctx context.Context, key sweep.Key, since time.Time) (*statement.Statement, error) {
	key.ChainID = cmp.Or(key.ChainID, e.tracker.DefaultChain())
	set, s := e.tracker.Set(key.ChainID), e.Snapshot()
	if !set.Served() {
		return nil, errors.New(set.Outage)
	}
	e.cache.index()
	g := gather.New(set, e.options.gathering())
	g.Cache = e.cache
	span, err := e.period(ctx, g.Primary(), s, key, since)
	if err != nil {
		return nil, err
	}
	query := gather.BooksQuery{
		Wallet: key.Agent, Span: span, Known: map[common.Hash]uint64{}, Tokens: slices.Clone(e.options.Tokens),
	}
	rows := map[common.Hash]statement.Row{}
	for _, row := range s.Pointers() {
		if row.ChainID == key.ChainID && row.touches(key.Agent) {
			r := row.Result
			query.Known[r.Landed] = r.Block
			query.Tokens = append(query.Tokens, row.ownTokens()...)
			if _, labelled := rows[r.Landed]; !labelled || row.Wallet == key.Agent {
				rows[r.Landed] = statement.Row{ID: row.Execution.ID, Action: row.Execution.Action, Verdict: r.Verdict}
			}
		}
	}
	instance := g.Primary().Instance
	query.Kept, err = e.options.Store.Holdings(instance, key.Agent, max(span.From, 1)-1)
	e.problems.StoreRead(err)
	books, last, err := g.Books(ctx, query)
	if err != nil {
		return nil, err
	}
	if books.Closing.Deposit != nil {
		kept := gather.KeptHoldings{Block: last, Holdings: books.Closing}
		e.problems.StoreWrite(e.options.Store.KeepHoldings(instance, key.Agent, kept))
	}
	prices := statement.Prices{DollarTokens: e.options.Tokens, EtherUSD: e.options.EtherUSD}
	return statement.Draw(books, rows, prices), nil
}

func (e *Engine) period(
	ctx context.Context, session *gather.Session, s *Snapshot, key sweep.Key, since time.Time,
) (span chains.Span, err error) {
	head := session.Tip.Head
	span.To = head.Number
	swept := slices.IndexFunc(s.Sweeps, func(c sweep.Coverage) bool { return c.Key == key && c.Span != nil })
	switch {
	case e.options.FromBlock != nil:
		span.From = *e.options.FromBlock
	case swept >= 0 && (since.IsZero() || since.Equal(e.options.Since)):
		span.From = s.Sweeps[swept].From
	default:
		span.From, _, err = session.BlockAt(ctx, cmp.Or(since, head.Time().Add(-24*time.Hour)))
	}
	span.From = min(span.From, span.To)
	return span, err
}

// touches reports whether the row is a wallet's, or one of its effects is.
func (r *Row) touches(wallet common.Address) bool {
	if r.Result.Landed == (common.Hash{}) {
		return false
	}
	return r.Wallet == wallet || slices.ContainsFunc(r.Result.Effects, func(e reconcile.Effect) bool {
		return e.From == wallet || e.To == wallet
	})
}

// ownTokens lists those that the row claims or has lost, and that are therefore no spam.
func (r *Row) ownTokens() (tokens []common.Address) {
	if c := r.Execution.Claim; c != nil {
		tokens = append(tokens, c.Token)
	}
	for _, e := range r.Result.Effects {
		if r.Result.Verdict == reconcile.Taken && e.Mark == "" && e.TokenID == "" {
			tokens = append(tokens, common.HexToAddress(e.Asset))
		}
	}
	return tokens
}
