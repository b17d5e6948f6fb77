package paint

import (
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
)

// A Style is how a run of text is drawn.
type Style struct {
	role palette.Role
	bold bool
	fill bool
}

// Role is the style's colour: that of the text, or of the background if it is a fill.
func (s Style) Role() palette.Role { return s.role }

// Bold reports whether the text is bold.
func (s Style) Bold() bool { return s.bold }

// Fill reports whether the colour is the background's.
func (s Style) Fill() bool { return s.fill }

// The neutral styles. Only a state has a hue; see Of.
var (
	Text   = Style{role: palette.Text}
	Strong = Style{role: palette.Text, bold: true}
	Muted  = Style{role: palette.Muted}
	Rule   = Style{role: palette.Rule}
	// Filled is the one background that there is, and means a divergence.
	Filled = Style{role: palette.Amber, fill: true}
)

// Acked is a divergence that has been acknowledged: amber still, but plain.
var Acked = Style{role: palette.Amber}

// AckedShape is its mark.
const AckedShape = "△"

// Of is the colour of a state.
func Of(state reconcile.State) Style {
	switch state {
	case reconcile.Agrees:
		return Style{role: palette.Teal}
	case reconcile.Divergent:
		return Style{role: palette.Amber, bold: true}
	}
	return Style{role: palette.Indigo}
}

// Shape is a state's mark, for those who see no colour.
func Shape(state reconcile.State) string {
	switch state {
	case reconcile.Agrees:
		return "●"
	case reconcile.Divergent:
		return "▲"
	}
	return "○"
}

// Badge is a verdict's shape and word, in its colour.
func Badge(v reconcile.Verdict) Line { return Of(v.State()).S(Shape(v.State()) + " " + string(v)) }

// AckedBadge is Badge for a verdict that has been acknowledged.
func AckedBadge(v reconcile.Verdict) Line {
	if v.State() != reconcile.Divergent {
		return Badge(v)
	}
	return Acked.S(AckedShape + " " + string(v))
}
