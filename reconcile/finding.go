package reconcile

import (
	"slices"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// An activity is what the agent's action did.
type activity struct {
	steps   []*step
	effects []effect
	// nativeLogged is set if effects is known to have every native transfer.
	nativeLogged bool
	// ranCode is clear if the transaction used too little gas to have run any.
	ranCode bool
	agents  accounts
}

// A match is how an action compares with what was claimed of it, or with success if nothing was.
type match int

const (
	matched match = iota
	failed
	partlyFailed
	inconclusive
	movedNothing
	mismatched
)

// A finding is a match, with the steps and effects that it rests on. It has at least one step.
type finding struct {
	match   match
	steps   []*step
	effects []effect
	// why explains an inconclusive one.
	why string
	// rounded is set on a mismatch that may be only a spreadsheet's or a float's rounding.
	rounded bool
	// noCode is set if the claimed call went to an address that has none.
	noCode bool
	// unpaid says why a match is not seen to have returned what was expected. mayBePaid is set if it still may have.
	unpaid    string
	mayBePaid bool
}

func matchedBy(effects []effect) finding {
	f := finding{match: matched, effects: effects}
	for _, e := range effects {
		f.steps = append(f.steps, e.step)
	}
	return f
}

func cannotTell(steps []*step, why string) finding {
	return finding{match: inconclusive, steps: steps, why: why}
}

const hiddenFailure = "its wrapper carries on when a call fails, and nothing logged shows whether this one did"

// check compares the execution's claim, or with none just the outcome, with the agent's action alone.
func (j *judgement) check(a activity) finding {
	switch {
	case allFailed(a.steps):
		return finding{match: failed, steps: a.steps}
	case j.e.Claim == nil:
		return checkOutcome(a.steps)
	case j.claimErr != nil:
		return cannotTell(a.steps, "its claim cannot be checked: "+j.claimErr.Error())
	}
	return j.kind.check(j.e.Claim, a)
}

func checkOutcome(steps []*step) finding {
	bad := withOutcome(steps, wrapper.Failed)
	severalActions := slices.ContainsFunc(steps, func(s *step) bool { return s.top != steps[0].top })
	switch {
	case len(bad) > 0 && severalActions:
		return cannotTell(steps,
			"it holds several of the agent's actions, of which some failed, and no claim says which is meant")
	case len(bad) > 0:
		return finding{match: partlyFailed, steps: bad}
	case len(withOutcome(steps, wrapper.Unknown)) > 0:
		return cannotTell(steps, hiddenFailure)
	}
	return finding{match: matched, steps: steps}
}

// claimAskedFor reports whether the steps' calldata asks for what is claimed. The claim must be valid.
func (j *judgement) claimAskedFor(steps []*step) bool {
	return slices.ContainsFunc(steps, func(s *step) bool { return j.kind.askedFor(j.e.Claim, s) })
}

func allFailed(steps []*step) bool {
	return !slices.ContainsFunc(steps, func(s *step) bool { return s.outcome != wrapper.Failed })
}

func withOutcome(steps []*step, outcome wrapper.Outcome) []*step {
	return filter(steps, func(s *step) bool { return s.outcome == outcome })
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
