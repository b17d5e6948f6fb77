package proofview

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/view"
)

// pane is as many lines as it takes. A wide window has the paths beside the checks.
func pane(c *canvas.Canvas, v flightreport.Verification, window view.Window) canvas.Block {
	if !window.Wide() {
		return c.Lines(slices.Concat(checks(v, window.TextWidth()), paths(v))...)
	}
	left := min(window.Inner()*3/5, view.MaxText)
	right := window.Inner() - left - canvas.SplitWidth
	return c.Split(c.Column(checks(v, left), left), c.Column(paths(v), right))
}

func section(title string, body []paint.Line) []paint.Line {
	if len(body) == 0 {
		return nil
	}
	return slices.Concat([]paint.Line{paint.Strong.S(title)}, body, []paint.Line{nil})
}

func checks(v flightreport.Verification, width int) []paint.Line {
	// The conclusion has its room from the start, so that the checks do not jump when it arrives.
	const conclusionHeight = 4
	lines := v.Conclusion(width)
	lines = paint.Fit(lines, max(len(lines)+1, conclusionHeight))
	lines = append(lines, v.CheckLines(width)...)
	if v.Running {
		lines = append(lines, paint.Muted.S("  …"))
	}
	lines = append(lines, nil)
	return append(lines, section("What it discloses", v.Content(width))...)
}

// paths is a disclosure's Merkle paths, or the batches that some evidence is about.
func paths(v flightreport.Verification) (lines []paint.Line) {
	switch proof := v.Proof.(type) {
	case *flight.Disclosure:
		for _, check := range v.Checks {
			if check.Climb != nil {
				lines = append(lines, merklePath(proof, check)...)
			}
		}
	case *flight.Evidence:
		for _, b := range proof.Batches {
			lines = append(lines, section(fmt.Sprint("Batch ", b.Index), batchHeader(b))...)
		}
	}
	return lines
}

func batchHeader(b flight.Batch) []paint.Line {
	line := func(label, text string) paint.Line {
		return paint.Join(paint.Muted.S(label).Fit(10), paint.Text.S(text))
	}
	return []paint.Line{
		line("holds", flightreport.Range("step", "steps", b.FirstSeq, b.LastSeq)),
		line("follows", show.Short(b.PrevHead)),
		line("ends at", show.Short(b.Head)),
		line("root", show.Short(b.Root)),
	}
}

// treeWords name the parts of a Merkle tree.
type treeWords struct {
	// leaf and leaves are the unit of a sibling's range.
	leaf, leaves string
	proved, root string
}

func merklePath(d *flight.Disclosure, check flight.Check) []paint.Line {
	if check.Name == "inclusion" {
		words := treeWords{"step", "steps", fmt.Sprint("step ", d.Step.Seq), "the signed root"}
		return section(fmt.Sprintf("Path to the root of batch %d", d.Batch.Index), tree(check, words))
	}
	words := treeWords{"batch no.", "batches no.", "this batch", "the anchored root"}
	return section("Path to the anchored root", tree(check, words))
}

// tree draws a path from its root down. The siblings are muted: they are all that the proof shows of the other leaves.
func tree(check flight.Check, words treeWords) []paint.Line {
	path := check.Climb
	reached := path.Leaf
	lines := []paint.Line{paint.Strong.S(show.Short(reached) + "  " + words.proved)}
	for _, level := range path.Rungs {
		covers := flightreport.Range(words.leaf, words.leaves, level.First, level.Last)
		sibling := []paint.Line{paint.Muted.S(show.Short(level.Sibling) + "  " + covers)}
		left, right := lines, sibling
		if level.Left {
			left, right = right, left
		}
		reached = level.Node
		node := []paint.Line{paint.Text.S(show.Short(reached))}
		lines = slices.Concat(node, branch("├ ", "│ ", left), branch("└ ", "  ", right))
	}
	note := paint.Join(flightreport.Mark(reconcile.Agrees), paint.Muted.S(words.root))
	if reached != path.Root {
		expected := paint.Strong.S(words.root + " is " + show.Short(path.Root))
		note = paint.Join(flightreport.Mark(reconcile.Divergent), expected)
	}
	lines[0] = paint.Join(lines[0], paint.Gap(2), note)
	return lines
}

// branch puts one prefix before the first line, and another before the rest.
func branch(first, rest string, lines []paint.Line) (out []paint.Line) {
	prefix := first
	for _, line := range lines {
		out = append(out, paint.Join(paint.Rule.S(prefix), line))
		prefix = rest
	}
	return out
}
