// Package detail draws the Attribution pane: what was reported beside what the
// chain shows, the path from sender to target, and the evidence that decided.
package detail

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/canvas"
)

const labelWidth = 9

// Pane is all of an execution, as many lines as it takes.
func Pane(c *canvas.Canvas, row *engine.Row, width int) canvas.Block {
	top := c.Lines(verdict(row, width)...)
	return canvas.Stack(top, comparison(c, row, width), c.Lines(sections(row, width)...))
}

// verdict is the top of the pane: what was decided, why, and what to do.
func verdict(row *engine.Row, width int) []paint.Line {
	lines := []paint.Line{headline(row, width)}
	lines = append(lines, paint.Text.Wrap(paint.Sentence(row.Result.Reason), width)...)
	lines = append(lines, adviceOrNotes(row, width)...)
	for _, r := range row.Risks {
		lines = append(lines, paint.Hang(paint.Strong.S("! "), paint.Text.Wrap(r.Text, width-2))...)
		lines = append(lines, paint.Hang(paint.Gap(2), paint.Muted.Wrap(r.Remedy, width-2))...)
	}
	if row.Stale != "" {
		lines = append(lines, paint.Muted.Wrap("As last stored; not checked again: "+row.Stale, width)...)
	}
	return append(lines, nil)
}

// sections is the rest of the pane. One with nothing in it is left out.
func sections(row *engine.Row, width int) []paint.Line {
	var lines []paint.Line
	section := func(title string, aside paint.Line, body []paint.Line) {
		if len(body) > 0 {
			lines = append(lines, nil, paint.Join(paint.Strong.S(title), paint.Gap(2), aside).Clip(width))
			lines = append(lines, body...)
		}
	}
	if t := row.Trade; t != nil {
		cause := paint.Text.S(string(t.Cause) + "  " + tradereport.Loss(t))
		section("Trade", cause, paint.Text.Wrap(paint.Sentence(t.Finding), width))
	}
	r := row.Result
	section("Effects", nil, effects(r, width))
	section("Related", nil, related(r, width))
	section("Path", nil, path(r.Path, width))
	section("Attribution", attribution(r), trials(r, width))
	section("Evidence", nil, evidence(row, width))
	section("History", nil, history(row, width))
	return lines
}

// adviceOrNotes is what to do about a row, or what was said of it once it is acknowledged.
func adviceOrNotes(row *engine.Row, width int) (lines []paint.Line) {
	const maxNote = 1100
	if row.Ack == nil {
		lines = paint.Hang(paint.Muted.S("→ "), paint.Strong.Wrap(checkreport.Advice(row), width-2))
	}
	for _, note := range checkreport.NotesOn(row) {
		text := paint.Text.Wrap(safetext.Clip(note, maxNote), width-2)
		lines = append(lines, paint.Hang(paint.Muted.S("✓ "), text)...)
	}
	return lines
}

// Preview is the gist of an execution, in at most height lines.
func Preview(row *engine.Row, width, height int) []paint.Line {
	r := row.Result
	advice := paint.Shorten(adviceOrNotes(row, width), max(min(2, height-1), height/2), width)
	reason := paint.Shorten(paint.Text.Wrap(paint.Sentence(r.Reason), width), height-len(advice), width)
	lines := slices.Concat(reason, advice)
	if len(row.Risks) > 0 && row.Result.Verdict != reconcile.Taken {
		risk := paint.Hang(paint.Strong.S("! "), paint.Text.Wrap(row.Risks[0].Text, width-2))
		lines = append(lines, paint.Shorten(risk, max(1, height-len(lines)), width)...)
	}
	if e := row.Execution; e.Error != "" {
		lines = append(lines, paint.Muted.S("the agent said: "+e.Error).Clip(width))
	}
	if did := checkreport.OnChain(r); did != "" {
		words := paint.Text.Wrap(paint.Sentence(did), width)
		lines = append(lines, paint.Shorten(words, max(1, height-len(lines)), width)...)
	}
	if row.Trade != nil {
		lines = append(lines, paint.Text.S(paint.Sentence(row.Trade.Finding)).Clip(width))
	}
	var roles []paint.Line
	for _, hop := range r.Path {
		roles = append(roles, paint.Muted.S(cmp.Or(hop.Name, roleName(hop))))
	}
	if len(roles) > 0 {
		route := checkreport.Series(roles, paint.Muted.S(" → "))
		lines = append(lines, paint.Spread(route, paint.Muted.S(checkreport.Finality(r.Finality)), width))
	}
	return paint.Head(lines, height)
}

func headline(row *engine.Row, width int) paint.Line {
	badge := checkreport.Badge(row)
	if row.Open() {
		v := row.Result.Verdict
		badge = paint.Filled.S(" " + paint.Shape(v.State()) + " " + string(v) + " ")
	}
	title := paint.Join(badge, paint.Gap(2), paint.Strong.S(checkreport.Title(row)))
	return paint.Spread(title, paint.Muted.S(row.Execution.ID), width)
}

// comparison sets the record beside the chain, aspect by aspect.
func comparison(c *canvas.Canvas, row *engine.Row, width int) canvas.Block {
	half := (width - labelWidth - canvas.SplitWidth) / 2
	var left, right []paint.Line
	add := func(style paint.Style, a checkreport.Aspect) {
		reported, onChain := style.Wrap(a.Reported, half), style.Wrap(a.Chain, half)
		height := max(len(reported), len(onChain))
		label := paint.Muted.S(a.Name).Fit(labelWidth)
		left = append(left, paint.Hang(label, paint.Fit(reported, height))...)
		right = append(right, paint.Fit(onChain, height)...)
	}
	add(paint.Strong, checkreport.Aspect{Reported: "Reported", Chain: "Chain"})
	for _, aspect := range checkreport.Comparison(row) {
		add(paint.Text, aspect)
	}
	return c.Split(c.Column(left, labelWidth+half), c.Lines(right...))
}

// path draws the hops in a row, each role over its address, or in a column where they do not fit.
func path(hops []reconcile.Hop, width int) []paint.Line {
	var roles, addresses paint.Line
	var column []paint.Line
	for i, hop := range hops {
		style := paint.Text
		if hop.Role == "agent" {
			style = paint.Strong
		}
		role := style.S(roleName(hop))
		address := paint.Muted.S(cmp.Or(safetext.Clip(hop.Name, 24), show.Short(hop.Address)))
		arrow := paint.Rule.S("→ ")
		if i == 0 {
			arrow = paint.Gap(2)
		}
		column = append(column, paint.Join(arrow, role.Fit(17), address))
		if i < len(hops)-1 {
			span := max(role.Width(), address.Width()) + 4
			role = paint.Join(role, paint.Gap(1), paint.Divider(nil, nil, span-role.Width()-3), paint.Rule.S("▸ "))
			address = address.Fit(span)
		}
		roles = append(roles, role...)
		addresses = append(addresses, address...)
	}
	if len(hops) == 0 || max(roles.Width(), addresses.Width()) > width {
		return column
	}
	return []paint.Line{roles, addresses}
}

func roleName(hop reconcile.Hop) string {
	if hop.Role == "station" {
		return "gas sponsor"
	}
	return hop.Role
}

func attribution(r *reconcile.Result) paint.Line {
	if r.Attribution == nil {
		return paint.Text.S("none")
	}
	return paint.Text.S(checkreport.Attribution(r.Attribution))
}

func trials(r *reconcile.Result, width int) (lines []paint.Line) {
	const methodWidth = 16
	for _, t := range r.Tried {
		mark, style := "✗ ", paint.Muted
		if t.Holds {
			mark, style = "✓ ", paint.Text
		}
		method := style.S(mark + checkreport.Method(t.Method)).Fit(methodWidth)
		lines = append(lines, paint.Hang(method, style.Wrap(t.Detail, width-methodWidth))...)
	}
	return lines
}

// effects is left out where the comparison has said it all.
func effects(r *reconcile.Result, width int) (lines []paint.Line) {
	const maxShown, kindWidth = 30, 12
	if len(r.Effects) == 1 && r.Effects[0].Text == r.Actual {
		return nil
	}
	for _, e := range r.Effects[:min(len(r.Effects), maxShown)] {
		kind := paint.Muted.S(cmp.Or(e.Mark, e.Kind)).Fit(kindWidth)
		lines = append(lines, paint.Hang(kind, paint.Text.Wrap(e.Text, width-kindWidth))...)
	}
	if more := len(r.Effects) - maxShown; more > 0 {
		lines = append(lines, paint.Muted.F("and %s more, which a report lists", show.Number(more)))
	}
	return lines
}

func related(r *reconcile.Result, width int) (lines []paint.Line) {
	for _, relation := range r.Related {
		lines = append(lines, paint.Text.Wrap(paint.Sentence(relation.Text), width)...)
	}
	return lines
}

func evidence(row *engine.Row, width int) (lines []paint.Line) {
	const kindWidth = 12
	add := func(kind, text string) {
		label, room := paint.Muted.S(kind).Fit(kindWidth), width-kindWidth
		// A hash that is broken across lines cannot be copied.
		if len(text) == 2+2*common.HashLength && len(text) > room && len(text) <= width {
			lines = append(lines, label, paint.Text.S(text))
			return
		}
		lines = append(lines, paint.Hang(label, paint.Text.Wrap(text, room))...)
	}
	for _, fact := range checkreport.Facts(row) {
		add(fact.Kind, fact.Text)
	}
	if mined := cmp.Or(row.Result.Landed, row.Hash()); mined != (common.Hash{}) {
		add("explorer", chains.TxLink(row.ChainID, mined))
	}
	return lines
}

func history(row *engine.Row, width int) (lines []paint.Line) {
	const maxShown = 8
	for _, was := range slices.Backward(row.History[max(0, len(row.History)-maxShown):]) {
		text := fmt.Sprintf("until %s at %s", checkreport.Change(was.Cause), show.Time(was.Until))
		if was.Block > 0 {
			text = "in block " + show.Number(was.Block) + ", " + text
		}
		lines = append(lines, paint.Hang(paint.Badge(was.Verdict).Fit(18), paint.Muted.Wrap(text, width-18))...)
	}
	return lines
}
