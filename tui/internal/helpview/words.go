package helpview

import (
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/view"
)

// This file explains what is on screen.

var aboutTabs = map[view.Tab]string{
	view.FieldTab: "Each row is an execution: one thing that the agent says it did. " +
		"Beside its words is what the chain shows, and the verdict compares the two. " +
		"A row with no id is not in the record. " +
		"The field above has a column for each, so that trouble shows at a glance. " +
		"Its bars are the digits of the hash, and measure nothing.",
	view.InvestigateTab: "Each trade is run again, with and without the transactions before it. " +
		"What it would have earned alone, " +
		"less what it did earn, is its loss. In a sandwich, an attacker trades just before it and just after.",
	view.FlightTab: "A flight log has the agent's steps. " +
		"They are signed in batches and anchored on a chain, so that none can be " +
		"changed later. A disclosure proves one step to a stranger, and shows only the fields that you choose.",
	view.WalletsTab: "Each row is a wallet, with its open divergences and its risks. " +
		"A risk is no verdict: the agent may have " +
		"reported it truly. A statement reads the balances from the chain, and accounts for the difference to the wei.",
}

var meanings = map[reconcile.Verdict]string{
	reconcile.Confirmed:      "the agent's report is true, even if it is of a failure",
	reconcile.FalseNegative:  "the agent reported a failure, but it landed",
	reconcile.FalsePositive:  "the agent reported a success, but it failed",
	reconcile.Phantom:        "the agent reported a success, and there is no such transaction",
	reconcile.Contradicted:   "it landed, but did not do what the agent claims",
	reconcile.Duplicate:      "one action is reported twice, or one request landed twice",
	reconcile.Unreported:     "the wallet did it, and the record does not say so",
	reconcile.Taken:          "someone else moved the wallet's money",
	reconcile.Pending:        "it may still land",
	reconcile.Unverifiable:   "the chain cannot tell, or there is nothing to check",
	reconcile.Unattributable: "it is on the chain, but nothing shows that it is the agent's",
	reconcile.Unchecked:      "no endpoint has answered",
	reconcile.Observed:       "the wallet did it, and there is no record to compare it with",
}

func aboutTab(tab view.Tab, width int) []paint.Line {
	if aboutTabs[tab] == "" {
		return nil
	}
	return append(paint.Text.Wrap(aboutTabs[tab], width), nil)
}

func verdicts(width int) []paint.Line {
	const badgeWidth = 18
	lines := []paint.Line{paint.Strong.S("Verdicts")}
	for _, v := range reconcile.Verdicts() {
		meaning := paint.Muted.Wrap(meanings[v], width-badgeWidth)
		lines = append(lines, paint.Hang(paint.Badge(v).Fit(badgeWidth), meaning)...)
	}
	return append(lines, nil)
}
