// Package field draws the execution field: a column an execution, and in row r
// a bar as thick as hex digit r of its hash.
package field

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/rows"
)

// A column is one cell and a gap.
const pitch = 2

// The thickest bar stops short of its cell, so that rows stay apart.
var bars = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇"}

var blank = paint.Gap(1)

// Model is the field's scroll position.
type Model struct {
	rows          *rows.View
	width, offset int
}

// Set gives the field its rows and its width.
func (m *Model) Set(v *rows.View, width int) {
	m.rows = v
	m.width = width
}

func (m *Model) columns() int { return max(1, (m.width+1)/pitch) }

// HasStrip reports whether the field shows less than the whole record.
func (m *Model) HasStrip() bool {
	return m.width > 0 && len(m.rows.All) > min(m.columns(), len(m.rows.Columns))
}

// Reveal scrolls to a column.
func (m *Model) Reveal(column int) {
	m.offset = listing.Reveal(m.offset, column, m.columns(), len(m.rows.Columns))
}

func (m *Model) window() []int32 {
	return m.rows.Columns[m.offset:min(len(m.rows.Columns), m.offset+m.columns())]
}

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
	var line paint.Line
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

// Draw is the bars, and under them a line with the cursor and a mark for each divergence.
func (m *Model) Draw(height int, selected *engine.Row) []paint.Line {
	var lines []paint.Line
	for level := range height {
		lines = append(lines, m.line(func(row *engine.Row) paint.Line { return bar(row, level, height) }))
	}
	return append(lines, m.line(func(row *engine.Row) paint.Line { return mark(row, row == selected) }))
}

// line is one cell for each column in view.
func (m *Model) line(cell func(*engine.Row) paint.Line) paint.Line {
	line := make(paint.Line, 0, m.width+1)
	for _, i := range m.window() {
		if len(line) > 0 {
			line = append(line, blank...)
		}
		line = append(line, cell(&m.rows.All[i])...)
	}
	return line
}

func mark(row *engine.Row, selected bool) paint.Line {
	switch {
	case selected:
		return paint.Strong.S("^")
	case row.Open():
		return openLook.style.S(openLook.mark)
	case row.Result.Verdict.State() == reconcile.Divergent:
		return ackedLook.style.S(ackedLook.mark)
	}
	return blank
}

// bar is one cell of a column. level counts from the top.
func bar(row *engine.Row, level, height int) paint.Line {
	state := row.Result.Verdict.State()
	lowHeight := max(1, (height*4+5)/10) // 40%, rounded
	if state == reconcile.Undetermined && level < height-lowHeight {
		return blank
	}
	// A divergence's bars are cut out of the fill, and are kept thin so that the fill is what shows.
	const thin = 3
	style, thickest := paint.Of(state), len(bars)
	if row.Open() {
		style, thickest = paint.Filled, thin
	} else if state == reconcile.Divergent {
		style, thickest = paint.Acked, thin
	}
	hash := row.Hash()
	if hash == (common.Hash{}) {
		return style.S("·")
	}
	return style.S(bars[hexDigit(hash, level)*thickest/16])
}

func hexDigit(hash common.Hash, n int) int {
	if n%2 == 0 {
		return int(hash[n/2] >> 4)
	}
	return int(hash[n/2] & 0xf)
}

// Legend shows how each state is drawn.
func Legend() []paint.Line {
	entry := func(bars paint.Style, glyphs string, name paint.Line, meaning string) (line paint.Line) {
		for glyph := range strings.SplitSeq(glyphs, "") {
			line = paint.Join(line, bars.S(glyph), paint.Gap(1))
		}
		return paint.Join(line.Fit(7), name.Fit(16), paint.Muted.S(meaning))
	}
	named := func(state reconcile.State, name string) paint.Line {
		return paint.Of(state).S(paint.Shape(state) + " " + name)
	}
	confirmed := named(reconcile.Agrees, "confirmed")
	open := named(reconcile.Divergent, "divergent")
	acked := paint.Acked.S(paint.AckedShape + " divergent")
	undetermined := named(reconcile.Undetermined, "undetermined")
	return []paint.Line{
		entry(confirmedLook.style, "▃▇▅", confirmed, "full height: the chain bears the record out"),
		entry(paint.Filled, "▂▁▃", open, "filled: the record and the chain differ"),
		entry(ackedLook.style, "▂▁▃", acked, "not filled: it has been acknowledged"),
		entry(undeterminedLook.style, "▂▁·", undetermined, "low: no verdict yet, or none to be had"),
		paint.Muted.S("A column is an execution; its bars are its hash, and dots mean it has none."),
	}
}
