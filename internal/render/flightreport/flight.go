// Package flightreport words flight logs, proofs and hubs.
package flightreport

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file has the results of the commands that keep a flight log.

type batch struct {
	ID common.Hash `json:"id"`
	flight.Batch
}

func withIDs(batches []flight.Batch) (list []batch) {
	for _, b := range batches {
		list = append(list, batch{b.ID(), b})
	}
	return list
}

// Flushed is flush's result.
type Flushed struct {
	Sealed []flight.Batch
	// Hub is empty unless one now has every batch, of which Posted were new to it.
	Hub    string
	Posted int
}

// JSON is the result for scripts.
func (f Flushed) JSON() any {
	doc := map[string]any{"version": report.Version, "batches": withIDs(f.Sealed)}
	if f.Hub != "" {
		doc["posted"] = f.Posted
	}
	return doc
}

// Plain is the result for people.
func (f Flushed) Plain(int) (lines []paint.Line) {
	for _, b := range f.Sealed {
		steps := Range("step", "steps", b.FirstSeq, b.LastSeq)
		lines = append(lines, paint.Text.F("sealed batch %d: %s, id %s", b.Index, steps, show.Hex(b.ID())))
	}
	if len(lines) == 0 {
		lines = append(lines, paint.Text.S("nothing to seal"))
	}
	if f.Hub != "" {
		lines = append(lines, paint.Text.F("the hub %s has every header; %s new to it", f.Hub, countBatches(f.Posted)))
	}
	return lines
}

// Range is "step 4", or "steps 4 to 9".
func Range(one, many string, first, last uint64) string {
	if first == last {
		return fmt.Sprintf("%s %d", one, first)
	}
	return fmt.Sprintf("%s %d to %d", many, first, last)
}

// AnchoredJSON is anchor's result.
func AnchoredJSON(made []flight.Anchor) any {
	return map[string]any{"version": report.Version, "anchors": made}
}

// Anchored is anchor's result.
func Anchored(made []flight.Anchor) (lines []paint.Line) {
	for _, a := range made {
		batches := Range("batch", "batches", a.FirstBatch, a.FirstBatch+a.Size-1)
		lines = append(lines,
			paint.Text.F("anchored %s in %s", batches, blockOn(a.ChainID, a.Block)),
			paint.Muted.S("  transaction "+show.Hex(a.TxHash)),
			paint.Muted.S("  attestation "+show.Hex(a.UID)))
	}
	if len(lines) == 0 {
		const why = "no batch has been sealed since the last anchor; reckon flight flush seals any steps that wait"
		lines = append(lines, paint.Text.S("nothing to anchor: "+why))
	}
	return lines
}

// blockOn is such as "block 1,204 of base".
func blockOn(chainID, block uint64) string {
	return fmt.Sprintf("block %s of %s", show.Number(block), chains.Known(chainID).Name)
}

// Audited is an audit, with the file that each piece of evidence was written to.
type Audited struct {
	*flight.Audit
	Paths map[*flight.Evidence]string
}

// JSON is the audit for scripts.
func (a Audited) JSON() any {
	type finding struct {
		flight.Finding
		Path string `json:"evidence,omitzero"`
	}
	doc := struct {
		Version int  `json:"version"`
		Clean   bool `json:"clean"`
		*flight.Audit
		Findings []finding `json:"findings"`
	}{Version: report.Version, Clean: len(a.Findings) == 0, Audit: a.Audit}
	for _, f := range a.Findings {
		doc.Findings = append(doc.Findings, finding{f, a.Paths[f.Evidence]})
	}
	return doc
}

// Plain is the audit for people.
func (a Audited) Plain(int) (lines []paint.Line) {
	for _, f := range a.Findings {
		fault := paint.Strong.S(FaultLabel(f.Fault)).Fit(14)
		lines = append(lines, paint.Join(Mark(reconcile.Divergent), fault, paint.Text.S(f.Text)))
		if path := a.Paths[f.Evidence]; path != "" {
			lines = append(lines, paint.Muted.S("    evidence: "+path))
		}
	}
	if a.Unlisted > 0 {
		lines = append(lines, paint.Text.S("and "+show.Number(a.Unlisted)+" more"))
	}
	verdict := paint.Join(Mark(reconcile.Agrees), paint.Strong.S("clean"))
	if n := len(a.Findings) + a.Unlisted; n > 0 {
		verdict = paint.Strong.S(show.Count(n, "fault"))
	}
	totals := paint.Text.F(": %s, %s and %s of %s",
		show.Count(a.Steps, "step"), countBatches(a.Batches), show.Count(a.Anchors, "anchor"), show.NameAndHex(a.Agent))
	lines = append(lines, paint.Join(verdict, totals))
	if a.Unsealed > 0 {
		const text = "no signature protects the last %s yet: reckon flight flush seals them"
		lines = append(lines, paint.Muted.F(text, show.Count(a.Unsealed, "step")))
	}
	return lines
}

// countBatches is show.Count for a plural in -es.
func countBatches(n int) string {
	if n == 1 {
		return "1 batch"
	}
	return show.Number(n) + " batches"
}

// Mark is a state's shape, and a space.
func Mark(state reconcile.State) paint.Line {
	return paint.Join(paint.Of(state).S(paint.Shape(state)), paint.Gap(1))
}

// FlightFaults says what an open log's audit has found, or returns "".
func FlightFaults(f *engine.Flight) string {
	if f.Faults() == 0 {
		return ""
	}
	faults := show.Count(f.Faults(), "fault")
	first := f.Audit.Findings[0].Text
	return fmt.Sprintf("the flight log %s fails its audit, with %s: %s", filepath.Base(f.Dir()), faults, first)
}

// Unanchored says how long a log's steps have gone unanchored, or returns "" if none has for at least so long.
func Unanchored(f *engine.Flight, now time.Time, atLeast time.Duration) string {
	n, since := f.Unanchored()
	age := max(0, now.Sub(since))
	switch {
	case n == 0 || age < atLeast:
		return ""
	case age < 2*time.Minute:
		// Seconds would have an idle console drawing all the time.
		return show.Count(n, "step") + " unanchored, for under 2 min"
	}
	return show.Count(n, "step") + " unanchored, for " + show.Age(age)
}

// Fields lists hidden fields in words.
func Fields(fields []flight.Field) string {
	if len(fields) == 0 {
		return "no hidden field"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(fields), "[]"), " ", ", ")
}

// A FlightLog is an open log, as check's JSON has it.
type FlightLog struct {
	Dir string `json:"dir"`
	*flight.Audit
	Unanchored      int               `json:"unanchored"`
	UnanchoredSince string            `json:"unanchoredSince,omitzero"`
	Disclosed       int               `json:"disclosed"`
	Summary         reconcile.Summary `json:"summary"`
}

// FlightLogs lists the logs that are open as records.
func FlightLogs(s *engine.Snapshot) (logs []FlightLog) {
	for _, f := range s.Flights {
		log := FlightLog{Dir: f.Dir(), Audit: f.Audit, Disclosed: f.Disclosed(), Summary: f.Summary}
		if n, since := f.Unanchored(); n > 0 {
			log.Unanchored = n
			log.UnanchoredSince = since.Format("2006-01-02T15:04:05Z")
		}
		logs = append(logs, log)
	}
	return logs
}
