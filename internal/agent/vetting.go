package agent

import (
	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
)

// A Vetting is the gate's decision on a proposal that will not be sent.
type Vetting struct {
	Version int    `json:"version"`
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
	// Proposal and Left are set if it is allowed. Left is what would remain of the day's ceiling.
	Proposal *Proposal `json:"proposal,omitzero"`
	Left     string    `json:"leftToday,omitzero"`
}

// Explain asks the gate.
func (p *Policy) Explain(proposal []byte, spent gate.Spent) Vetting {
	permit, refusal := p.Vet(proposal, spent)
	if refusal != nil {
		return Vetting{Version: report.Version, Reason: refusal.Error()}
	}
	t := permit.Transfer()
	left := p.Left(t.Asset, spent)
	left.Sub(left, t.Amount)
	return Vetting{
		Version:  report.Version,
		Allowed:  true,
		Reason:   "it would leave " + left.String() + " of the ceiling for a day",
		Proposal: proposalOf(t),
		Left:     left.String(),
	}
}

// Lines is the decision for a person to read.
func (v Vetting) Lines() []paint.Line {
	word := "refused"
	if v.Allowed {
		word = "allowed"
	}
	return []paint.Line{paint.Join(paint.Strong.S(word), paint.Text.S(": "+v.Reason))}
}
