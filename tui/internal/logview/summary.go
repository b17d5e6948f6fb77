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

// summary is how a log stands.
func summary(log *engine.Flight, now time.Time) flightreport.Summary {
	return flightreport.Summary{auditState(log), anchorState(log, now), rating(log), shared(log)}
}

func auditState(log *engine.Flight) flightreport.Fact {
	switch {
	case log.Faults() > 0:
		count := show.Count(log.Faults(), "fault")
		return flightreport.StateFact("audit", reconcile.Divergent, count, ": "+log.Audit.Findings[0].Text)
	case log.Audit != nil:
		const meaning = ": nothing is missing, altered or signed in two versions"
		return flightreport.StateFact("audit", reconcile.Agrees, "clean", meaning)
	}
	return flightreport.PlainFact("audit", paint.Muted, "· reading…", "")
}

func anchorState(log *engine.Flight, now time.Time) flightreport.Fact {
	switch unanchored := flightreport.Unanchored(log, now, 0); {
	case unanchored != "":
		return flightreport.StateFact("anchor", reconcile.Undetermined, unanchored, "")
	case len(log.Steps) == 0:
		return flightreport.PlainFact("anchor", paint.Muted, "nothing to anchor", "")
	}
	return flightreport.StateFact("anchor", reconcile.Agrees, "every step is anchored", "")
}

// rating comes with the number of steps that it rests on, since it means little without.
func rating(log *engine.Flight) flightreport.Fact {
	s := log.Summary
	if s.Verifiable == 0 {
		return flightreport.PlainFact("rating", paint.Text, "none", ": no step has been checked on chain")
	}
	confirmed := s.Count(reconcile.Agrees)
	head := show.Percent(float64(confirmed)/float64(s.Verifiable)) + " confirmed"
	rest := ": " + show.Number(confirmed) + " of " + show.Count(s.Verifiable, "step") + " checked on chain"
	if acknowledged := len(log.Divergent) - len(log.Unacknowledged()); acknowledged > 0 {
		rest += ", " + show.Number(acknowledged) + " acknowledged"
	}
	return flightreport.PlainFact("rating", paint.Strong, head, rest)
}

func shared(log *engine.Flight) flightreport.Fact {
	count := "no step"
	if n := log.Disclosed(); n > 0 {
		count = show.Count(n, "step")
	}
	return flightreport.PlainFact("shared", paint.Text, count, " disclosed")
}

var strokes = map[logbook.Stage]string{logbook.Anchored: "━", logbook.Sealed: "─", logbook.Unsealed: "╌"}

// timeline is the whole log in one line, with a mark at each divergence and fault.
// A second line has its legend, and points at the selected step.
func timeline(log *engine.Flight, selected, width int) []paint.Line {
	count := len(log.Steps)
	cellOf := func(seq uint64) int { return min(log.Find(seq), count-1) * width / count }
	marked, acknowledged := make([]bool, width), make([]bool, width)
	for _, seq := range log.Divergent {
		if log.Acknowledged(seq) {
			acknowledged[cellOf(seq)] = true
		} else {
			marked[cellOf(seq)] = true
		}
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
		case acknowledged[cell]:
			line = append(line, paint.Acked.S(paint.AckedShape)...)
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
