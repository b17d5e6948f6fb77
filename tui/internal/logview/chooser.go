package logview

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A Chooser is one step, with the fields that a disclosure of it would open.
type Chooser struct {
	Step   flight.Step
	Chosen []flight.Field
	cursor int
	values []string
}

// Choose starts with only the claim chosen, which is what the chain can check, or with nothing.
func Choose(step flight.Step) *Chooser {
	c := &Chooser{Step: step}
	for _, field := range flight.Fields() {
		c.values = append(c.values, flightreport.Spaced(step.Value(field)))
	}
	if step.Claim != nil || step.Kind == flight.Transaction {
		c.Chosen, c.cursor = []flight.Field{flight.Claim}, slices.Index(flight.Fields(), flight.Claim)
	}
	return c
}

// Move takes the cursor to where travel says.
func (c *Chooser) Move(travel func(from, last int) int) {
	c.cursor = travel(c.cursor, len(flight.Fields())-1)
}

// Toggle opens or seals the field under the cursor.
func (c *Chooser) Toggle() {
	f := flight.Fields()[c.cursor]
	if i := slices.Index(c.Chosen, f); i >= 0 {
		c.Chosen = slices.Delete(c.Chosen, i, i+1)
	} else {
		c.Chosen = append(c.Chosen, f)
	}
}

// View gives the fields whatever room the clear part leaves.
func (c *Chooser) View(f *engine.Flight, width, height int) []paint.Line {
	const labelWidth = 14
	stage, batch, anchor := f.Place(c.Step.Seq)
	place := string(stage) + ": it can be disclosed once it is in a batch"
	if anchor != nil {
		place = fmt.Sprintf("in batch %d, anchored in block %s", batch.Index, show.Number(anchor.Block))
	} else if batch != nil {
		place = fmt.Sprintf("in batch %d, not yet anchored", batch.Index)
	}
	var badge paint.Line
	if v, judged := f.Verdicts[c.Step.Seq]; judged {
		badge = paint.Badge(v)
	}
	lines := slices.Concat([]paint.Line{paint.Spread(paint.Strong.S("Every disclosure shows"), badge, width)}, flightreport.ClearFields(c.Step.Seq, c.Step.Clear, width),
		[]paint.Line{paint.Join(paint.Muted.S("place").Fit(10), paint.Text.S(place)), nil})
	lines = append(lines[:max(0, min(len(lines), height-5))], paint.Strong.S("Choose what else it opens"))
	released, _ := f.Released(c.Step.Seq)
	room := max(1, min((height-len(lines))/len(flight.Fields()), 8))
	for i, field := range flight.Fields() {
		marker, box, style := paint.Gap(2), "[ ] ", paint.Muted
		if i == c.cursor {
			marker = paint.Strong.S("> ")
		}
		if slices.Contains(c.Chosen, field) {
			box, style = "[x] ", paint.Text
		}
		text := safetext.Clip(c.values[i], room*width)
		if text == "" {
			text = "none"
		}
		if slices.Contains(released, field) {
			text = "(disclosed before) " + text
		}
		lines = append(lines, paint.Hang(paint.Join(marker, style.S(box+string(field))).Fit(labelWidth), paint.Shorten(style.Wrap(text, width-labelWidth), room, width-labelWidth))...)
	}
	return lines
}
