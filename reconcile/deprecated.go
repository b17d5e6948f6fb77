package reconcile

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Nothing in reckon uses this file. It stays for programs that were written against an earlier release.

// A Briefer makes results smaller. The zero value is ready, and safe for concurrent use.
// What it returns shares memory with the whole result, so nothing in it may be changed.
// Judging again brings back what it dropped.
//
// Deprecated: Keep whole results.
type Briefer struct{}

// Brief is the result with only Revert and CancelledBy of its explanation. One that is unchecked loses nothing.
//
// Deprecated: Keep whole results.
func (*Briefer) Brief(_ *Execution, whole *Result) *Result {
	r := whole.Clone()
	if r.Verdict != Unchecked {
		r.Explanation = &Explanation{Revert: r.Revert, CancelledBy: r.CancelledBy}
	}
	return r
}

// Outline is smaller still. Of the particulars it has only what [Covers] and [Result.Claims] read,
// so it is not for [Link]. It is nil for the few results that need more: those take Brief.
//
// Deprecated: Keep whole results.
func (*Briefer) Outline(whole *Result) *Result {
	r := whole.Clone()
	if r.Verdict == Unchecked || r.CancelledBy != (common.Hash{}) || r.claimFitsSeveral() {
		return nil
	}
	r.Particulars = &Particulars{Explanation: &Explanation{}, ActionFacts: r.ActionFacts}
	return r
}

// Linkable lists, in order, the cases that [Link] has to look at: retries, those mined near a reported failure
// that had landed, and those that share a transaction, an intent or a claim with another. It reads no particulars.
//
// Deprecated: Give Link all cases.
func Linkable(cases []Case) (indexes []int) {
	counts := map[any]int{}
	failures := map[time.Time]bool{}
	window := func(r *Result) time.Time { return r.BlockTime.UTC().Truncate(retryWindow) }
	for _, c := range reported(cases) {
		for _, key := range c.linkKeys() {
			counts[key]++
		}
		if c.Result.Verdict == FalseNegative {
			at := window(c.Result)
			for _, near := range []time.Time{at.Add(-retryWindow), at, at.Add(retryWindow)} {
				failures[near] = true
			}
		}
	}
	isShared := func(key any) bool { return counts[key] > 1 }
	for i, c := range reported(cases) {
		if c.Execution.hasOtherAttempts() || failures[window(c.Result)] || slices.ContainsFunc(c.linkKeys(), isShared) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (c Case) linkKeys() []any {
	e := c.Execution
	keys := slices.Compact([]any{e.TxHash, c.Result.Landed, e.Intent, e.Claim.Fingerprint()})
	return slices.DeleteFunc(keys, func(key any) bool { return key == "" || key == common.Hash{} })
}
