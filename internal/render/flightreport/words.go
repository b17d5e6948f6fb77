package flightreport

import (
	"cmp"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/reconcile"
)

// On screen, a step is "sealed" once it is in a signed batch, and a field is "hidden" or "disclosed".
// The formats and the JSON reports have names of their own, which this file puts in plain words.

var checkLabels = map[string]string{"opening": "fields", "epoch": "anchor path"}

// CheckLabel is what a check is called on screen.
func CheckLabel(name string) string { return cmp.Or(checkLabels[name], name) }

// FaultLabel is what a fault is called on screen.
func FaultLabel(fault flight.Fault) string {
	if fault == flight.Equivocation {
		return "conflict"
	}
	return string(fault)
}

// ClaimInWords words a step's claim, as in "sent 5 USDC to hosting". It is "" unless the claim can be checked.
// judged, if known, is its wording by a check against the chain, which has read the token's symbol and decimals.
func ClaimInWords(step flight.Clear, claim []byte, judged string) string {
	x, _ := logbook.Execution(step, claim)
	if x.Claim == nil {
		return ""
	}
	if judged != "" {
		return judged
	}
	offline := &reconcile.Evidence{ChainID: step.ChainID, Outage: "offline"}
	return reconcile.Judge(x, offline, reconcile.Policy{}).Claimed
}

// ClaimInWords is "" unless the proof discloses a claim that can be checked.
func (v Verification) ClaimInWords() string {
	d, ok := v.Proof.(*flight.Disclosure)
	if !ok || d.Opened[flight.Claim].JSON == nil {
		return ""
	}
	var judged string
	if v.Claim != nil {
		judged = v.Claim.Claimed
	}
	return ClaimInWords(d.Step.Clear, []byte(*d.Opened[flight.Claim].JSON), judged)
}

// Confirmation is what the chain confirms of a step with this status. Only a success reads as one.
func Confirmation(status flight.Status) string {
	switch status {
	case flight.Success:
		return "confirms the step"
	case flight.Failure:
		return "confirms that the step failed"
	}
	return "shows how the pending step ended"
}
