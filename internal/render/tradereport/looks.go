package tradereport

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// Looks is the parts of a report that are there only on request.
func Looks(r *forensics.Report, width int) (lines []paint.Line) {
	section := func(title string, body []paint.Line) {
		if len(body) > 0 {
			lines = slices.Concat(lines, []paint.Line{nil, paint.Strong.S(title)}, body)
		}
	}
	section("What if", WhatIf(r, width))
	var calls, parties []paint.Line
	for _, c := range r.Calls {
		calls = append(calls, Call(c, "  ", width)...)
	}
	for _, p := range r.Parties {
		parties = append(parties, Party(p, width)...)
	}
	section("Calls", calls)
	section("Who paid whom", parties)
	return lines
}

// WhatIf is the trade in another order.
func WhatIf(r *forensics.Report, width int) []paint.Line {
	if r.WhatIf == nil {
		return nil
	}
	return paint.Text.Wrap(paint.Sentence(r.WhatIf.Text), width)
}

// Call is one call of a tree, after a mark of two cells, and then why it failed.
func Call(c forensics.Call, mark string, width int) []paint.Line {
	style, text := paint.Text, c.Text
	switch {
	case c.Fatal:
		style = paint.Strong
	case c.Delegated:
		style = paint.Muted
	}
	if c.Delegated {
		text = "via " + text
	}
	indent := paint.Muted.S(strings.Repeat(" ", min(c.Depth, width/3)) + mark)
	lines := []paint.Line{style.S(text).Clip(width - indent.Width())}
	if c.Failure != "" {
		lines = append(lines, style.Wrap("✗ "+c.Failure, width-indent.Width())...)
	}
	return paint.Hang(indent, lines)
}

// Party is what an account was left with, and then whom it paid.
func Party(p forensics.Party, width int) []paint.Line {
	name := show.Name(p.Address) + " "
	if p.Role == "supply" {
		name = "(mints, burns, base fee) "
	}
	lines := paint.Text.Wrap(name+p.Text, width-headWidth)
	for _, payment := range p.Paid {
		lines = append(lines, paint.Hang(paint.Muted.S("  → "), paint.Muted.Wrap(payment.Text, width-headWidth-4))...)
	}
	return labelled(p.Role, lines...)
}
