package gather

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// unknownHashes tries a cohort's hashes as wallets' own, asks for them again, tries them
// as replaced, and then tests whether the endpoint could have known them at all.
func (s search) unknownHashes(ctx context.Context, cohort []*item) error {
	for _, it := range cohort {
		it.terms.Endpoint = s.Client.Name()
	}
	// A second opinion may be about a transaction that the first endpoint found by another route.
	reported := where(cohort, func(it *item) bool { return it.hash == it.Execution.TxHash })
	err := s.ownHashes(ctx, reported)

	unknown := where(cohort, (*item).unknown)
	if len(unknown) > 0 && s.Client.Pause(ctx, 1) {
		s.lookUp(ctx, unknown, theRest)
		s.complete(ctx, unknown)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	asked := fmt.Sprintf("%s was asked for the hash %d times, and does not know it", s.Client.Name(), patiently.last)
	for _, it := range where(cohort, (*item).unknown) {
		it.ev.Searches = slices.Insert(it.ev.Searches, 0, asked)
	}
	for _, it := range where(reported, (*item).unknown) {
		if err := s.replacement(ctx, it); err != nil {
			return err
		}
	}
	return s.testReach(ctx, where(cohort, func(it *item) bool { return it.unknown() && it.ev.Successor == nil }))
}

// catchUp looks, for hashes whose searches were exhausted, only at what has happened since.
func (s search) catchUp(ctx context.Context, items []*item) error {
	goesOn := func(it *item) bool { return it.ev.Provided.GoesOnFrom != 0 }
	if err := s.ownHashesSince(ctx, where(items, goesOn)); err != nil {
		return err
	}
	for _, it := range where(items, func(it *item) bool { return it.unknown() && it.ev.Successor == nil }) {
		searches := it.ev.Searches
		if err := s.replacement(ctx, it); err != nil {
			return err
		}
		if it.unknown() && it.ev.Successor == nil && it.ev.Blind == "" {
			it.ev.Searches = searches
		} else {
			it.ev.Exhausted = false
			it.ev.Second = nil
		}
	}
	return nil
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
