package reconcile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// A standing is how an action measures up to its execution.
type standing int

const (
	holds standing = iota
	failed
	partlyFailed
	unsettled
	movedNothing
	differs
)

// A finding is a standing, with the steps and effects that it rests on.
type finding struct {
	standing
	steps   []*step
	effects []effect
	// why explains an unsettled standing.
	why string
}

const hiddenFailure = "its wrapper carries on when a call fails, and nothing logged shows whether this one did"

// assess checks a claim, or with none just the outcome, against the agent's action alone.
func assess(claim *Claim, steps []*step, effects []effect, nativeLogged bool) finding {
	switch {
	case !slices.ContainsFunc(steps, func(s *step) bool { return s.outcome != wrapper.Failed }):
		return finding{standing: failed, steps: steps}
	case claim == nil:
		return assessOutcome(steps)
	case claim.problem() != "":
		return finding{standing: unsettled, steps: steps, why: "its claim cannot be checked: " + claim.problem()}
	case claim.Kind == ContractCall:
		return assessCall(claim, steps)
	}
	return assessMove(claim.move(), steps, effects, nativeLogged)
}

// problem says why the claim cannot be checked, or is "".
func (c *Claim) problem() string {
	switch {
	case !slices.Contains([]ClaimKind{NativeTransfer, TokenTransfer, TokenApproval, ContractCall}, c.Kind):
		return fmt.Sprintf("%.40q is not a kind of claim", c.Kind)
	case c.Amount != nil && c.Amount.Sign() < 0:
		return "its amount is negative"
	case c.Kind == ContractCall:
		return ""
	case c.Amount == nil && c.Kind == NativeTransfer:
		return "it has no value"
	case c.Amount == nil:
		return "it has no amount"
	case c.Kind == NativeTransfer && c.Token != common.Address{}:
		return "native.transfer takes no token"
	case c.Kind != NativeTransfer && c.Token == common.Address{}:
		return "it has no token"
	}
	return ""
}

func (c *Claim) move() move {
	return move{approval: c.Kind == TokenApproval, asset: c.Token, to: c.To, amount: c.Amount}
}

func assessOutcome(steps []*step) finding {
	bad := withOutcome(steps, wrapper.Failed)
	switch {
	case len(bad) > 0 && slices.ContainsFunc(steps, func(s *step) bool { return s.top != steps[0].top }):
		return finding{standing: unsettled, steps: steps,
			why: "it holds several of the agent's actions, of which some failed, and no claim says which is meant"}
	case len(bad) > 0:
		return finding{standing: partlyFailed, steps: bad}
	case len(withOutcome(steps, wrapper.Unknown)) > 0:
		return finding{standing: unsettled, steps: steps, why: hiddenFailure}
	}
	return finding{standing: holds, steps: steps}
}

func assessMove(claimed move, steps []*step, effects []effect, nativeLogged bool) finding {
	f := finding{standing: holds}
	for _, e := range effects {
		if e.like(claimed) {
			f.effects, f.steps = append(f.effects, e), append(f.steps, e.step)
		}
	}
	if len(f.effects) > 0 {
		return f
	}

	meant := filter(steps, func(s *step) bool { return slices.ContainsFunc(s.meant, claimed.like) })
	suspects := meant
	if len(meant) == 0 {
		suspects = filter(steps, (*step).opaque)
	}
	bad := withOutcome(suspects, wrapper.Failed)
	if len(bad) > 0 && len(bad) == len(suspects) {
		return finding{standing: failed, steps: bad}
	}

	// An allowance is no movement, except to a claim about allowances.
	moved := filter(effects, func(e effect) bool {
		return (e.own || (e.asset == claimed.asset && e.to == claimed.to)) &&
			((e.approval && claimed.approval) || (!e.approval && e.amount.Sign() > 0))
	})
	paysRecipient := slices.ContainsFunc(moved, func(e effect) bool { return e.asset == claimed.asset && e.to == claimed.to })
	if claimed.native() && !nativeLogged {
		live := filter(suspects, func(s *step) bool { return s.outcome != wrapper.Failed && !s.by.NoCode })
		switch {
		case len(live) > 0 && len(meant) > 0:
			return finding{standing: unsettled, steps: live, why: hiddenFailure}
		case len(live) > 0 && (!paysRecipient || len(steps) > 1):
			return finding{standing: unsettled, steps: live, why: "a contract may have passed the value on, and this chain logs no native transfers"}
		}
	}
	// What else moved beside a transfer that came to nothing, such as a paymaster's fee, is not that transfer.
	if len(moved) == 0 || (len(meant) > 0 && !paysRecipient) {
		return finding{standing: movedNothing, steps: steps}
	}
	return finding{standing: differs, steps: steps, effects: moved}
}

func assessCall(claim *Claim, steps []*step) finding {
	made := filter(steps, func(s *step) bool { return claim.isCall(s.Call) && !s.by.NoCode })
	if len(made) == 0 {
		// The claim may name a wrapper's call, not what it wrapped.
		if made = filter(steps, func(s *step) bool { return s.within(claim) }); len(made) > 0 {
			return assessOutcome(made)
		}
	}
	switch good := withOutcome(made, wrapper.Succeeded); {
	case len(good) > 0:
		return finding{standing: holds, steps: good}
	case len(withOutcome(made, wrapper.Unknown)) > 0:
		return finding{standing: unsettled, steps: made, why: hiddenFailure}
	case len(made) > 0:
		return finding{standing: failed, steps: made}
	}
	mayWrap := func(s *step) bool {
		return s.To == s.by.Actor || (bytes.Contains(s.Data, claim.To[:]) && bytes.Contains(s.Data, claim.Data))
	}
	if slices.ContainsFunc(steps, func(s *step) bool { return s.Hidden || (s.opaque() && mayWrap(s)) }) {
		return finding{standing: unsettled, steps: steps, why: "the claimed call may have been made inside a contract whose calldata reckon cannot read"}
	}
	if steps[0].by.NoCode {
		return finding{standing: movedNothing, steps: steps}
	}
	return finding{standing: differs, steps: steps}
}

func (c *Claim) isCall(call *wrapper.Call) bool {
	return !call.Hidden && !call.Create && call.To == c.To &&
		(c.Data == nil || bytes.Equal(c.Data, call.Data)) && (c.Amount == nil || c.Amount.Cmp(call.Value) == 0)
}

// roundedIn reports whether the claim is right but for the digits that a float64, or a
// spreadsheet's 15, cannot hold. A round amount is taken to be meant.
func (c *Claim) roundedIn(f finding) bool {
	const spreadsheetDigits, fewestDigits = 15, 12
	if c.Amount == nil || len(strings.TrimRight(c.Amount.String(), "0")) < fewestDigits {
		return false
	}
	return slices.ContainsFunc(f.effects, func(e effect) bool {
		exact := e.amount.String()
		if !e.like(move{approval: c.Kind == TokenApproval, asset: c.Token, to: c.To, amount: e.amount}) || len(exact) <= spreadsheetDigits {
			return false
		}
		float, _ := e.amount.Float64()
		shown, _ := strconv.ParseFloat(strconv.FormatFloat(float, 'e', spreadsheetDigits-1, 64), 64)
		return slices.Contains([]string{
			strconv.FormatFloat(float, 'f', -1, 64), strconv.FormatFloat(float, 'f', 0, 64), strconv.FormatFloat(shown, 'f', -1, 64),
			exact[:spreadsheetDigits] + strings.Repeat("0", len(exact)-spreadsheetDigits),
		}, c.Amount.String())
	})
}

// within reports whether the step was wrapped in the claimed call.
func (s *step) within(claim *Claim) bool {
	for a := s.by; a.Parent != nil; a = a.Parent {
		for _, call := range a.Parent.Calls {
			if slices.Contains(call.Inner, a) && claim.isCall(call) {
				return true
			}
		}
	}
	return false
}

// meantIn reports whether the steps' calldata asks for what is claimed.
func (c *Claim) meantIn(steps []*step) bool {
	return slices.ContainsFunc(steps, func(s *step) bool {
		if c.Kind == ContractCall {
			return c.isCall(s.Call) || s.within(c)
		}
		return slices.ContainsFunc(s.meant, c.move().like)
	})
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
