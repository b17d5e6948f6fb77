package gather

import (
	"bytes"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/reconcile"
)

// A historySearch finds leads: transactions that may hold an action of one wallet. It gives each lead once.
//
// Logs find most actions, and nonces the rest. Where logs cost too much, the wallet's footprint is bisected instead.
type historySearch struct {
	*Session
	wallet common.Address
	// tokens are those that the footprint holds besides the well-known ones.
	tokens []common.Address
	// nonces starts with the account's own.
	nonces    []*counter
	footprint *counter
	// ether is the wallet's balance, which is read only if it has EIP-7702 code.
	ether *counter
	// seen has the transactions that are no longer leads, and counted those whose changes the counters know.
	seen, counted map[common.Hash]bool
	// examine is given the leads as they are found. It should tell know of them.
	examine func([]common.Hash) error
	// wantsIncome makes a plain payment to the wallet a lead.
	wantsIncome bool

	gaps []Gap
	// byState are the spans whose logs were not searched, and need not be for what the footprint shows.
	byState []chains.Span
}

func (s *Session) searchHistory(wallet common.Address, tokens []common.Address) *historySearch {
	h := &historySearch{
		Session:   s,
		wallet:    wallet,
		tokens:    tokens,
		nonces:    []*counter{accountNonce(wallet)},
		footprint: s.footprintOf(wallet, tokens).counter(),
		ether:     balance(wallet, effects.Native),
		seen:      map[common.Hash]bool{},
		counted:   map[common.Hash]bool{},
	}
	for _, station := range s.policy.Trust.KnownStations() {
		h.nonces = append(h.nonces, stationNonce(station, wallet))
	}
	return h
}

// know keeps a mined transaction from being a lead, and spares the search for what it changed.
func (h *historySearch) know(ev *reconcile.Evidence) {
	block := ev.Receipt.BlockNumber
	if h.counted[ev.Receipt.TxHash] {
		return
	}
	h.counted[ev.Receipt.TxHash] = true
	h.seen[ev.Receipt.TxHash] = true
	h.footprint.known = append(h.footprint.known, block)
	h.ether.known = append(h.ether.known, block)
	for _, c := range h.nonces {
		if c.isRaisedBy(ev) {
			c.known = append(c.known, block)
		}
	}
}

// knowResult is know for a transaction of the wallet's that has been judged.
func (h *historySearch) knowResult(r *reconcile.Result) {
	receipt := &chains.Receipt{TxHash: r.Landed, BlockNumber: r.Block}
	if len(r.Path) > 0 {
		receipt.From = r.Path[0].Address
	}
	h.know(&reconcile.Evidence{Receipt: receipt})
}

func (h *historySearch) follow(hashes []common.Hash) error {
	var leads []common.Hash
	for _, hash := range hashes {
		if !h.seen[hash] {
			h.seen[hash] = true
			leads = append(leads, hash)
		}
	}
	if len(leads) == 0 {
		return nil
	}
	return h.examine(leads)
}

// search covers a span. Each way of finding leads spares the next the search for what it found.
func (h *historySearch) search(ctx context.Context, span chains.Span) error {
	unlogged, err := h.byCheapLogs(ctx, span)
	if err != nil {
		return err
	}
	return h.byCounters(ctx, span, unlogged)
}

// byCheapLogs returns the spans where logs cost too much, or were refused.
func (h *historySearch) byCheapLogs(ctx context.Context, span chains.Span) (unlogged []chains.Span, err error) {
	for _, filter := range reconcile.Traces(h.wallet) {
		// The first query may be what shows the endpoint's limits.
		if !h.affordsLogs(span) || h.Client.LogsNeedAddress() {
			return []chains.Span{span}, nil
		}
		gaps, err := h.byLogs(ctx, []chains.Filter{filter}, span, h.budget())
		if err != nil {
			return nil, err
		}
		unlogged = append(unlogged, SpansOf(gaps)...)
	}
	return chains.Merge(unlogged), nil
}

func (h *historySearch) byLogs(
	ctx context.Context, filters []chains.Filter, span chains.Span, budget int,
) ([]Gap, error) {
	matches, gaps, err := h.logs(ctx, filters, span, budget)
	if err != nil {
		return nil, err
	}
	return gaps, h.follow(hashesOf(matches))
}

func hashesOf(matches []chains.Match) []common.Hash {
	hashes := make([]common.Hash, len(matches))
	for i, match := range matches {
		hashes[i] = match.TxHash
	}
	return hashes
}

// byCounters bisects the nonces over a span, which may be empty, and the footprint over its unlogged parts.
func (h *historySearch) byCounters(ctx context.Context, span chains.Span, unlogged []chains.Span) (err error) {
	h.byState = append(h.byState, unlogged...)
	if span.Len() == 0 {
		return nil
	}
	var isStill bool
	if len(unlogged) > 0 || h.Client.Metered() {
		// The footprint has every nonce but the account's own, in one call.
		if isStill, err = h.isStill(ctx, h.footprint, span); err != nil {
			return err
		}
	}
	nonces := h.nonces
	if isStill {
		nonces = nonces[:1]
	}
	blocks, err := h.bisect(ctx, nonces, span, interval.hasUnexplainedChange)
	if err != nil {
		return err
	}
	if _, err := h.inBlocks(ctx, blocks); err != nil {
		return err
	}
	if !isStill {
		if err := h.byEther(ctx, span, unlogged); err != nil {
			return err
		}
	}
	for _, part := range unlogged {
		part.From = max(part.From, span.From)
		if part.From > part.To {
			continue
		}
		if err := h.byFootprint(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (h *historySearch) byFootprint(ctx context.Context, span chains.Span) error {
	blocks, err := h.bisect(ctx, []*counter{h.footprint}, span, interval.hasUnexplainedChange)
	if err != nil {
		return err
	}
	withLeads, err := h.inBlocks(ctx, bisection{changed: blocks.changed})
	if err != nil {
		return err
	}
	// No transaction there mentions the wallet, so only a log can show which one it was.
	for _, block := range blocks.changed {
		if !withLeads[block] {
			if err := h.byLogsAtAnyCost(ctx, chains.Span{From: block, To: block}); err != nil {
				return err
			}
		}
	}
	for _, part := range blocks.noState {
		h.byState = chains.Without(h.byState, part)
		if err := h.byLogsAtAnyCost(ctx, part); err != nil {
			return err
		}
		if h.Client.LogsNeedAddress() {
			const reason = "the endpoint has no state there, and searches only the logs of contracts that are named"
			h.gaps = append(h.gaps, Gap{Span: part, Lacks: LacksLogs, Reason: reason})
		}
	}
	return nil
}

// byLogsAtAnyCost is for where state cannot help. It names the likely emitters, if the endpoint must have some.
func (h *historySearch) byLogsAtAnyCost(ctx context.Context, span chains.Span) error {
	filters := reconcile.Traces(h.wallet)
	for i := range filters {
		if len(filters[i].Addresses) == 0 && h.Client.LogsNeedAddress() {
			filters[i].Addresses = h.likelyEmitters()
		}
	}
	gaps, err := h.byLogs(ctx, filters, span, max(logBudget, h.budget()))
	h.gaps = append(h.gaps, gaps...)
	return err
}

func (h *historySearch) likelyEmitters() []common.Address {
	emitters := h.watchedTokens(h.tokens)
	for _, view := range h.policy.Trust.Nonces(h.wallet) {
		emitters = append(emitters, view.To)
	}
	return emitters
}

// inBlocks follows the transactions that mention the wallet, and says which blocks had any.
func (h *historySearch) inBlocks(ctx context.Context, blocks bisection) (withLeads map[uint64]bool, err error) {
	var hashes []common.Hash
	withLeads = map[uint64]bool{}
	gaps, err := h.scan(ctx, blocks, func(block uint64, tx *chains.Tx) {
		callsWallet := tx.To != nil && *tx.To == h.wallet && (len(tx.Input) > 0 || h.wantsIncome)
		if tx.From == h.wallet || callsWallet || bytes.Contains(tx.Input, h.wallet[:]) {
			hashes = append(hashes, tx.Hash)
			withLeads[block] = true
		}
	})
	if err != nil {
		return nil, err
	}
	h.gaps = append(h.gaps, gaps...)
	return withLeads, h.follow(hashes)
}
