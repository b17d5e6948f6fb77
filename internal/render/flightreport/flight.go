// Package flightreport words flight logs, proofs and hubs.
package flightreport

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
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
		lines = append(lines, paint.Text.F("sealed batch %d: %s, id %s", b.Index, Range("step", "steps", b.FirstSeq, b.LastSeq), show.Hex(b.ID())))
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
		lines = append(lines,
			paint.Text.F("anchored %s in block %s of %s", Range("batch", "batches", a.FirstBatch, a.FirstBatch+a.Size-1), show.Number(a.Block), chains.Known(a.ChainID).Name),
			paint.Muted.S("  transaction "+show.Hex(a.TxHash)), paint.Muted.S("  attestation "+show.Hex(a.UID)))
	}
	if len(lines) == 0 {
		lines = append(lines, paint.Text.S("nothing to anchor: no batch has been sealed since the last anchor; reckon flight flush seals any steps that wait"))
	}
	return lines
}

// A StepList writes a log's steps without holding them in memory.
type StepList struct {
	Painter paint.Painter
	JSON    bool
	// TxHash, unless zero, is the transaction that a step must name.
	TxHash common.Hash
}

type listedStep struct {
	logbook.Brief
	Hash      common.Hash    `json:"hash"`
	Stage     logbook.Stage  `json:"stage"`
	Batch     *uint64        `json:"batch,omitzero"`
	Has       []flight.Field `json:"has"`
	Disclosed []flight.Field `json:"disclosed"`
}

// Write writes the list.
func (l StepList) Write(w io.Writer, o *logbook.Overview) error {
	out := bufio.NewWriterSize(w, 64<<10)
	// Flush reports the first error of any write.
	put := func(text string) { _, _ = out.WriteString(text) }
	row := func(style paint.Style, seq, at, kind, status, stage, tx, name string) {
		put(l.Painter.Lines([]paint.Line{style.F("%7s  %-19s  %-11s  %-7s  %-8s  %-11s  %s", seq, at, kind, status, stage, tx, name)}))
	}
	if l.JSON {
		doc, err := safetext.Marshal(struct {
			Version int             `json:"version"`
			Agent   common.Address  `json:"agent"`
			Batches []batch         `json:"batches"`
			Anchors []flight.Anchor `json:"anchors"`
		}{report.Version, o.Agent(), withIDs(o.Batches), o.Anchors})
		if err != nil {
			return err
		}
		put(string(doc[:len(doc)-1]) + `,"steps":[`)
	} else {
		row(paint.Muted, "seq", "time (UTC)", "kind", "status", "stage", "transaction", "name")
	}
	separator := "\n"
	for s, err := range o.Log.Steps(0) {
		if err != nil {
			return err
		}
		if l.TxHash != (common.Hash{}) && s.TxHash != l.TxHash {
			continue
		}
		listed := listStep(o, s)
		if !l.JSON {
			row(paint.Text, fmt.Sprint(s.Seq), s.Time.Format("2006-01-02 15:04:05"), string(s.Kind), string(s.Status), string(listed.Stage), ShortOrNone(s.TxHash), s.Name)
			continue
		}
		doc, err := safetext.Marshal(listed)
		if err != nil {
			return err
		}
		put(separator + string(doc))
		separator = ",\n"
	}
	if l.JSON {
		put("\n]}\n")
	}
	return out.Flush()
}

// ShortOrNone is "" for a zero hash.
func ShortOrNone(hash common.Hash) string {
	if hash == (common.Hash{}) {
		return ""
	}
	return show.Short(hash)
}

func listStep(o *logbook.Overview, s flight.Step) listedStep {
	listed := listedStep{Brief: logbook.Brief{Seq: s.Seq, Clear: s.Clear}, Hash: s.Hash}
	var b *flight.Batch
	if listed.Stage, b, _ = o.Place(s.Seq); b != nil {
		listed.Batch = &b.Index
	}
	listed.Has = slices.DeleteFunc(flight.Fields(), func(f flight.Field) bool { return s.Value(f) == nil })
	listed.Disclosed, _ = o.Released(s.Seq)
	return listed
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
		lines = append(lines, paint.Join(Mark(reconcile.Divergent), paint.Strong.S(string(f.Fault)).Fit(14), paint.Text.S(f.Text)))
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
	lines = append(lines, paint.Join(verdict, paint.Text.F(": %s, %s and %s of %s", show.Count(a.Steps, "step"), countBatches(a.Batches), show.Count(a.Anchors, "anchor"), show.Hex(a.Agent))))
	if a.Unsealed > 0 {
		lines = append(lines, paint.Muted.S("no signature protects the last "+show.Count(a.Unsealed, "step")+" yet: reckon flight flush seals them"))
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
	return fmt.Sprintf("the flight log %s fails its audit, with %s: %s", filepath.Base(f.Dir()), show.Count(f.Faults(), "fault"), f.Audit.Findings[0].Text)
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
			log.Unanchored, log.UnanchoredSince = n, since.Format("2006-01-02T15:04:05Z")
		}
		logs = append(logs, log)
	}
	return logs
}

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
		if !e.SameAsReceipt {
			same = differs
		}
		add(label, fmt.Sprintf("%s, with %s gas and %s%s", text, show.Number(e.GasUsed), show.Count(e.Logs, "log"), same))
	}
	add(fmt.Sprint("step ", r.Seq), "reported "+string(r.Reported))
	if r.Block > 0 {
		add("mined", fmt.Sprintf("%s in block %s of %s", show.Hex(r.TxHash), show.Number(r.Block), chains.Known(r.ChainID).Name))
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
