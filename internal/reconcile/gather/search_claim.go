package gather

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

func canSearchByClaim(e *reconcile.Execution, p reconcile.Policy) bool {
	return e.Claim != nil && !e.ReadOnly && !e.Time.IsZero() && len(p.AgentsOf(e)) > 0
}

// byClaim searches around an execution's time for an action that bears out its claim.
// taken has the effects that earlier searches of this pass have given away.
func (s search) byClaim(ctx context.Context, it *item, taken map[string]bool) error {
	e := it.Execution
	if !canSearchByClaim(e, s.policy) {
		return nil
	}
	w, err := s.around(ctx, began(e), e.Time)
	if err != nil {
		return err
	}
	// A block's number is surer than the agent's clock.
	if e.AfterBlock != 0 {
		w.Span = chains.Span{From: e.AfterBlock + 1, To: max(e.AfterBlock+1, w.To)}
		w.core = chains.Span{From: w.From, To: min(max(w.From, w.core.To), w.To)}
	}
	if w.From > s.Tip.Head.Number {
		it.fallShort("it has no block after " + show.Number(e.AfterBlock) + " yet")
		return nil
	}

	var candidates []*item
	var histories []*historySearch
	var searches []func(context.Context, chains.Span) error
	for _, agent := range s.policy.AgentsOf(e) {
		if s.policy.ClaimsIncome(e) {
			h := s.incomeHistory(ctx, it, agent, taken, &candidates)
			histories = append(histories, h.historySearch)
			searches = append(searches, h.search)
		} else {
			h := s.claimHistory(ctx, it, agent, w.Span, &candidates)
			histories = append(histories, h)
			searches = append(searches, h.search)
		}
	}
	rings := s.rings(w)
	for i, ring := range rings {
		for _, search := range searches {
			for _, span := range ring {
				if err := search(ctx, span); err != nil {
					return err
				}
			}
		}
		match := s.firstFree(it, candidates, taken, reconcile.Effects)
		if match == nil && i == len(rings)-1 {
			// Where nothing proves it, what indicates it is still enough to keep it from being a phantom.
			match = s.firstFree(it, candidates, taken, reconcile.IndicatedEffects)
		}
		if match == nil {
			continue
		}
		if s.peers.haveUncheckedClaim(e) {
			return errors.New("an action bears the claim out, but may belong to an execution that could not be checked")
		}
		taken[match.ev.Effect] = true
		taken[claimKey(e, match.hash)] = true
		it.noteSearch(nil, "%s were searched for the claim: %s bears it out, and no other execution names it",
			spanWords(w.Span), show.Short(match.hash))
		it.adopt(match)
		return nil
	}

	var gaps []Gap
	for _, h := range histories {
		gaps = append(gaps, h.gaps...)
	}
	it.noteSearch(gaps, "%s were searched for the claim: nothing outside the record bears it out",
		spanWords(w.Span))
	if slices.ContainsFunc(histories, func(h *historySearch) bool { return len(h.byState) > 0 }) {
		s.noteByState(it)
	}
	why, err := s.whyIncomplete(ctx, e, gaps, candidates)
	if why != "" {
		it.fallShort(why)
	}
	return err
}

// claimHistory is a search of one agent's history that adds to candidates.
// It passes over the transactions that the record names, which a later version of it may not.
func (s search) claimHistory(
	ctx context.Context, it *item, agent common.Address, span chains.Span, candidates *[]*item,
) *historySearch {
	e := it.Execution
	h := s.searchHistory(agent, s.tokensOf(e))
	for _, r := range s.peers.namedIn(span, agent, s.Instance) {
		h.knowResult(r)
		it.terms.Skipped = append(it.terms.Skipped, r.Landed)
	}
	h.examine = func(leads []common.Hash) error {
		unnamed := s.unnamed(e, leads)
		named := where(leads, func(hash common.Hash) bool { return !slices.Contains(unnamed, hash) })
		it.terms.Skipped = append(it.terms.Skipped, named...)
		found, err := s.examine(ctx, e, reconcile.ByClaim, unnamed...)
		if err != nil {
			return err
		}
		for _, lead := range found {
			h.know(lead.ev)
		}
		*candidates = append(*candidates, found...)
		return nil
	}
	return h
}

// fallShort notes why a search by claim proves nothing. For a reported hash it was only a second chance,
// so what is known of that stands.
func (it *item) fallShort(why string) {
	it.incomplete = true
	if !it.Execution.HasHash() {
		it.ev.Blind = why
	}
}

type effectLister func(*reconcile.Execution, *reconcile.Evidence, reconcile.Policy) []string

// firstFree returns the candidate nearest in time that bears out the item's claim with an effect
// that is nobody else's, or nil.
func (s search) firstFree(it *item, candidates []*item, taken map[string]bool, effectsOf effectLister) *item {
	e := it.Execution
	distance := func(c *item) time.Duration {
		return max(0, began(e).Sub(c.ev.BlockTime), c.ev.BlockTime.Sub(e.Time))
	}
	slices.SortStableFunc(candidates, func(a, b *item) int { return cmp.Compare(distance(a), distance(b)) })
	for _, c := range candidates {
		if distance(c) > searchRadius && e.AfterBlock == 0 {
			break
		}
		for _, effect := range effectsOf(e, c.ev, s.policy) {
			if !taken[effect] && !s.peers.hold(effect, e) {
				c.ev.Effect = effect
				return c
			}
			// Who has the better claim can change with any line.
			it.incomplete = true
		}
	}
	return nil
}

// whyIncomplete says why a search that found nothing proves nothing, or returns "".
func (s search) whyIncomplete(
	ctx context.Context, e *reconcile.Execution, gaps []Gap, candidates []*item,
) (string, error) {
	lacks, err := s.lacks(ctx, began(e))
	if why := cmp.Or(lacks, s.lags(e.Time)); why != "" || err != nil {
		return why, err
	}
	if len(gaps) > 0 {
		return gaps[0].String(), nil
	}
	if !s.allFullyRead(candidates) {
		return "the endpoint cannot show all that one of the agent's transactions did", nil
	}
	return "", nil
}
