package logview

import (
	"time"

	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// summary is how a log stands, a fact a line.
func summary(log *engine.Flight, now time.Time) []paint.Line {
	line := func(label string, text paint.Line) paint.Line { return paint.Join(paint.Muted.S(label).Fit(9), text) }
	return []paint.Line{
		line("audit", auditState(log)),
		line("anchor", anchorState(log, now)),
		line("rating", rating(log)),
		line("shared", shared(log)),
	}
}

func auditState(log *engine.Flight) paint.Line {
	switch {
	case log.Faults() > 0:
		count := paint.Strong.S(show.Count(log.Faults(), "fault"))
		first := paint.Text.S(": " + log.Audit.Findings[0].Text)
		return paint.Join(flightreport.Mark(reconcile.Divergent), count, first)
	case log.Audit != nil:
		meaning := paint.Muted.S(": no gap, no equivocation, no altered step")
		return paint.Join(flightreport.Mark(reconcile.Agrees), paint.Text.S("clean"), meaning)
	}
	return paint.Muted.S("· reading…")
}

func anchorState(log *engine.Flight, now time.Time) paint.Line {
	switch unanchored := flightreport.Unanchored(log, now, 0); {
	case unanchored != "":
		return paint.Join(flightreport.Mark(reconcile.Undetermined), paint.Text.S(unanchored))
	case len(log.Steps) == 0:
		return paint.Muted.S("nothing to anchor")
	}
	return paint.Join(flightreport.Mark(reconcile.Agrees), paint.Text.S("every step is anchored"))
}

// rating comes with the share of the log that it rests on, since it means little without.
func rating(log *engine.Flight) paint.Line {
	s := log.Summary
	line := paint.Text.S("none")
	if s.Verifiable > 0 {
		confirmed := s.Count(reconcile.Agrees)
		line = paint.Join(
			paint.Strong.S(show.Percent(float64(confirmed)/float64(s.Verifiable))+" confirmed"),
			paint.Muted.F(" (%s of %s)", show.Number(confirmed), show.Number(s.Verifiable)),
		)
	}
	opened := show.Percent(float64(s.Total) / float64(max(1, len(log.Steps))))
	return paint.Join(line, paint.Text.F(", with %s of %s opened", opened, show.Count(len(log.Steps), "step")))
}

func shared(log *engine.Flight) paint.Line {
	count := "no step"
	if n := log.Disclosed(); n > 0 {
		count = show.Count(n, "step")
	}
	return paint.Join(paint.Text.S(count), paint.Muted.S(" disclosed"))
}

var strokes = map[logbook.Stage]string{logbook.Anchored: "━", logbook.Sealed: "─", logbook.Unsealed: "╌"}

// timeline is the whole log in one line, with a mark at each divergence and fault.
// A second line has its legend, and points at the selected step.
func timeline(log *engine.Flight, selected, width int) []paint.Line {
	count := len(log.Steps)
	cellOf := func(seq uint64) int { return min(log.Find(seq), count-1) * width / count }
	marked := make([]bool, width)
	for _, seq := range log.Divergent {
		marked[cellOf(seq)] = true
	}
	if log.Audit != nil {
		for _, finding := range log.Audit.Findings {
			if finding.Seq != nil {
				marked[cellOf(*finding.Seq)] = true
			}
		}
	}
	var line paint.Line
	for cell := range width {
		stage, _, _ := log.Place(log.Steps[cell*count/width].Seq)
		switch {
		case marked[cell]:
			line = append(line, paint.Of(reconcile.Divergent).S(paint.Shape(reconcile.Divergent))...)
		case stage == logbook.Anchored:
			line = append(line, paint.Text.S(strokes[stage])...)
		default:
			line = append(line, paint.Muted.S(strokes[stage])...)
		}
	}
	legend := paint.Muted.S("━ anchored  ─ sealed  ╌ unsealed")
	pointer := paint.Strong.S("^")
	at := cellOf(log.Steps[selected].Seq)
	if at > legend.Width()+1 {
		return []paint.Line{line, paint.Join(legend.Fit(at), pointer)}
	}
	return []paint.Line{line, paint.Spread(paint.Join(paint.Gap(at), pointer), legend, width)}
}
