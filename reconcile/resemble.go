package reconcile

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// Resembles reports whether the transaction that took e's nonce may have done e's job, though it is not [SameCall].
// A swap that is sent again has another deadline, and returns another amount.
func Resembles(e *Execution, ev *Evidence, p Policy) bool {
	j := judge(e, ev, p)
	original, next := j.ev.Broadcast, j.ev.Tx
	if j.crashed || j.Verdict == Unchecked || next == nil {
		return true
	}
	if j.e.Claim != nil || original == nil {
		return j.resemblesClaim()
	}
	const selectorSize = 4
	sameFunction := len(original.Input) >= selectorSize && bytes.HasPrefix(next.Input, original.Input[:selectorSize])
	sameTarget := original.To != nil && next.To != nil && *original.To == *next.To
	return sameTarget && sameFunction && slices.ContainsFunc(j.steps, (*step).opaque)
}

// resemblesClaim reports whether the action asked for what is claimed, or did something much like it.
func (j *judgement) resemblesClaim() bool {
	c, f := j.e.Claim, j.finding
	ran := filter(j.steps, func(s *step) bool { return s.outcome != wrapper.Failed })
	switch {
	case c == nil:
		return false
	case j.claimErr != nil || f.match == matched || f.match == inconclusive || j.claimAskedFor(j.steps):
		return true
	case j.kind.aboutCalls:
		return slices.ContainsFunc(ran, func(s *step) bool { return s.Hidden || s.To == c.To })
	case j.kind.aboutIncome:
		return slices.ContainsFunc(ran, (*step).opaque)
	}
	return slices.ContainsFunc(f.effects, func(e effect) bool {
		sameAmountByContract := e.step.opaque() && e.amount.Cmp(c.Amount) == 0
		return e.asset == c.Token && (e.to == c.To || sameAmountByContract)
	})
}
