package gather

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file finds the transactions that carried user operations, Safe transactions and orders,
// by those ones' own hashes.

// How many queries a filter may take away from the execution's own time.
const (
	farBudget        = 20
	meteredFarBudget = 2
)

// An ownHashSearch is for the hashes of one cohort.
type ownHashSearch struct {
	search
	items  []*item
	agents []common.Address
	// watched are the tokens whose balances a search by state reads, besides the well-known ones.
	watched []common.Address
	// The last filter is for any Safe and any order, and would match too much in a long span.
	filters []chains.Filter
	gaps    []Gap
	byState bool
}

func (s search) newOwnHashSearch(items []*item) *ownHashSearch {
	o := &ownHashSearch{search: s, items: items, watched: slices.Clone(s.tokens)}
	var hashes []common.Hash
	for _, it := range items {
		hashes = append(hashes, it.hash)
		o.agents = append(o.agents, s.policy.AgentsOf(it.Execution)...)
		if !it.isOrder() {
			continue
		}
		o.watched = append(o.watched, namedTokens(it.Execution)...)
		// CoW's event is found by the owner that a uid names, which for an order paid in ether is not the agent.
		if uid := common.FromHex(it.Execution.OrderUID); len(uid) >= common.HashLength+common.AddressLength {
			hashes = append(hashes, abi.AddressTopic(common.Address(uid[common.HashLength:])))
		}
	}
	slices.SortFunc(o.agents, common.Address.Cmp)
	o.agents = slices.Compact(o.agents)
	o.filters = s.policy.Trust.OwnHashFilters(hashes, o.agents)
	return o
}

// isOrder reports whether the hash that is sought is known to be an order's.
func (it *item) isOrder() bool { return strings.HasPrefix(it.Execution.OrderUID, it.hash.Hex()) }

func (o *ownHashSearch) open() []*item { return where(o.items, (*item).unknown) }

func (o *ownHashSearch) narrowFilters() []chains.Filter { return o.filters[:len(o.filters)-1] }

// ownHashes searches outwards from the items' times, and stops once each has its transaction.
func (s search) ownHashes(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	o := s.newOwnHashSearch(items)
	if err := o.byHint(ctx); err != nil || len(o.open()) == 0 {
		return err
	}
	headTime := s.Tip.Head.Time()
	first := cmp.Or(items[0].Execution.Time, headTime)
	last := cmp.Or(items[len(items)-1].Execution.Time, headTime)
	for _, it := range where(items, (*item).isOrder) {
		// An order can be filled at any time while it is open.
		if placed := began(it.Execution); !placed.IsZero() && placed.Before(first) {
			first = placed
		}
	}
	w, err := s.around(ctx, first, last)
	if err != nil {
		return err
	}
	if err := o.near(ctx, w); err != nil {
		return err
	}
	covered, err := o.afar(ctx, w.Span)
	if err != nil {
		return err
	}
	for _, it := range o.open() {
		if it.isOrder() {
			o.noteUnfilled(it, w.Span, covered)
		} else {
			const text = "no user operation or Safe transaction with this hash was found in %s"
			it.noteSearch(o.gaps, text, spanWords(covered))
		}
		if o.byState {
			s.noteByState(it)
		}
		if covered.To == s.Tip.Head.Number {
			it.terms.GoesOnFrom = FirstShallowBlock(s.Tip)
		}
		if len(o.gaps) == 0 && (!it.Execution.Time.IsZero() || covered.From == 0) {
			continue
		}
		if err := s.doubtSmartAccount(ctx, it); err != nil {
			return err
		}
	}
	return nil
}

// noteUnfilled says where an order was sought, and marks the endpoint blind if a fill could have been missed there.
func (o *ownHashSearch) noteUnfilled(it *item, near, covered chains.Span) {
	it.noteSearch(o.gaps, "no fill of this order was found in %s", spanWords(covered))
	if isCoWs := len(it.Execution.OrderUID) > len(it.hash.Hex()); !isCoWs && near != covered {
		it.noteSearch(nil, "1inch and 0x index no hash, so their fills were sought only in %s", spanWords(near))
	}
	switch {
	case len(o.gaps) > 0:
		it.ev.Blind = "an order's fill is found only in logs that this endpoint would not search"
	case o.byState && len(namedTokens(it.Execution)) == 0:
		it.ev.Blind = "the search went by the wallet's balances, and the line names no token of the order's"
	}
}

// ownHashesSince searches the blocks that are new since the items' searches, for as long as that is cheap.
func (s search) ownHashesSince(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	span := chains.Span{From: s.Tip.Head.Number, To: s.Tip.Head.Number}
	for _, it := range items {
		span.From = min(span.From, it.ev.Provided.GoesOnFrom)
	}
	var goesOnFrom uint64
	o := s.newOwnHashSearch(items)
	if s.affordsLogs(span) {
		gaps, err := o.inLogs(ctx, o.narrowFilters(), span, s.budget())
		if err != nil {
			return err
		}
		if len(gaps) == 0 {
			goesOnFrom = FirstShallowBlock(s.Tip)
		}
	}
	for _, it := range o.open() {
		it.ev.Provided.GoesOnFrom = goesOnFrom
	}
	return nil
}

// lacksIndex is the key among a session's facts that says that the endpoint has no index of user operations.
type lacksIndex struct{}

// byHint asks a metered endpoint's own index, which saves the search if it has one.
func (o *ownHashSearch) byHint(ctx context.Context) error {
	for _, it := range o.open() {
		if _, lacks := o.Facts.Load(lacksIndex{}); lacks || !o.Client.Metered() {
			return nil
		}
		if it.isOrder() {
			continue
		}
		var hint *common.Hash
		call := rpc.GetOperationTx(&hint, it.hash)
		o.Client.Do(ctx, call)
		if call.Err != nil {
			o.Facts.Store(lacksIndex{}, true)
		}
		if hint == nil {
			continue
		}
		carriesIt := func(l chains.Log) bool { return reconcile.OwnHash(l) == it.hash }
		leads, err := o.examine(ctx, it.Execution, reconcile.ByOwnHash, *hint)
		if err == nil && slices.ContainsFunc(leads[0].ev.Receipt.Logs, carriesIt) {
			o.adoptBest(it, leads)
		}
	}
	return ctx.Err()
}

// near searches the window by logs if they are cheap, and otherwise by state as far as that can tell.
func (o *ownHashSearch) near(ctx context.Context, w window) (err error) {
	if o.affordsLogs(w.Span) && !o.thorough {
		o.gaps, err = o.inLogs(ctx, o.filters, w.Span, o.budget())
		// The first query may be what shows the endpoint's limits.
		if err != nil || o.affordsLogs(w.Span) {
			return err
		}
		o.gaps = nil
	}
	rings := slices.Concat(o.rings(w)...)
	if len(o.agents) > 0 && !o.thorough {
		o.byState, err = o.inState(ctx, rings)
	}
	budget := o.budget()
	if budget == meteredBudget {
		budget = farBudget
	}
	for _, span := range rings {
		if err != nil || o.byState {
			break
		}
		var gaps []Gap
		gaps, err = o.inLogs(ctx, o.filters, span, budget)
		o.gaps = append(o.gaps, gaps...)
	}
	return err
}

// inState reads the logs of only those blocks in which an agent's state changed.
// It reports whether a hash that it did not find cannot be there.
func (o *ownHashSearch) inState(ctx context.Context, spans []chains.Span) (conclusive bool, err error) {
	var counters []*counter
	var footprints []footprint
	for _, agent := range o.agents {
		f := o.footprintOf(agent, o.watched)
		footprints = append(footprints, f)
		counters = append(counters, f.counter(), accountNonce(agent))
	}
	conclusive = true
	for _, span := range spans {
		if len(o.open()) == 0 {
			return true, nil
		}
		if o.affordsLogs(span) {
			gaps, err := o.inLogs(ctx, o.filters, span, o.budget())
			if err != nil {
				return false, err
			}
			if len(gaps) == 0 {
				continue
			}
		}
		blocks, err := o.bisect(ctx, counters, span, interval.hasUnexplainedChange)
		if err != nil {
			return false, err
		}
		conclusive = conclusive && len(blocks.noState) == 0
		slices.Sort(blocks.changed)
		for _, block := range slices.Compact(blocks.changed) {
			gaps, err := o.inLogs(ctx, o.filters, chains.Span{From: block, To: block}, 1)
			if err != nil {
				return false, err
			}
			conclusive = conclusive && len(gaps) == 0
		}
	}
	for _, f := range footprints {
		if conclusive && len(o.open()) > 0 && err == nil {
			conclusive, err = o.showsEveryOwnHash(ctx, f)
		}
	}
	return conclusive, err
}

// afar searches outwards from near, as far as the budget goes, and returns
// what is then covered. A Safe transaction can wait days, and a record's times can be off.
func (o *ownHashSearch) afar(ctx context.Context, near chains.Span) (chains.Span, error) {
	covered := near
	head := o.Tip.Head.Number
	for {
		// With no limit known, one query tries for everything, and a refusal teaches the limit.
		limit := o.Client.LogRange()
		reach, budget := head, 1
		if limit > 0 {
			budget = farBudget
			if o.budget() == meteredBudget {
				budget = meteredFarBudget
			}
			reach = limit * uint64(budget)
		}
		later := chains.Span{From: covered.To + 1, To: min(head, covered.To+reach)}
		earlier := chains.Span{From: covered.From - min(covered.From, reach), To: covered.From - 1}
		for _, span := range []chains.Span{later, earlier} {
			if len(o.open()) == 0 || span.From > span.To || span.To > head {
				continue
			}
			gaps, err := o.inLogs(ctx, o.narrowFilters(), span, budget)
			if err != nil {
				return covered, err
			}
			if len(gaps) == 0 {
				covered = covered.Including(span)
			}
		}
		if limit > 0 || o.Client.LogRange() == 0 {
			return covered, nil
		}
	}
}

// inLogs gives each open item the transaction of a span that carried its hash, if there is one.
func (o *ownHashSearch) inLogs(
	ctx context.Context, filters []chains.Filter, span chains.Span, budget int,
) ([]Gap, error) {
	var gaps []Gap
	for _, filter := range filters {
		if len(o.open()) == 0 {
			return nil, nil
		}
		matches, missed, err := o.logs(ctx, []chains.Filter{filter}, span, budget)
		if err != nil {
			return nil, err
		}
		for _, gap := range missed {
			if !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
		if err := o.adoptMatches(ctx, matches); err != nil {
			return nil, err
		}
	}
	return gaps, nil
}

func (o *ownHashSearch) adoptMatches(ctx context.Context, matches []chains.Match) error {
	leads := map[common.Hash][]common.Hash{}
	for _, match := range matches {
		if own := reconcile.OwnHash(match.Log); !slices.Contains(leads[own], match.TxHash) {
			leads[own] = append(leads[own], match.TxHash)
		}
	}
	for _, it := range o.open() {
		candidates, err := o.examine(ctx, it.Execution, reconcile.ByOwnHash, leads[it.hash]...)
		if err != nil {
			return err
		}
		if len(candidates) > 0 {
			o.adoptBest(it, candidates)
		}
	}
	return nil
}

// adoptBest prefers the agent's own, since any contract can log a Safe's event with any hash.
func (o *ownHashSearch) adoptBest(it *item, candidates []*item) {
	isAgents := func(c *item) bool { return reconcile.Judge(it.Execution, c.ev, o.policy).Attribution != nil }
	best := candidates[max(0, slices.IndexFunc(candidates, isAgents))]
	it.ev.Searches = nil
	it.noteSearch(nil,
		"it is the own hash of a user operation, a Safe transaction or an order, carried by transaction %s",
		show.Short(best.hash))
	it.adopt(best)
}

// doubtSmartAccount marks the endpoint blind if it could not search for the kind
// of hash that a smart account reports.
func (s search) doubtSmartAccount(ctx context.Context, it *item) error {
	for _, agent := range s.policy.AgentsOf(it.Execution) {
		var code hexutil.Bytes
		call := rpc.GetCode(&code, agent, rpc.Latest)
		s.Client.Do(ctx, call)
		if err := rpc.Outage(call); err != nil {
			return err
		}
		if len(code) > 0 {
			it.ev.Blind = "the agent is a smart account, whose own hashes are found only in logs " +
				"that this endpoint would not search"
		}
	}
	return nil
}
