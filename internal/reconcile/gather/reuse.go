package gather

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// This file decides which stored evidence still stands. The store is only a cache, so
// nothing may be kept that a better endpoint, or other settings, would answer differently.

// TrustKey is equal for equal settings, and empty for none.
func TrustKey(trust reconcile.Trust) string {
	lists := [][]common.Address{trust.Stations, trust.EntryPoints, trust.Forwarders, trust.Multicalls}
	if len(slices.Concat(lists...)) == 0 {
		return ""
	}
	digest := sha256.New()
	for _, list := range lists {
		fmt.Fprintln(digest, slices.SortedFunc(slices.Values(list), common.Address.Cmp))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// routesMark rises when reckon learns to find more, so that what earlier releases did not find is sought again.
const routesMark = "/3"

// SearchKey is equal for searches that would find the same.
func SearchKey(trust reconcile.Trust) string { return TrustKey(trust) + routesMark }

// wasSearchedOtherwise reports whether evidence rests on a search that would now go differently.
// What an earlier release did find still stands.
func wasSearchedOtherwise(ev *reconcile.Evidence, key string) bool {
	if ev.Exhausted {
		return ev.Trusted != key
	}
	trustOf := func(key string) string { return strings.Split(key, "/")[0] }
	return ev.Route != "" && trustOf(ev.Trusted) != trustOf(key)
}

// Settled reports whether asking the same endpoint again could add nothing to a finding.
func Settled(f Finding, policy reconcile.Policy) bool {
	e, ev := f.Execution, f.Evidence
	switch {
	case wasSearchedOtherwise(ev, SearchKey(policy.Trust)), awaitsOrder(f):
		return false
	case ev.Second != nil && (!CrossChecked(ev) || f.Result.Disputed()):
		return false
	case ev.Receipt == nil:
		return ev.Exhausted && ev.Provided == nil
	case ev.Finality != reconcile.Finalized || ev.NoTx:
		return false
	case !ev.Validated && !survivesBadReplies(f.Result):
		return false
	case mayStillLand(e, ev):
		return false
	case shouldAskAgain(e, ev, policy, RefusedBy(ev)):
		return false
	}
	if ev.Exhausted || ev.Tx == nil || f.Result.TookEffect() {
		return true
	}
	return reconcile.Needs(e, ev, policy).Order == common.Hash{}
}

// survivesBadReplies reports whether a result is one that dropped logs or a changed call could not have caused.
func survivesBadReplies(r *reconcile.Result) bool {
	return r.TookEffect() && r.Verdict.State() != reconcile.Divergent
}

// mayStillLand is true of a reported hash for which a search by claim found a stand-in.
func mayStillLand(e *reconcile.Execution, ev *reconcile.Evidence) bool {
	return ev.Route == reconcile.ByClaim && e.HasHash()
}

// RefusedBy is the endpoint that refused a query of the evidence, or "". Another endpoint may answer it.
func RefusedBy(ev *reconcile.Evidence) string {
	for _, answer := range ev.Answers {
		if answer.RefusedBy != "" {
			return answer.RefusedBy
		}
	}
	return ""
}

// isProvisional reports whether an endpoint with more state could improve on an answer.
func isProvisional(a reconcile.Answer) bool {
	return a.FromLatest || (a.Refused && a.Unsupported == "")
}

func withoutProvisional(answers map[string]reconcile.Answer) map[string]reconcile.Answer {
	answers = maps.Clone(answers)
	maps.DeleteFunc(answers, func(_ string, a reconcile.Answer) bool { return isProvisional(a) })
	return answers
}

// lacksNeededAnswer reports whether the verdict rests on a provisional answer.
func lacksNeededAnswer(e *reconcile.Execution, ev *reconcile.Evidence, policy reconcile.Policy) bool {
	if len(ev.Answers) == 0 {
		return false
	}
	firm := *ev
	firm.Answers = withoutProvisional(ev.Answers)
	if len(firm.Answers) == len(ev.Answers) {
		return false
	}
	return slices.ContainsFunc(reconcile.Needs(e, &firm, policy).Queries, isNeeded)
}

func isNeeded(q reconcile.Query) bool { return !q.Optional }

// shouldAskAgain reports whether to put the provisional answers' queries to an endpoint.
// One that only improves the wording is not put twice to an endpoint that has refused it.
func shouldAskAgain(e *reconcile.Execution, ev *reconcile.Evidence, policy reconcile.Policy, endpoint string) bool {
	for _, answer := range ev.Answers {
		if isProvisional(answer) && (answer.RefusedBy == "" || answer.RefusedBy != endpoint) {
			return true
		}
	}
	return lacksNeededAnswer(e, ev, policy)
}

// fromCache makes items, from stored evidence where that still stands.
func (g *Gatherer) fromCache(s *Session, questions []Question) []*item {
	items := make([]*item, len(questions))
	for i, q := range questions {
		items[i] = &item{Question: q, hash: q.Execution.TxHash, ev: s.newEvidence()}
	}
	if g.Cache == nil {
		return items
	}
	for i, stored := range g.Cache.Evidence(s.Instance, questions) {
		if known := questions[i].Known; stored == nil && known != nil && known.Endpoint == s.Client.Name() {
			stored = new(*known)
		}
		if stored != nil {
			g.reuse(s, items[i], stored)
		}
	}
	return items
}

func (g *Gatherer) reuse(s *Session, it *item, stored *reconcile.Evidence) {
	e := it.Execution
	outdated := it.Fresh || wasSearchedOtherwise(stored, s.trusted)
	if stored.Receipt == nil {
		it.ev.Broadcast = stored.Broadcast
		if !it.Fresh {
			it.ev.Answers = withoutProvisional(stored.Answers)
		}
		if stored.Exhausted && !outdated && g.termsHold(s, e, stored.Provided) {
			it.ev.Searches = stored.Searches
			it.ev.Successor = stored.Successor
			it.ev.Provided = stored.Provided
			it.ev.Exhausted = true
			if CrossChecked(stored) && !g.isDisputed(e, stored) {
				it.ev.Second = stored.Second
			}
		}
		return
	}
	it.wasFinal = it.Fresh && stored.Finality == reconcile.Finalized
	if outdated || stored.NoTx || g.isDisputed(e, stored) || g.Peers.haveTaken(stored, e, g.policy) {
		return
	}
	stored.At = s.now()
	stored.Answers = maps.Clone(stored.Answers)
	if !stored.Validated && !survivesBadReplies(new(reconcile.Judge(e, stored, g.policy))) {
		it.fallback = stored
		return
	}
	if shouldAskAgain(e, stored, g.policy, s.Client.Name()) {
		stored.Answers = withoutProvisional(stored.Answers)
	}
	if !CrossChecked(stored) {
		stored.Second = nil
	}
	it.ev = stored
	it.stored = true
}

// termsHold reports whether a search that found nothing would do so again. terms may be nil.
func (g *Gatherer) termsHold(s *Session, e *reconcile.Execution, terms *chains.SearchTerms) bool {
	if terms == nil {
		return true
	}
	if terms.Endpoint != "" && (terms.Endpoint != s.Client.Name() || (s.thorough && !terms.Thorough)) {
		return false
	}
	return g.Peers.haveAll(terms.Skipped, e)
}

func (g *Gatherer) isDisputed(e *reconcile.Execution, ev *reconcile.Evidence) bool {
	return ev.Second != nil && new(reconcile.Judge(e, ev, g.policy)).Disputed()
}

// useFallback keeps final evidence that could not be fetched again, since the endpoint has pruned it.
// One that a search found is searched for again.
func (it *item) useFallback() {
	old := it.fallback
	wasFinal := old != nil && old.Finality == reconcile.Finalized && old.Route == ""
	if wasFinal && it.ev.Receipt == nil && it.ev.Outage == "" {
		it.ev = old
	}
}
