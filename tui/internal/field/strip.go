package field

import (
	"slices"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/reconcile"
)

// A stripLook is how a cell of the strip is drawn for one state.
type stripLook struct {
	style paint.Style
	mark  string
	// heavy is the stroke for the part that the field shows, and light for the rest.
	light, heavy string
}

var (
	confirmedLook    = stripLook{paint.Of(reconcile.Agrees), "", "─", "━"}
	openLook         = stripLook{paint.Of(reconcile.Divergent), paint.Shape(reconcile.Divergent), "─", "━"}
	ackedLook        = stripLook{paint.Acked, paint.AckedShape, "─", "━"}
	undeterminedLook = stripLook{paint.Of(reconcile.Undetermined), paint.Shape(reconcile.Undetermined), "╌", "╍"}
)

// Strip is the whole record in one line, whatever the filter.
// A cell shows the worst state among its rows, and is heavier where the field now is.
func (m *Model) Strip() paint.Line {
	line := make(paint.Line, 0, m.width)
	previousFrom, previousLook := -1, confirmedLook
	for cell := range m.width {
		from := cell * len(m.rows.All) / m.width
		to := max(from+1, (cell+1)*len(m.rows.All)/m.width)
		look := m.worstLook(from, to)
		// Each divergence is marked, and each run of undetermined rows where it starts.
		continues := from == previousFrom || (look == undeterminedLook && previousLook == undeterminedLook)
		glyph := look.light
		switch {
		case look != confirmedLook && !continues:
			glyph = look.mark
		case hasBetween(m.window(), from, to):
			glyph = look.heavy
		}
		line = append(line, look.style.S(glyph)...)
		previousFrom, previousLook = from, look
	}
	return line
}

func (m *Model) worstLook(from, to int) stripLook {
	switch {
	case hasBetween(m.rows.Open, from, to):
		return openLook
	case hasBetween(m.rows.Acked, from, to):
		return ackedLook
	case hasBetween(m.rows.Undetermined, from, to):
		return undeterminedLook
	}
	return confirmedLook
}

// hasBetween reports whether any of some sorted indexes is at least from, and less than to.
func hasBetween(indexes []int32, from, to int) bool {
	at, _ := slices.BinarySearch(indexes, int32(from))
	return at < len(indexes) && int(indexes[at]) < to
}
