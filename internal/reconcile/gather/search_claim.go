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
	span, err := s.around(ctx, began(e), e.Time)
	if err != nil {
		return err
	}
	// A block's number is surer than the agent's clock.
	if e.AfterBlock != 0 {
		span = chains.Span{From: e.AfterBlock + 1, To: max(e.AfterBlock+1, span.To)}
	}
	if span.From > s.Tip.Head.Number {
		it.blindUnlessHashed("it has no block after " + show.Number(e.AfterBlock) + " yet")
		return nil
	}

	var leads []common.Hash
	var gaps []Gap
	for _, agent := range s.policy.AgentsOf(e) {
		found, missed, err := s.searchHistory(agent).leads(ctx, span)
		if err != nil {
			return err
		}
		leads = append(leads, found...)
		gaps = append(gaps, missed...)
	}
	candidates, err := s.examine(ctx, e, reconcile.ByClaim, s.unnamed(e, leads)...)
	if err != nil {
		return err
	}
	match, contested := s.firstFree(e, candidates, taken)
	if match != nil {
		if s.peers.haveUncheckedClaim(e) {
			return errors.New("an action bears the claim out, but may belong to an execution that could not be checked")
		}
		taken[match.ev.Effect] = true
		it.noteSearch(nil, "%s were searched for the claim: %s bears it out, and no other execution names it",
			spanWords(span), show.Short(match.hash))
		it.adopt(match)
		return nil
	}

	it.noteSearch(gaps, "%s were searched for the claim: no action of the agent's, outside the record, bears it out",
		spanWords(span))
	blind, err := s.whyIncomplete(ctx, e, gaps, candidates)
	if err != nil {
		return err
	}
	it.blindUnlessHashed(blind)
	// A lead that the record names now may not be named by a later version of it.
	recordHadASay := contested || len(candidates) < len(leads)
	it.ev.Exhausted = !e.HasHash() && blind == "" && !recordHadASay && s.closed(e.Time)
	return nil
}

// blindUnlessHashed leaves alone what is known of a reported hash, for which the claim was only a second chance.
func (it *item) blindUnlessHashed(why string) {
	if !it.Execution.HasHash() {
		it.ev.Blind = why
	}
}

// firstFree returns the candidate nearest in time that bears out e's claim with an effect
// that is nobody else's, or nil. contested is set if one would have, but was another's.
func (s search) firstFree(e *reconcile.Execution, candidates []*item, taken map[string]bool) (match *item, contested bool) {
	distance := func(c *item) time.Duration {
		return max(0, began(e).Sub(c.ev.BlockTime), c.ev.BlockTime.Sub(e.Time))
	}
	slices.SortStableFunc(candidates, func(a, b *item) int { return cmp.Compare(distance(a), distance(b)) })
	for _, c := range candidates {
		if distance(c) > window && e.AfterBlock == 0 {
			break
		}
		for _, effect := range reconcile.Effects(e, c.ev, s.policy) {
			if !taken[effect] && !s.peers.hold(effect, e) {
				c.ev.Effect = effect
				return c, contested
			}
			contested = true
		}
	}
	return nil, contested
}

// whyIncomplete says why a search that found nothing proves nothing, or returns "".
func (s search) whyIncomplete(ctx context.Context, e *reconcile.Execution, gaps []Gap, candidates []*item) (string, error) {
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
