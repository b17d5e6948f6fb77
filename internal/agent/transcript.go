package agent

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

const margin = 11

// A Transcript draws a run for a person, as it goes.
type Transcript struct {
	Options Options
	cycle   string
}

func labelled(label string, lines ...paint.Line) []paint.Line {
	return paint.Hang(paint.Muted.S(label).Fit(margin), lines)
}

// Opening says who acts, and whether for real.
func (t *Transcript) Opening() []paint.Line {
	o, mode := t.Options, "dry run: nothing is sent without --execute"
	if o.Execute {
		mode = "executing"
	}
	wallet := paint.Text.F("%s, via %s; brain %s",
		show.NameAndHex(o.Executor.Wallet()), o.Executor.Name(), o.Brain.Name())
	return []paint.Line{
		paint.Join(paint.Strong.S("reckon agent"), paint.Gap(2), paint.Strong.S(mode)),
		labelled("wallet", wallet)[0],
	}
}

// Step draws one, under its cycle's id if it is the first of that.
func (t *Transcript) Step(s Step, width int) (lines []paint.Line) {
	if s.Cycle != t.cycle && s.Name != "wait" {
		t.cycle = s.Cycle
		lines = []paint.Line{nil}
		if s.Cycle != "" {
			lines = append(lines, paint.Strong.S(s.Cycle))
		}
	}
	width = max(width-margin, 20)
	text, style := s.Text, paint.Text
	switch {
	case s.Name == "wait":
		style = paint.Muted
	case s.Name == "halt":
		style = paint.Strong
	case s.Status != flight.Failure || s.proposal != nil:
	case s.Name == "gate":
		text, style = "refuses: "+text, paint.Strong
	default:
		text, style = "failed: "+text, paint.Strong
	}
	body := style.Wrap(text, width)
	if s.Verdict != "" {
		body = append([]paint.Line{paint.Badge(s.Verdict)}, body...)
	}
	if s.Quote != "" {
		body = append(body, paint.Muted.Wrap("the model says: "+s.Quote, width)...)
	}
	if s.Remedy != "" {
		body = append(body, paint.Text.S("→ "+s.Remedy)) // unbroken, so that its command can be pasted
	}
	return append(lines, labelled(s.Name, body...)...)
}

// Closing counts the outcomes, and says where they are kept.
func (t *Transcript) Closing(r *Report) []paint.Line {
	counts := map[Outcome]int{}
	for _, c := range r.Cycles {
		counts[c.Outcome]++
	}
	parts := []string{fmt.Sprintf("%d %s", counts[Paid], Paid)}
	for _, o := range []Outcome{DryRun, Idle, Refused, Failed, Diverged, Dismissed, Unsettled} {
		if counts[o] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[o], o))
		}
	}
	return []paint.Line{
		nil, paint.Strong.S(strings.Join(parts, ", ")),
		labelled("record", paint.Text.S(r.Record))[0], labelled("flight log", paint.Text.S(r.Flight))[0],
	}
}
