// Package proofpane draws the Disclosure pane: each check in turn, what is open and sealed, and the Merkle paths.
package proofpane

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// From this width the paths are beside the checks.
const wide = 138

// Pane is as many lines as it takes.
func Pane(v flightreport.Verification, width int) []paint.Line {
	left, right := min(width, 110), min(width, 110)
	if width >= wide {
		left = min(width*3/5, 110)
		right = width - left - 3
	}
	section := func(title string, body []paint.Line) []paint.Line {
		if len(body) == 0 {
			return nil
		}
		return slices.Concat([]paint.Line{paint.Strong.S(title)}, body, []paint.Line{nil})
	}
	// The conclusion has its room from the start, so that the checks do not jump when it arrives.
	conclusion := v.Conclusion(left)
	checks := slices.Concat(paint.Block(conclusion, max(len(conclusion)+1, 4)), v.CheckLines(left))
	if v.Running {
		checks = append(checks, paint.Muted.S("  …"))
	}
	checks = slices.Concat(checks, []paint.Line{nil}, section("Open and sealed", v.Content(left)))
	var paths []paint.Line
	for _, c := range v.Checks {
		if d, ok := v.Proof.(*flight.Disclosure); ok && c.Climb != nil && c.Name == "inclusion" {
			paths = append(paths, section(fmt.Sprintf("Path to the root of batch %d", d.Batch.Index), tree(c, "step", "steps", fmt.Sprint("step ", d.Step.Seq), "signed"))...)
		} else if ok && c.Climb != nil {
			paths = append(paths, section("Path to the root of the epoch", tree(c, "batch no.", "batches no.", "this batch", "anchored"))...)
		}
	}
	if e, ok := v.Proof.(*flight.Evidence); ok {
		for _, b := range e.Batches {
			paths = append(paths, section(fmt.Sprint("Batch ", b.Index), header(b))...)
		}
	}
	if width < wide {
		return slices.Concat(checks, paths)
	}
	for i := range paths {
		paths[i] = paths[i].Clip(right)
	}
	return paint.Beside(checks, left, paint.Rule.S(" │ "), paths)
}

func header(b flight.Batch) []paint.Line {
	line := func(label, text string) paint.Line {
		return paint.Join(paint.Muted.S(label).Fit(10), paint.Text.S(text))
	}
	return []paint.Line{
		line("holds", flightreport.Range("step", "steps", b.FirstSeq, b.LastSeq)), line("follows", show.Short(b.PrevHead)),
		line("ends at", show.Short(b.Head)), line("root", show.Short(b.Root)),
	}
}

// tree draws a path from its root down. The siblings are muted: they are all that the proof shows of the other leaves.
func tree(c flight.Check, one, many, leaf, rootIs string) []paint.Line {
	lines := []paint.Line{paint.Strong.S(show.Short(c.Climb.Leaf) + "  " + leaf)}
	reached := c.Climb.Leaf
	for _, r := range c.Climb.Rungs {
		first, second := lines, []paint.Line{paint.Muted.S(show.Short(r.Sibling) + "  " + flightreport.Range(one, many, r.First, r.Last))}
		if r.Left {
			first, second = second, first
		}
		reached = r.Node
		lines = slices.Concat([]paint.Line{paint.Text.S(show.Short(reached))}, branch("├ ", "│ ", first), branch("└ ", "  ", second))
	}
	note := paint.Join(flightreport.Mark(reconcile.Agrees), paint.Muted.S("the "+rootIs+" root"))
	if reached != c.Climb.Root {
		note = paint.Join(flightreport.Mark(reconcile.Divergent), paint.Strong.S("the "+rootIs+" root is "+show.Short(c.Climb.Root)))
	}
	lines[0] = paint.Join(lines[0], paint.Gap(2), note)
	return lines
}

func branch(first, rest string, lines []paint.Line) (out []paint.Line) {
	for _, line := range lines {
		out, first = append(out, paint.Join(paint.Rule.S(first), line)), rest
	}
	return out
}
