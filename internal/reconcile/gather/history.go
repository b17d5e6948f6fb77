package gather

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

const (
	// maxScan is how many blocks are read whole where the state that would point to the right ones is gone.
	maxScan = 300
	// Where blocks hold few transactions more are read: up to maxLightScan of them, with about maxScannedTxs in all.
	maxLightScan  = 2500
	maxScannedTxs = 20_000
	// logBudget is how many queries one filter may take over one span.
	logBudget = 200
)

// A historySearch finds leads: transactions that may hold an action of one wallet. It gives each lead once.
type historySearch struct {
	*Session
	wallet   common.Address
	counters []*counter
	seen     map[common.Hash]bool
}

func (s *Session) searchHistory(wallet common.Address) *historySearch {
	h := &historySearch{Session: s, wallet: wallet, seen: map[common.Hash]bool{}}
	h.counters = append(h.counters, &counter{account: wallet})
	for _, station := range s.policy.Trust.KnownStations() {
		h.counters = append(h.counters, &counter{account: wallet, station: station})
	}
	return h
}

// know keeps a mined transaction from being a lead, and spares the search for the nonces that it used.
func (h *historySearch) know(it *item) {
	h.seen[it.hash] = true
	for _, c := range h.counters {
		if c.isRaisedBy(it.ev) {
			c.explained = append(c.explained, it.ev.Receipt.BlockNumber)
		}
	}
}

func (h *historySearch) addLead(leads []common.Hash, hash common.Hash) []common.Hash {
	if h.seen[hash] {
		return leads
	}
	h.seen[hash] = true
	return append(leads, hash)
}

// leads searches a span in both ways.
func (h *historySearch) leads(ctx context.Context, span chains.Span) ([]common.Hash, []Gap, error) {
	leads, gaps, err := h.byNonces(ctx, span)
	if err != nil {
		return nil, nil, err
	}
	logged, logGaps, err := h.byLogs(ctx, span)
	return append(leads, logged...), append(gaps, logGaps...), err
}

func (h *historySearch) byLogs(ctx context.Context, span chains.Span) (leads []common.Hash, gaps []Gap, err error) {
	matches, gaps, err := h.logs(ctx, reconcile.Traces(h.wallet), span, logBudget)
	for _, match := range matches {
		leads = h.addLead(leads, match.TxHash)
	}
	return leads, gaps, err
}

func (h *historySearch) byNonces(ctx context.Context, span chains.Span) (leads []common.Hash, gaps []Gap, err error) {
	for _, c := range h.counters {
		slices.Sort(c.explained)
	}
	blocks, err := h.bisect(ctx, h.counters, span, interval.hasUnexplainedRise)
	if err != nil {
		return nil, nil, err
	}
	txs, gaps, err := h.scan(ctx, blocks, h.involvesWallet)
	for _, tx := range txs {
		leads = h.addLead(leads, tx.Hash)
	}
	return leads, gaps, err
}

func (h *historySearch) involvesWallet(tx *chains.Tx) bool {
	callsWallet := tx.To != nil && *tx.To == h.wallet && len(tx.Input) > 0
	return tx.From == h.wallet || callsWallet || bytes.Contains(tx.Input, h.wallet[:])
}

// scan returns the transactions that keep accepts, from the changed blocks and
// from the spans with no state that are short enough to read whole.
func (s *Session) scan(ctx context.Context, blocks bisection, keep func(*chains.Tx) bool) ([]*chains.Tx, []Gap, error) {
	numbers := blocks.changed
	var tooLong []chains.Span
	for _, span := range blocks.noState {
		if s.affordsScan(ctx, span) {
			numbers = append(numbers, numbersIn(span)...)
		} else {
			tooLong = append(tooLong, span)
		}
	}
	slices.Sort(numbers)

	var txs []*chains.Tx
	var unserved []chains.Span
	for chunk := range slices.Chunk(slices.Compact(numbers), 32) {
		served, err := fetchBlocks[chains.Tx](ctx, s, chunk)
		if err != nil {
			return nil, nil, err
		}
		for _, n := range chunk {
			if len(served) == 0 || served[0].Number != n {
				unserved = append(unserved, chains.Span{From: n, To: n})
				continue
			}
			for _, tx := range served[0].Transactions {
				if keep(&tx) {
					txs = append(txs, &tx)
				}
			}
			served = served[1:]
		}
	}
	return txs, slices.Concat(
		gapsOf(tooLong, LacksState, "the endpoint has no state there, so actions that leave no log could not be sought"),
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

// logs runs filters over a span. A refusal is a gap; no answer is an error.
func (s *Session) logs(ctx context.Context, filters []chains.Filter, span chains.Span, budget int) ([]chains.Match, []Gap, error) {
	var found []chains.Match
	var refused []chains.Span
	var reason string
	for _, filter := range filters {
		matches, missed := s.Client.Logs(ctx, filter, span, budget)
		found = append(found, matches...)
		for _, gap := range missed {
			if !gap.Err.Lasting() {
				return nil, nil, gap.Err
			}
			refused = append(refused, gap.Span)
			reason = gap.Err.Message
		}
	}
	return found, gapsOf(refused, LacksLogs, "logs could not be searched: "+reason), nil
}
