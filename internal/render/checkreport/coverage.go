package checkreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// This file words how much of the chain the sweeps covered.

// Swept names a sweep's agent and chain.
func Swept(c sweep.Coverage) string {
	if c.ChainID == 0 {
		return show.Name(c.Agent)
	}
	return show.Name(c.Agent) + " on " + chains.Known(c.ChainID).Name
}

// Sweep describes a sweep: a line, and one more for each gap.
func Sweep(c sweep.Coverage) (lines []string) {
	who := Swept(c)
	if c.Span != nil {
		line := fmt.Sprintf("swept %s, blocks %s to %s", who, show.Number(c.Span.From), show.Number(c.Span.To))
		if c.Cut {
			line += ": the endpoint has no earlier ones"
		}
		lines = append(lines, line)
	}
	if blocks := chains.Count(c.ByState); blocks > 0 {
		const text = "to save calls, the sweep searched %s by the wallet's nonces and balances, " +
			"which can miss a relayed action in an unknown token; --thorough reads their logs"
		lines = append(lines, fmt.Sprintf(text, show.Count(blocks, "block")))
	}
	for _, gap := range c.Gaps[:min(len(c.Gaps), MaxListed)] {
		lines = append(lines, fmt.Sprintf("not covered for %s: %s", who, gap))
	}
	if more := len(c.Gaps) - MaxListed; more > 0 {
		spans := show.Count(more, "span")
		lines = append(lines, fmt.Sprintf("not covered for %s: %s more, which --json lists", who, spans))
	}
	if c.Error != "" {
		lines = append(lines, fmt.Sprintf("the sweep of %s did not finish: %s", who, c.Error))
	}
	return lines
}

// Share says how much of a sweep with gaps was covered.
func Share(c sweep.Coverage) string {
	if len(c.Gaps) == 0 {
		const text = "the sweep of %s starts only at block %s, the endpoint's first"
		return fmt.Sprintf(text, Swept(c), show.Number(c.Span.From))
	}
	all := c.Span.Len()
	covered := all - min(all, c.Uncovered())
	// Rounding down keeps a sweep with a gap from reading as 100%.
	percent := float64(covered*1000/all) / 10
	return fmt.Sprintf("only %v%% of the sweep of %s was covered: %s of %s",
		percent, Swept(c), show.Number(covered), show.Count(all, "block"))
}

// Remedy says what would cover the rest of a sweep.
func Remedy(c sweep.Coverage) string {
	lacks := func(what gather.Lack) bool {
		return slices.ContainsFunc(c.Gaps, func(g gather.Gap) bool { return g.Lacks == what })
	}
	var needs []string
	if c.Cut || lacks(gather.LacksBlocks) {
		needs = append(needs, "serves those blocks")
	}
	if lacks(gather.LacksLogs) {
		needs = append(needs, "searches more logs")
	}
	if lacks(gather.LacksState) || len(needs) == 0 {
		needs = append(needs, "keeps old state (an archive node)")
	}
	return "to cover the rest, add an --rpc that " + strings.Join(needs, " and ")
}

// Shortfall says, a sentence to a line, what the sweeps left out and what to do about it.
func Shortfall(s *engine.Snapshot) (lines []string) {
	if s.NothingSwept() {
		where := ""
		if len(s.Sweeps) > 0 {
			where = " on one of the chains"
		}
		lines = append(lines, "nothing was swept"+where+": neither the record nor --agent names an agent")
	}
	for _, c := range s.Sweeps {
		if c.HasGaps() && c.Span != nil {
			lines = append(lines, Share(c), Remedy(c))
		}
	}
	if len(lines) > 0 && !s.Asked.AllowGaps {
		lines = append(lines, "an action may have been missed, so this is no all-clear; --allow-gaps accepts that")
	}
	return lines
}

// ShortfallLines is Shortfall, to head a report.
func ShortfallLines(s *engine.Snapshot) (lines []paint.Line) {
	for i, text := range Shortfall(s) {
		style := paint.Text
		if i == 0 {
			style = paint.Strong
		}
		lines = append(lines, style.S(paint.Sentence(text)))
	}
	return lines
}

// HeldBack counts the swept actions that no open record has, and that are no rows all the same.
func HeldBack(s *engine.Snapshot) (lines []string) {
	if s.Recent > 0 {
		const text = "not in the record yet, and too new to call unreported (--sweep-grace): "
		lines = append(lines, text+show.Count(s.Recent, "action"))
	}
	if s.Rotated > 0 {
		lines = append(lines, "accounted for by the record before it was rotated: "+show.Count(s.Rotated, "action"))
	}
	return lines
}
