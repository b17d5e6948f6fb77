package gather

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// farBudget is how many queries a filter may take away from the execution's own time.
const farBudget = 20

// unknownHashes tries a cohort's hashes as wallets' own, then as replaced, and
// then tests whether the endpoint could have known them at all.
func (s search) unknownHashes(ctx context.Context, cohort []*item) error {
	for _, it := range cohort {
		it.noteSearch(nil, "%s was asked for the hash %d times, and does not know it", s.Client.Name(), roundsIfUnknown+1)
	}
	// A second opinion may be about a transaction that the first endpoint found by another route.
	reported := where(cohort, func(it *item) bool { return it.hash == it.Execution.TxHash })
	if err := s.ownHashes(ctx, reported); err != nil {
		return err
	}
	for _, it := range where(reported, (*item).unknown) {
		if err := s.replacement(ctx, it); err != nil {
			return err
		}
	}
	return s.testReach(ctx, where(cohort, func(it *item) bool { return it.unknown() && it.ev.Successor == nil }))
}

// testReach marks the items that the endpoint could not have known. They are in order of time.
func (s search) testReach(ctx context.Context, items []*item) error {
	for _, it := range items {
		it.ev.Blind = cmp.Or(it.ev.Blind, s.lags(it.Execution.Time))
	}
	items = where(items, func(it *item) bool { return it.ev.Blind == "" })
	if len(items) == 0 {
		return nil
	}
	oldest := items[0].Execution
	seen, blind, err := s.reach(ctx, oldest.Time, s.peers.control(s.Instance, oldest))
	if err != nil {
		return err
	}
	for _, it := range items {
		if blind {
			it.ev.Blind = seen
		} else {
			it.noteSearch(nil, "%s", seen)
		}
	}
	return nil
}

// ownHashes searches logs for user operations and Safe transactions with the items' hashes.
func (s search) ownHashes(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	var hashes []common.Hash
	var agents []common.Address
	for _, it := range items {
		hashes = append(hashes, it.hash)
		agents = append(agents, s.policy.AgentsOf(it.Execution)...)
	}
	slices.SortFunc(agents, common.Address.Cmp)
	filters := s.policy.Trust.OwnHashFilters(hashes, slices.Compact(agents))

	headTime := s.Tip.Head.Time()
	first := cmp.Or(items[0].Execution.Time, headTime)
	last := cmp.Or(items[len(items)-1].Execution.Time, headTime)
	near, err := s.around(ctx, first, last)
	if err != nil {
		return err
	}
	gaps, err := s.ownHashesIn(ctx, items, filters, near, logBudget)
	if err != nil {
		return err
	}
	// The last filter is for any Safe, and would match too much in a long span.
	covered, err := s.ownHashesAfar(ctx, items, filters[:len(filters)-1], near)
	if err != nil {
		return err
	}
	for _, it := range where(items, (*item).unknown) {
		it.noteSearch(gaps, "no user operation or Safe transaction with this hash was found in %s", spanWords(covered))
		if len(gaps) == 0 && (!it.Execution.Time.IsZero() || covered.From == 0) {
			continue
		}
		if err := s.doubtSmartAccount(ctx, it); err != nil {
			return err
		}
	}
	return nil
}

// ownHashesAfar searches outwards from near, as far as the budget goes, and returns
// what is then covered. A Safe transaction can wait days, and a record's times can be off.
func (s search) ownHashesAfar(ctx context.Context, items []*item, filters []chains.Filter, near chains.Span) (chains.Span, error) {
	covered := near
	head := s.Tip.Head.Number
	for {
		// With no limit known, one query tries for everything, and a refusal teaches the limit.
		limit := s.Client.LogRange()
		reach, budget := head, 1
		if limit > 0 {
			reach, budget = limit*farBudget, farBudget
		}
		later := chains.Span{From: covered.To + 1, To: min(head, covered.To+reach)}
		earlier := chains.Span{From: covered.From - min(covered.From, reach), To: covered.From - 1}
		for _, span := range []chains.Span{later, earlier} {
			items = where(items, (*item).unknown)
			if len(items) == 0 || span.From > span.To || span.To > head {
				continue
			}
			gaps, err := s.ownHashesIn(ctx, items, filters, span, budget)
			if err != nil {
				return covered, err
			}
			if len(gaps) == 0 {
				covered = covered.Including(span)
			}
		}
		if limit > 0 || s.Client.LogRange() == 0 {
			return covered, nil
		}
	}
}

// ownHashesIn gives each item the transaction of a span that carried its hash, if there is one.
func (s search) ownHashesIn(ctx context.Context, items []*item, filters []chains.Filter, span chains.Span, budget int) ([]Gap, error) {
	matches, gaps, err := s.logs(ctx, filters, span, budget)
	if err != nil {
		return nil, err
	}
	leads := map[common.Hash][]common.Hash{}
	for _, match := range matches {
		if own := reconcile.OwnHash(match.Log); !slices.Contains(leads[own], match.TxHash) {
			leads[own] = append(leads[own], match.TxHash)
		}
	}
	for _, it := range items {
		candidates, err := s.examine(ctx, it.Execution, reconcile.ByOwnHash, leads[it.hash]...)
		if err != nil {
			return nil, err
		}
		if len(candidates) == 0 {
			continue
		}
		// Any contract can log a Safe's event with any hash, so the agent's own comes first.
		isAgents := func(c *item) bool { return reconcile.Judge(it.Execution, c.ev, s.policy).Attribution != nil }
		best := candidates[max(0, slices.IndexFunc(candidates, isAgents))]
		it.noteSearch(nil, "it is a user operation's or a Safe's own hash, carried by transaction %s", show.Short(best.hash))
		it.adopt(best)
	}
	return gaps, nil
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
