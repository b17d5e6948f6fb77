package agent

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/reconcile"
)

// A Report is what one run did.
type Report struct {
	Version int            `json:"version"`
	Wallet  common.Address `json:"wallet"`
	Via     string         `json:"via"`
	Brain   string         `json:"brain"`
	DryRun  bool           `json:"dryRun"`
	Record  string         `json:"record"`
	Flight  string         `json:"flight"`
	Cycles  []*Cycle       `json:"cycles"`
	// Stop is nil unless the run halted.
	Stop *Stop `json:"halted"`

	// records are those last reconciled.
	records []string
}

// A Cycle is one execution in the record.
type Cycle struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	Resumed bool    `json:"resumed"`
	// Why is a model's own reason, which nothing has checked.
	Why string `json:"modelSays,omitzero"`
	// Proposal is nil unless one passed the gate.
	Proposal *Proposal         `json:"proposal,omitzero"`
	TxHash   common.Hash       `json:"txHash,omitzero"`
	Verdict  reconcile.Verdict `json:"verdict,omitzero"`
}

// An Outcome is how a cycle ended.
type Outcome string

// The outcomes. docs/agent.md defines each.
const (
	Idle      Outcome = "idle"
	Refused   Outcome = "refused"
	DryRun    Outcome = "dry-run"
	Paid      Outcome = "paid"
	Failed    Outcome = "failed"
	Diverged  Outcome = "diverged"
	Dismissed Outcome = "acknowledged"
	Unsettled Outcome = "unsettled"
)

// A Proposal is a claim with a chain.
type Proposal struct {
	ChainID uint64 `json:"chainId"`
	export.Claim
}

// proposalOf writes a transfer as the gate reads it.
func proposalOf(t gate.Transfer) *Proposal {
	claim := &reconcile.Claim{Kind: reconcile.TokenTransfer, Token: t.Asset, To: t.To, Amount: t.Amount}
	if t.Asset == gate.Native {
		claim.Kind = reconcile.NativeTransfer
	}
	return &Proposal{t.ChainID, export.ClaimOf(claim)}
}

// A Stop is why a run halted.
type Stop struct {
	Cause  string   `json:"cause"`
	Reason string   `json:"reason"`
	Remedy string   `json:"remedy,omitzero"`
	IDs    []string `json:"ids"`
}

// The causes of a stop.
const (
	Divergence   = "divergence"
	Undetermined = "undetermined"
	TaskDone     = "task-done"
)

// begin adds a cycle, as it is to stand if the run is cut short.
func (r *Report) begin(id string, outcome Outcome) *Cycle {
	c := &Cycle{ID: id, Outcome: outcome, Reason: "the run ended first"}
	r.Cycles = append(r.Cycles, c)
	return c
}

// ExitCode is that of a run that ended with no error.
func (r *Report) ExitCode() int {
	switch n := len(r.Cycles); {
	case r.Stop != nil && r.Stop.Cause == Divergence:
		return report.ExitDivergent
	case r.Stop != nil && r.Stop.Cause == Undetermined, n > 0 && r.Cycles[n-1].Outcome == Failed:
		return report.ExitUnchecked
	}
	return report.ExitOK
}

// A Step is one thing that the agent did.
type Step struct {
	// Cycle is its cycle's id, or "".
	Cycle   string
	Name    string
	Status  flight.Status
	Text    string
	TxHash  common.Hash
	Verdict reconcile.Verdict
	// Quote is a model's words, and Remedy what the operator can do.
	Quote, Remedy string

	// The rest is for the flight log.
	kind           flight.Kind
	proposal       *Proposal
	args           map[string]any
	prompt, result any
}
