package gather

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/reconcile"
)

// WantsSecondOpinion reports whether a result is one that an operator acts on:
// a divergence, or word that an action did not land, which invites a retry.
func WantsSecondOpinion(r *reconcile.Result) bool {
	switch r.Verdict {
	case reconcile.Confirmed:
		return !r.TookEffect()
	case reconcile.Unverifiable:
		return r.Landed == common.Hash{}
	}
	return r.Verdict.State() == reconcile.Divergent
}

// CrossChecked reports whether a second endpoint was able to give its opinion.
func CrossChecked(ev *reconcile.Evidence) bool {
	second := ev.Second
	if second == nil || second.Outage != "" {
		return false
	}
	lags := second.Tx != nil && ev.Receipt != nil
	return second.Receipt != nil || (second.Blind == "" && !lags)
}

// crossCheck puts to another endpoint each finding that wants it, and judges it again.
func (g *Gatherer) crossCheck(ctx context.Context, findings []Finding) {
	if len(g.sessions) < 2 {
		return
	}
	var asked []*Finding
	for i := range findings {
		f := &findings[i]
		wanted := f.CrossCheck || (WantsSecondOpinion(f.Result) && !isInconclusive(f.Evidence))
		if wanted && f.Evidence.Second == nil && f.Evidence.Outage == "" {
			asked = append(asked, f)
		}
	}
	open := asked
	for _, s := range g.sessions {
		others := where(open, func(f *Finding) bool { return f.Evidence.Endpoint != s.Client.Name() })
		g.secondOpinions(ctx, s, others)
		open = where(open, func(f *Finding) bool { return !CrossChecked(f.Evidence) })
	}
	for _, f := range asked {
		*f = NewFinding(f.Question, f.Evidence, f.Instance, g.policy)
	}
}

// isInconclusive is true of evidence that every endpoint has had its turn at already.
func isInconclusive(ev *reconcile.Evidence) bool {
	return ev.Receipt == nil && (ev.Blind != "" || ev.Tx != nil)
}

func (g *Gatherer) secondOpinions(ctx context.Context, s *Session, findings []*Finding) {
	items := make([]*item, len(findings))
	for i, f := range findings {
		items[i] = s.newItem(f.Execution, f.Execution.TxHash)
		if receipt := f.Evidence.Receipt; receipt != nil {
			items[i].hash = receipt.TxHash
			if s.Tip.Head.Number < receipt.BlockNumber {
				items[i].ev.Blind = "it has not reached that block"
			}
		}
	}
	s.lookUp(ctx, items, briefly)
	s.fetchMissingTxs(ctx, items)
	search{Session: s, peers: g.Peers, cache: g.Cache, done: func([]*item) {}}.all(ctx, where(items, (*item).unknown))
	for i, f := range findings {
		f.Evidence.Second = items[i].ev
	}
}
