package gather

import (
	"cmp"
	"context"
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
	*Session
	peers *Peers
	// cache may be nil.
	cache Cache
	// done is given each item once.
	done func([]*item)
}

func (it *item) wantsSearch() bool {
	if it.ev.Exhausted {
		return it.unknown() && it.Execution.HasHash() // new blocks may still hold it
	}
	return it.unknown() || (it.mined() && it.missing.Order != common.Hash{})
}

// forgetSearches is for a hash that has turned up.
func (it *item) forgetSearches() {
	it.ev.Searches = nil
	it.ev.Successor = nil
	it.ev.Provided = nil
	it.ev.Second = nil
	it.ev.Exhausted = false
}

// exhaust notes that searching again would find nothing, on the item's terms.
func (s search) exhaust(it *item) {
	it.ev.Exhausted = true
	it.terms.Thorough = s.thorough
	if it.terms.Endpoint != "" || len(it.terms.Skipped) > 0 {
		it.ev.Provided = new(it.terms)
	}
}

func (s search) all(ctx context.Context, items []*item) {
	searchedBefore := where(items, func(it *item) bool { return it.ev.Exhausted })
	if err := s.catchUp(ctx, searchedBefore); err != nil {
		s.fail(err, searchedBefore...)
	}
	items = where(items, func(it *item) bool { return !slices.Contains(searchedBefore, it) })
	s.done(searchedBefore)

	hashless := where(items, func(it *item) bool { return it.hash == common.Hash{} })
	unknown := where(items, func(it *item) bool { return it.unknown() && it.hash != common.Hash{} })
	undelivered := where(items, (*item).mined)
	var group errgroup.Group
	group.SetLimit(searchesInFlight)
	for _, cohort := range cohorts(unknown) {
		group.Go(func() error {
			if err := s.unknownHashes(ctx, cohort); err != nil {
				s.fail(err, where(cohort, (*item).unknown)...)
			}
			s.finish(ctx, where(cohort, func(it *item) bool { return !s.wantsClaimSearch(it) })...)
			return nil
		})
	}
	for _, it := range undelivered {
		group.Go(func() error {
			s.finish(ctx, it)
			return nil
		})
	}
	_ = group.Wait() // failures are in the evidence

	// One payment can be only one execution's, so these go one at a time, the best claim first.
	byClaim := slices.Concat(hashless, where(unknown, s.wantsClaimSearch))
	slices.SortStableFunc(byClaim, func(a, b *item) int { return compareClaims(a.Execution, b.Execution) })
	taken := map[string]bool{}
	for _, it := range byClaim {
		err := s.byNonceAlone(ctx, it)
		if err == nil && it.unknown() && it.ev.Successor == nil && !it.ev.NonceWaits {
			err = s.byClaim(ctx, it, taken)
		}
		if err != nil && it.Execution.HasHash() && it.ev.Blind != "" {
			// The endpoint is already known to be unable to tell.
			it.noteSearch(nil, "the claim could not be searched for: %v", err)
		} else if err != nil {
			s.fail(err, it)
		}
		s.finish(ctx, it)
	}
}

// finish hands items over, after the one search that a mined transaction may call for.
func (s search) finish(ctx context.Context, items ...*item) {
	for _, it := range items {
		if it.mined() && it.ev.Route == "" && it.wantsSearch() {
			if err := s.otherRelay(ctx, it); err != nil {
				s.fail(err, it)
			}
		}
		e := it.Execution
		wasSought := it.unknown() && it.hash == e.TxHash && !e.Time.IsZero() && NeedsEndpoint(e, s.policy)
		if wasSought && it.ev.Blind == "" && !it.incomplete && s.closed(e.Time) {
			s.exhaust(it)
		}
	}
	s.done(items)
}

// wantsClaimSearch is true of a reported hash that led nowhere. It may have been sped up under another.
func (s search) wantsClaimSearch(it *item) bool {
	isReported := it.hash == it.Execution.TxHash
	return isReported && it.unknown() && it.ev.Successor == nil && canSearchByClaim(it.Execution, s.policy)
}

func began(e *reconcile.Execution) time.Time { return cmp.Or(e.Began, e.Time) }

// cohorts groups items close enough in time to share their searches.
func cohorts(items []*item) (groups [][]*item) {
	const maxCohort = 100
	slices.SortStableFunc(items, func(a, b *item) int { return a.Execution.Time.Compare(b.Execution.Time) })
	for len(items) > 0 {
		latest := items[0].Execution.Time.Add(searchRadius)
		size := 1
		for size < min(len(items), maxCohort) && !items[size].Execution.Time.After(latest) {
			size++
		}
		groups = append(groups, items[:size])
		items = items[size:]
	}
	return groups
}

// noteSearch adds to the evidence where it was looked for, and what was not covered.
func (it *item) noteSearch(gaps []Gap, format string, args ...any) {
	it.ev.Searches = append(it.ev.Searches, fmt.Sprintf(format, args...))
	for _, gap := range gaps {
		it.ev.Searches = append(it.ev.Searches, "not covered: "+gap.String())
	}
}

// adopt makes a lead the item's transaction.
func (it *item) adopt(lead *item) {
	lead.ev.Searches = it.ev.Searches
	it.ev = lead.ev
}

// examine fetches leads in full, as if each were e's transaction, reached by route.
func (s search) examine(
	ctx context.Context, e *reconcile.Execution, route reconcile.Route, leads ...common.Hash,
) ([]*item, error) {
	items := make([]*item, len(leads))
	for i, hash := range leads {
		items[i] = s.newItem(e, hash)
	}
	s.lookUp(ctx, items, patiently)
	for _, it := range items {
		it.ev.Route = route
	}
	s.fetchMissingTxs(ctx, items)
	s.complete(ctx, items)
	return items, allMined(items)
}

func allMined(items []*item) error {
	for _, it := range items {
		if it.ev.Outage != "" {
			return fmt.Errorf("it pointed to %s, and then did not serve it (%s)", show.Short(it.hash), it.ev.Outage)
		}
		if !it.mined() {
			return fmt.Errorf("it pointed to %s, and then did not serve it", show.Short(it.hash))
		}
	}
	return nil
}

// unnamed drops the leads that an execution reports, or has reported.
func (s search) unnamed(e *reconcile.Execution, leads []common.Hash) []common.Hash {
	return where(leads, func(hash common.Hash) bool {
		return hash != e.TxHash && s.peers.naming(hash, e) == nil && (s.cache == nil || !s.cache.WasReported(hash, e))
	})
}

// otherRelay searches for another transaction that delivered the order that this one failed to.
func (s search) otherRelay(ctx context.Context, it *item) error {
	e := it.Execution
	at := cmp.Or(it.ev.BlockTime, s.Tip.Head.Time())
	w, err := s.around(ctx, at, at)
	if err != nil {
		return err
	}
	var candidates []*item
	h := s.searchHistory(it.missing.Signer, s.tokensOf(e))
	h.know(it.ev)
	h.examine = func(leads []common.Hash) error {
		found, err := s.examine(ctx, e, reconcile.ByOtherRelay, s.unnamed(e, leads)...)
		candidates = append(candidates, found...)
		return err
	}
	if err := h.search(ctx, w.Span); err != nil {
		return err
	}
	it.ev.Searches = nil
	for _, c := range candidates {
		if reconcile.Delivers(e, c.ev, s.policy, it.missing.Order) {
			it.noteSearch(nil, "the reported transaction did not deliver the agent's signed order, but %s did",
				show.Short(c.hash))
			it.adopt(c)
			return nil
		}
	}
	it.noteSearch(h.gaps, "the signed order was not used up here, and no other relayer was found to deliver it in %s",
		spanWords(w.Span))
	it.ev.Exhausted = len(h.gaps) == 0 && s.closed(at) && s.allFullyRead(candidates)
	it.ev.Trusted = s.trusted
	return nil
}

func (s *Session) isFullyRead(it *item) bool {
	return !it.ev.NoTx && !lacksNeededAnswer(it.Execution, it.ev, s.policy)
}

func (s *Session) allFullyRead(items []*item) bool {
	return !slices.ContainsFunc(items, func(it *item) bool { return !s.isFullyRead(it) })
}

// tokensOf lists those to watch in a search for an execution.
func (s *Session) tokensOf(e *reconcile.Execution) []common.Address {
	return slices.Concat(s.tokens, namedTokens(e))
}

// namedTokens lists those that an execution says that it moves.
func namedTokens(e *reconcile.Execution) (tokens []common.Address) {
	if e.Claim != nil {
		tokens = append(tokens, e.Claim.Token)
	}
	if e.ExpectedOut != nil {
		tokens = append(tokens, e.ExpectedOut.Asset)
	}
	return where(tokens, func(token common.Address) bool { return token != common.Address{} })
}

// noteByState says what a search that went by state could not see.
func (s search) noteByState(it *item) {
	it.terms.Endpoint = s.Client.Name()
	it.noteSearch(nil, "logs cost too much there, so the search went by the wallet's nonces and balances; "+
		"--thorough reads the logs")
}
