package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

const searchesInFlight = 4

// A search looks elsewhere, on one endpoint, for what a hash did not lead to.
type search struct {
	*Gatherer
	s    *Session
	done func([]*item)
}

func (x *search) all(ctx context.Context, items []*item) {
	var group errgroup.Group
	group.SetLimit(searchesInFlight)
	attempt := func(items []*item, try func() error) {
		group.Go(func() error {
			if err := try(); err != nil {
				x.s.fail(items, err)
			}
			x.done(items)
			return nil
		})
	}
	hashless := where(items, func(it *item) bool { return it.hash == common.Hash{} })
	undelivered := where(items, (*item).mined)
	for _, cohort := range cohorts(where(items, func(it *item) bool { return it.unknown() && it.hash != common.Hash{} })) {
		attempt(cohort, func() error { return x.unknownHashes(ctx, cohort) })
	}
	for _, it := range undelivered {
		attempt([]*item{it}, func() error { return x.otherRelay(ctx, it) })
	}
	_ = group.Wait() // failures are in the evidence

	// One payment can be only one execution's.
	slices.SortStableFunc(hashless, func(a, b *item) int { return CompareClaims(a.e, b.e) })
	taken := map[string]bool{}
	for _, it := range hashless {
		if err := x.byClaim(ctx, it, taken); err != nil {
			x.s.fail([]*item{it}, err)
		}
		x.done([]*item{it})
	}
}

func began(e *reconcile.Execution) time.Time { return cmp.Or(e.Began, e.Time) }

// CompareClaims puts first the execution with the better claim to an action that bears out
// both: a reported success, and then the one that is known to have been sent later.
func CompareClaims(a, b *reconcile.Execution) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.AfterBlock, a.AfterBlock))
}

func rank(e *reconcile.Execution) int {
	if e.Status == reconcile.StatusSuccess {
		return 0
	}
	return 1
}

// cohorts groups items close enough in time to share their searches.
func cohorts(items []*item) (groups [][]*item) {
	const maxCohort = 100
	slices.SortStableFunc(items, func(a, b *item) int { return a.e.Time.Compare(b.e.Time) })
	for _, it := range items {
		last := len(groups) - 1
		if last < 0 || len(groups[last]) == maxCohort || it.e.Time.After(groups[last][0].e.Time.Add(window)) {
			groups, last = append(groups, nil), last+1
		}
		groups[last] = append(groups[last], it)
	}
	return groups
}

func (it *item) searched(gaps []Gap, format string, args ...any) {
	it.ev.Searches = append(it.ev.Searches, fmt.Sprintf(format, args...))
	for _, gap := range gaps {
		it.ev.Searches = append(it.ev.Searches, "not covered: "+gap.String())
	}
}

// examine fetches leads in full, as if each were e's transaction, reached by route.
func (x *search) examine(ctx context.Context, e *reconcile.Execution, route reconcile.Route, leads []common.Hash) ([]*item, error) {
	items := make([]*item, len(leads))
	for i, hash := range leads {
		items[i] = &item{e: e, hash: hash, ev: x.s.blank()}
	}
	x.s.lookUp(ctx, items)
	for _, it := range items {
		it.ev.Route = route
	}
	x.s.fetchTxs(ctx, where(items, func(it *item) bool { return it.mined() && it.ev.Tx == nil }))
	x.s.complete(ctx, items, x.Policy)
	return items, allMined(items)
}

func allMined(items []*item) error {
	for _, it := range items {
		if !it.mined() {
			return fmt.Errorf("it pointed to %s, and then did not serve it", show.Short(it.hash))
		}
	}
	return nil
}

// adopt makes a lead the item's transaction.
func (it *item) adopt(lead *item) {
	lead.ev.Searches = it.ev.Searches
	it.ev = lead.ev
}

// unnamed drops the leads that are another execution's transaction.
func (x *search) unnamed(e *reconcile.Execution, leads []common.Hash) []common.Hash {
	return where(leads, func(hash common.Hash) bool { return hash != e.TxHash && x.Memory.Naming(hash, e) == nil })
}

// byClaim searches around a hashless execution's time for an action that bears out its claim.
func (x *search) byClaim(ctx context.Context, it *item, taken map[string]bool) error {
	e := it.e
	if !NeedsEndpoint(e, x.Policy) {
		return nil
	}
	span, err := x.s.around(ctx, began(e), e.Time)
	if err != nil {
		return err
	}
	blind, err := x.s.lacks(ctx, began(e))
	if err != nil {
		return err
	}
	// A block's number is surer than the agent's clock.
	if e.AfterBlock != 0 {
		if span.From = e.AfterBlock + 1; span.From > x.s.Tip.Head.Number {
			it.ev.Blind = "it has no block after " + show.Number(e.AfterBlock) + " yet"
			return nil
		}
		span.To = max(span.From, span.To)
	}
	var leads []common.Hash
	var gaps []Gap
	for _, agent := range x.Policy.AgentsOf(e) {
		found, missed, err := x.s.discover(ctx, newDiscovery(agent, x.Policy.Trust), span)
		if err != nil {
			return err
		}
		leads, gaps = append(leads, found...), append(gaps, missed...)
	}
	candidates, err := x.examine(ctx, e, reconcile.ByClaim, x.unnamed(e, leads))
	if err != nil {
		return err
	}
	distance := func(c *item) time.Duration {
		return max(0, began(e).Sub(c.ev.BlockTime), c.ev.BlockTime.Sub(e.Time))
	}
	slices.SortStableFunc(candidates, func(a, b *item) int { return cmp.Compare(distance(a), distance(b)) })
	contested := false
	for _, c := range where(candidates, func(c *item) bool { return distance(c) <= window || e.AfterBlock != 0 }) {
		for _, effect := range reconcile.Effects(e, c.ev, x.Policy) {
			if contested = true; !taken[effect] && !x.Memory.Taken(effect, e) {
				if x.Memory.Rival(e) {
					return errors.New("an action bears the claim out, but may belong to an execution that could not be checked")
				}
				taken[effect], c.ev.Effect = true, effect
				it.searched(nil, "%s were searched for the claim: %s bears it out, and no other execution names it", spanWords(span), show.Short(c.hash))
				it.adopt(c)
				return nil
			}
		}
	}
	it.searched(gaps, "%s were searched for the claim: no action of the agent's, outside the record, bears it out", spanWords(span))
	if it.ev.Blind = cmp.Or(blind, x.s.lags(e.Time)); it.ev.Blind == "" && len(gaps) > 0 {
		it.ev.Blind = gaps[0].String()
	}
	// A lead that the record names now may not be named by a later version of it.
	it.ev.Exhausted = it.ev.Blind == "" && !contested && len(candidates) == len(leads) && x.s.closed(e.Time)
	return nil
}

// otherRelay searches for another transaction that delivered the order that this one failed to.
func (x *search) otherRelay(ctx context.Context, it *item) error {
	at := cmp.Or(it.ev.BlockTime, x.s.Tip.Head.Time())
	span, err := x.s.around(ctx, at, at)
	if err != nil {
		return err
	}
	leads, gaps, err := x.s.discover(ctx, newDiscovery(it.missing.Signer, x.Policy.Trust), span)
	if err != nil {
		return err
	}
	candidates, err := x.examine(ctx, it.e, reconcile.ByOtherRelay, x.unnamed(it.e, leads))
	if err != nil {
		return err
	}
	it.ev.Searches = nil
	for _, c := range candidates {
		if reconcile.Delivers(it.e, c.ev, x.Policy, it.missing.Order) {
			it.searched(nil, "the reported transaction did not deliver the agent's signed order, but %s did", show.Short(c.hash))
			it.adopt(c)
			return nil
		}
	}
	it.searched(gaps, "the signed order was not used up here, and no other relayer was found to deliver it in %s", spanWords(span))
	it.ev.Exhausted = len(gaps) == 0 && x.s.closed(at)
	return nil
}
