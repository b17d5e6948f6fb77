package checkreport

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file has what the Attribution pane and the Markdown report both say of an execution.

// maxOutside is how much of a record's free text is shown, so that it cannot bury the evidence.
const maxOutside = 400

// An Aspect is one thing, as it was reported and as the chain has it.
type Aspect struct{ Name, Reported, Chain string }

// Comparison has the aspects of which either side says something.
func Comparison(row *engine.Row) []Aspect {
	e, r := row.Execution, row.Result
	status := cmp.Or(string(e.Status), "nothing")
	if e.Error != "" {
		status += ": " + safetext.Clip(e.Error, maxOutside)
	}
	at := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return show.Time(t)
	}
	var finality string
	if r.Block != 0 {
		finality = Finality(r.Finality)
	}
	return slices.DeleteFunc([]Aspect{
		{"outcome", status, r.Chain},
		{"effect", r.Claimed, r.Did()},
		{"expected", r.Expected, r.Shortfall},
		{"fee", "", r.FeeText},
		{"time", at(e.Time), at(r.BlockTime)},
		{"block is", "", finality},
	}, func(a Aspect) bool { return a.Reported+a.Chain == "" })
}

// Facts is the evidence, with the hashes and addresses in full.
func Facts(row *engine.Row) (facts []reconcile.Fact) {
	e, r := row.Execution, row.Result
	add := func(kind, text string) { facts = append(facts, reconcile.Fact{Kind: kind, Text: text}) }
	if e.HasHash() {
		add("hash", show.Hex(e.TxHash))
	}
	if r.Landed != (common.Hash{}) && r.Landed != e.TxHash {
		add("landed as", show.Hex(r.Landed))
	}
	if a := r.Attribution; a != nil {
		add("agent", show.NameAndHex(a.Agent))
	} else if e.Agent != (common.Address{}) {
		add("agent", show.NameAndHex(e.Agent))
	}
	if c := e.Claim; c != nil && c.From != (common.Address{}) {
		add("claimed from", show.NameAndHex(c.From))
	} else if c != nil && c.To != (common.Address{}) {
		add("claimed to", show.NameAndHex(c.To))
	}
	facts = append(facts, r.Evidence...)
	if r.GasUsed > 0 {
		add("gas", show.Number(r.GasUsed))
	}
	if e.Intent != "" {
		add("intent", safetext.Clip(e.Intent, maxOutside))
	}
	if e.Source != engine.SweepSource {
		add("record", fmt.Sprintf("%s, line %d", Name(e.Source), e.Line))
	}
	return facts
}
