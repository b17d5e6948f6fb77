package flightreport

import (
	"fmt"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// Rerun is replay's result.
type Rerun struct {
	Version int `json:"version"`
	*stepcheck.Rerun
}

// ExitCode sums it up.
func (r Rerun) ExitCode() int {
	switch {
	case r.Claim.Verdict == flight.Contradicted:
		return report.ExitDivergent
	case !r.Reproduced:
		return report.ExitUnchecked
	}
	return report.ExitOK
}

// Plain is the result for people.
func (r Rerun) Plain(width int) (lines []paint.Line) {
	add := func(label, text string) { lines = append(lines, labelled(label, paint.Text, text, width)...) }
	ending := func(label string, e *stepcheck.Ending, same, differs string) {
		if e == nil {
			return
		}
		text := "succeeded"
		if !e.Succeeded {
			text = "failed " + e.Failure
		}
		comparison := same
		if !e.SameAsReceipt {
			comparison = differs
		}
		logs := show.Count(e.Logs, "log")
		add(label, fmt.Sprintf("%s, with %s gas and %s%s", text, show.Number(e.GasUsed), logs, comparison))
	}
	add(fmt.Sprint("step ", r.Seq), "reported "+string(r.Reported))
	if r.Block > 0 {
		add("mined", show.Hex(r.TxHash)+" in "+blockOn(r.ChainID, r.Block))
	}
	ending("receipt", r.Receipt, "", "")
	ending("replayed", r.InPlace, ": exactly the receipt", ": not the receipt")
	ending("alone", r.Alone, ": the same", ": the block's earlier transactions made a difference")
	if r.Problem != "" {
		add("problem", r.Problem)
	}
	lines = append(lines, nil, paint.Badge(reconcile.Verdict(r.Claim.Verdict)))
	return append(lines, paint.Text.Wrap(paint.Sentence(r.Claim.Reason), width)...)
}
