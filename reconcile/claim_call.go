package reconcile

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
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

// allowForNoCode withdraws the match of a claim to have called code, if there was none to run.
func (j *judgement) allowForNoCode() {
	f, c := j.finding, j.e.Claim
	if f.match != matched || !j.kind.aboutCalls || len(c.Data) == 0 || !j.hadNoCode(c.To) {
		return
	}
	j.finding = finding{match: movedNothing, steps: f.steps, noCode: true}
	if f.steps[0].Value.Sign() > 0 {
		j.finding.match = mismatched
	}
	const text = "%s has no code on %s, so nothing ran: the chain may be the wrong one"
	j.note("claim", text, j.name(c.To), j.chain().Name)
}

// hadNoCode is false unless the endpoint says so. Where its old state is gone, the latest must do.
func (j *judgement) hadNoCode(account common.Address) bool {
	hasLogged := slices.ContainsFunc(j.ev.Receipt.Logs, func(l chains.Log) bool { return l.Address == account })
	if hasLogged || j.chain().MayBePrecompile(account) {
		return false
	}
	code := func(when When) (has, known bool) {
		answer, known := j.state.ask(Query{Code: true, To: account, When: when, Optional: true})
		return len(answer.Data) > 0, known
	}
	hasAfter, knownAfter := code(AfterBlock)
	if !knownAfter {
		hasNow, knownNow := code(Now)
		return knownNow && !hasNow
	}
	if hasAfter {
		return false
	}
	// It may have destroyed itself.
	hadBefore, _ := code(BeforeBlock)
	return !hadBefore
}

// ranNothing reports whether a step sent calldata to an address with no code. It asks only where nothing was logged.
func (j *judgement) ranNothing(s *step) bool {
	isCodes := func(l wrapper.Log) bool { return l.Address != s.by.Carrier && !j.chain().IsSystemLog(l.Log) }
	return s.ranUnseen() && !s.Create && !slices.ContainsFunc(s.by.Logs, isCodes) && j.hadNoCode(s.To)
}
