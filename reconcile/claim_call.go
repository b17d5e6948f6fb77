package reconcile

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// ContractCall is the kind of claim that is about a call, whatever that moved.
const ContractCall ClaimKind = "call"

var contractCall = claimKind{
	name: ContractCall,
	fields: []ClaimField{
		{Name: "to", Part: ClaimTo},
		{Name: "data", Part: ClaimData, Optional: true},
		{Name: "value", Part: ClaimAmount, Optional: true},
	},
	check:      checkCall,
	askedFor:   func(c *Claim, s *step) bool { return c.isCall(s.Call) || c.wraps(s) },
	describe:   func(j *judgement, c *Claim) string { return j.describeCall(c.To, c.Data, c.Amount) },
	aboutCalls: true,
}

func checkCall(c *Claim, a activity) finding {
	if made := filter(a.steps, func(s *step) bool { return c.isCall(s.Call) && !s.by.NoCode }); len(made) > 0 {
		switch succeeded := withOutcome(made, wrapper.Succeeded); {
		case len(succeeded) > 0:
			return finding{match: matched, steps: succeeded}
		case allFailed(made):
			return finding{match: failed, steps: made}
		}
		return cannotTell(made, hiddenFailure)
	}
	// The claim may name a wrapper's call, not what it wrapped.
	if wrapped := filter(a.steps, c.wraps); len(wrapped) > 0 {
		return checkOutcome(wrapped)
	}
	switch {
	case slices.ContainsFunc(a.steps, c.mayBeInside):
		return cannotTell(a.steps,
			"the claimed call may have been made inside a contract whose calldata reckon cannot read")
	case a.steps[0].by.NoCode:
		return finding{match: movedNothing, steps: a.steps}
	}
	return finding{match: mismatched, steps: a.steps}
}

func (c *Claim) isCall(call *wrapper.Call) bool {
	sameData := c.Data == nil || bytes.Equal(c.Data, call.Data)
	sameValue := c.Amount == nil || c.Amount.Cmp(call.Value) == 0
	return !call.Hidden && !call.Create && call.To == c.To && sameData && sameValue
}

// wraps reports whether the claimed call is that of a wrapper around the step.
func (c *Claim) wraps(s *step) bool {
	for a := s.by; a.Parent != nil; a = a.Parent {
		for _, call := range a.Parent.Calls {
			if slices.Contains(call.Inner, a) && c.isCall(call) {
				return true
			}
		}
	}
	return false
}

// mayBeInside reports whether the step could be an unknown wrapper's, around the claimed call.
func (c *Claim) mayBeInside(s *step) bool {
	callsOwnAccount := s.To == s.by.Actor
	quotesClaim := bytes.Contains(s.Data, c.To[:]) && bytes.Contains(s.Data, c.Data)
	return s.Hidden || (s.opaque() && (callsOwnAccount || quotesClaim))
}
