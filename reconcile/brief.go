package reconcile

import "github.com/ethereum/go-ethereum/common"

// A Briefer makes results smaller. The zero value is ready, and safe for concurrent use.
// What it returns shares memory with the whole result, so nothing in it may be changed.
// Judging again brings back what it dropped.
type Briefer struct{}

// Brief is the result with only Revert and CancelledBy of its explanation. One that is unchecked loses nothing.
func (*Briefer) Brief(_ *Execution, whole *Result) *Result {
	r := whole.Clone()
	if r.Verdict != Unchecked {
		r.Explanation = &Explanation{Revert: r.Revert, CancelledBy: r.CancelledBy}
	}
	return r
}

// Outline is smaller still. Of the particulars it has only what [Covers] and [Result.Claims] read,
// so it is not for [Link]. It is nil for the few results that need more: those take Brief.
func (*Briefer) Outline(whole *Result) *Result {
	r := whole.Clone()
	if r.Verdict == Unchecked || r.CancelledBy != (common.Hash{}) || r.claimFitsSeveral() {
		return nil
	}
	r.Particulars = &Particulars{Explanation: &Explanation{}, ActionFacts: r.ActionFacts}
	return r
}
