package checkreport

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// This file has the phrases that the plain report and the console share.

// Rate is the divergence rate, with its terms.
func Rate(s reconcile.Summary) paint.Line {
	if s.Verifiable == 0 {
		return paint.Strong.S("nothing verifiable")
	}
	style := paint.Strong
	if s.Divergent > 0 {
		style = paint.Of(reconcile.Divergent)
	}
	terms := paint.Muted.F(" (%s of %s)", show.Number(s.Divergent), show.Number(s.Verifiable))
	return paint.Join(style.S(show.Percent(s.DivergenceRate)+" divergent"), terms)
}

// States counts each state. An empty one has no colour, having nothing to mean.
func States(s reconcile.Summary) (items []paint.Line) {
	for _, state := range []reconcile.State{reconcile.Agrees, reconcile.Divergent, reconcile.Undetermined} {
		word, style := string(state), paint.Of(state)
		if state == reconcile.Agrees {
			word = string(reconcile.Confirmed)
		}
		if s.Count(state) == 0 {
			style = paint.Muted
		}
		items = append(items, style.F("%s %s %s", paint.Shape(state), show.Number(s.Count(state)), word))
	}
	return items
}

// VerdictMix counts each verdict that occurs, but for confirmed.
func VerdictMix(s reconcile.Summary) (items []paint.Line) {
	for _, v := range reconcile.Verdicts() {
		if n := s.Verdicts[v]; n > 0 && v != reconcile.Confirmed {
			items = append(items, paint.Join(paint.Of(v.State()).S(show.Number(n)), paint.Muted.S(" "+string(v))))
		}
	}
	return items
}

var methodWords = map[string]string{
	wrapper.DirectSender:    "as sender",
	wrapper.RelayedCalldata: "by signature",
	wrapper.RelayedLogs:     "by event",
	"recipient":             "as recipient",
}

// Method is a method of attribution in plain words.
func Method(method string) string { return cmp.Or(methodWords[method], method) }

// AttributionMix counts each method that occurs.
func AttributionMix(s *engine.Snapshot) (items []paint.Line) {
	add := func(n int, word string) {
		if n > 0 {
			items = append(items, paint.Join(paint.Text.S(show.Number(n)), paint.Muted.S(" "+word)))
		}
	}
	for _, method := range reconcile.Methods() {
		add(s.Summary.Attribution[method], Method(method))
	}
	add(s.Summary.Indicated, "likely but not proven")
	add(s.Skipped, "skipped (no --agent)")
	return items
}

// Series joins items with a separator.
func Series(items []paint.Line, between paint.Line) (line paint.Line) {
	for i, item := range items {
		if i > 0 {
			line = paint.Join(line, between)
		}
		line = paint.Join(line, item)
	}
	return line
}

// Badge is a row's verdict, as its shape and word.
func Badge(row *engine.Row) paint.Line {
	if row.Ack != nil {
		return paint.AckedBadge(row.Result.Verdict)
	}
	return paint.Badge(row.Result.Verdict)
}

// Title is what a row is about: the agent's words, or else what was claimed or done.
func Title(row *engine.Row) string {
	return cmp.Or(Said(row), row.Result.Did())
}

// Said is the agent's own words for a row, or else its claim. It is "" if it gave neither.
func Said(row *engine.Row) string {
	if row.Execution.Swept != nil && row.Result.Actual != "" {
		return ""
	}
	return cmp.Or(row.Words(), row.Result.Claimed)
}

// Attribution says how an action is known to be the agent's.
func Attribution(a *reconcile.Attribution) string {
	via := a.Via
	if via == "gas-station" {
		via = "a gas sponsor"
	}
	switch {
	case a.Strength == reconcile.Indicated:
		return "likely the agent's, via " + via + ", but not proven"
	case a.Method == "recipient":
		return "paid to the agent"
	case a.Via == wrapper.ViaDirect:
		return "sent by the agent itself"
	}
	return "proven to be the agent's, via " + via
}

// Finality says how settled a block is.
func Finality(f reconcile.Finality) string {
	return map[reconcile.Finality]string{
		reconcile.Latest:    "latest, so a reorg could undo it",
		reconcile.Safe:      "safe from a reorg, not yet final",
		reconcile.Finalized: "final",
	}[f]
}

// Whose names a row's wallet and chain, as far as they are known.
func Whose(row *engine.Row) string {
	switch {
	case row.ChainID == 0 && row.Wallet == common.Address{}:
		return ""
	case row.ChainID == 0:
		return show.Name(row.Wallet)
	case row.Wallet == common.Address{}:
		return "on " + chains.Known(row.ChainID).Name
	}
	return walletreport.Whose(row.ChainID, row.Wallet)
}

// NotesOn words a row's acknowledgement, and then the notes that were left on it.
func NotesOn(row *engine.Row) []string {
	texts := Notes(row.Ack)
	if row.Note != nil {
		for _, n := range slices.Backward(append(slices.Clip(row.Note.Earlier), row.Note.Note)) {
			texts = append(texts, fmt.Sprintf("noted by %s at %s: %s", n.By, show.Time(n.At), n.Note))
		}
	}
	return texts
}

// OnChain is what a mined action did and cost, or "".
func OnChain(r *reconcile.Result) string {
	text := r.Did()
	if r.Shortfall != "" {
		text += fmt.Sprintf("; expected %s and got %s", r.Expected, r.Shortfall)
	}
	if text != "" && r.FeeText != "" {
		text += "; fee " + r.FeeText
	}
	return text
}

// Endpoint describes an endpoint.
func Endpoint(ep endpoints.Status) string {
	name := ep.Name
	if ep.Public {
		name += " (a public endpoint; pass --rpc for your own)"
	}
	switch {
	case ep.Error != "":
		return name + " is not answering: " + ep.Error
	case !ep.Up:
		return name + " has yet to answer"
	}
	text := fmt.Sprintf("%s serves %s, at block %s", name, ep.ChainName(), show.Number(ep.Head))
	if ep.Metered || ep.Refused > 0 {
		text += "; " + show.Count(int(ep.Calls), "call") + " spent"
	}
	if ep.Refused > 0 {
		text += fmt.Sprintf(", and %s refused for the rate", show.Number(int(ep.Refused)))
	}
	return text
}

// Name is a record's, in short.
func Name(source string) string {
	if source == record.Stdin {
		return "stdin"
	}
	return filepath.Base(source)
}

// Rejection describes a line that could not be read.
func Rejection(r engine.Rejection) string {
	return fmt.Sprintf("%s line %d: %s", Name(r.Source), r.Line, r.Reason)
}

// Stale says how many verdicts an outage has kept from being checked again, or returns "".
func Stale(s *engine.Snapshot) string {
	if s.Stale == 0 {
		return ""
	}
	return fmt.Sprintf("%s as last stored, and not checked again: %s", show.Count(s.Stale, "verdict"), s.StaleCause)
}

// Change describes what ended an earlier verdict.
func Change(cause string) string {
	return map[string]string{
		"reorg":   "a reorg",
		"reset":   "the chain being replaced",
		"record":  "an update in the record",
		"recheck": "a later check",
	}[cause]
}

// OneSided says how many verdicts were to be cross-checked and were not, or returns "".
func OneSided(s *engine.Snapshot) string {
	if !s.Asked.CrossCheck || s.OneSided == 0 {
		return ""
	}
	verdicts := show.Count(s.OneSided, "verdict")
	return verdicts + " could not be cross-checked: no second endpoint for the chain could tell"
}

// Awaited tells of a record that is followed before it has been written.
func Awaited(path string) string { return "waiting for " + Name(path) + ", which does not exist yet" }
