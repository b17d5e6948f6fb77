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
	"github.com/reckon/reckon/tui/internal/rows"
)

// A column is one cell and a gap.
const pitch = 2

// The thickest bar stops short of its cell, so that rows stay apart.
var bars = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇"}

// Model is the field's scroll position.
type Model struct {
	rows          *rows.View
	width, offset int
}

// Set gives the field its rows and its width.
func (m *Model) Set(v *rows.View, width int) { m.rows, m.width = v, width }

func (m *Model) columns() int { return max(1, (m.width+1)/pitch) }

// HasStrip reports whether the field shows less than the whole record.
func (m *Model) HasStrip() bool {
	return m.width > 0 && len(m.rows.All) > min(m.columns(), len(m.rows.Columns))
}

// Reveal scrolls to a column.
func (m *Model) Reveal(column int) {
	m.offset = paint.Reveal(m.offset, column, m.columns(), len(m.rows.Columns))
}

func (m *Model) window() []int32 {
	return m.rows.Columns[m.offset:min(len(m.rows.Columns), m.offset+m.columns())]
}

// Strip is the whole record in one line, whatever the filter. A cell shows its worst state, and is heavier where the field now is.
func (m *Model) Strip() (line paint.Line) {
	previous, wasUndetermined := -1, false
	for cell := range m.width {
		from := cell * len(m.rows.All) / m.width
		to := max(from+1, (cell+1)*len(m.rows.All)/m.width)
		has := func(indexes []int32) bool {
			at, _ := slices.BinarySearch(indexes, int32(from))
			return at < len(indexes) && int(indexes[at]) < to
		}
		style, mark, strokes := paint.Of(reconcile.Agrees), "", [2]string{"─", "━"}
		undetermined := false
		switch {
		case has(m.rows.Open):
			style, mark = paint.Of(reconcile.Divergent), paint.Shape(reconcile.Divergent)
		case has(m.rows.Acked):
			style, mark = paint.Acked, paint.AckedShape
		case has(m.rows.Undetermined):
			style, mark, strokes, undetermined = paint.Of(reconcile.Undetermined), paint.Shape(reconcile.Undetermined), [2]string{"╌", "╍"}, true
		}
		// Each divergence is marked, and each run of undetermined ones where it starts.
		switch {
		case mark != "" && from != previous && (!undetermined || !wasUndetermined):
		case has(m.window()):
			mark = strokes[1]
		default:
			mark = strokes[0]
		}
		line, previous, wasUndetermined = append(line, style.S(mark)...), from, undetermined
	}
	return line
}

// View is the bars, and under them a line with the cursor and a mark for each divergence.
func (m *Model) View(height int, selected *engine.Row) []paint.Line {
	lines, gap := make([]paint.Line, height+1), paint.Gap(1)
	for n, i := range m.window() {
		row, mark := &m.rows.All[i], gap
		switch {
		case row == selected:
			mark = paint.Strong.S("^")
		case row.Open():
			mark = paint.Of(reconcile.Divergent).S(paint.Shape(reconcile.Divergent))
		case row.Result.Verdict.State() == reconcile.Divergent:
			mark = paint.Acked.S(paint.AckedShape)
		}
		for r := range lines {
			if n == 0 {
				lines[r] = make(paint.Line, 0, m.width)
			} else {
				lines[r] = append(lines[r], gap...)
			}
			if r < height {
				lines[r] = append(lines[r], cell(row, r, height)...)
			}
		}
		lines[height] = append(lines[height], mark...)
	}
	return lines
}

func cell(row *engine.Row, r, height int) paint.Line {
	state := row.Result.Verdict.State()
	if low := (height*4 + 5) / 10; state == reconcile.Undetermined && r < height-max(low, 1) {
		return paint.Gap(1)
	}
	style, levels := paint.Of(state), len(bars)
	if row.Open() {
		// The bars are cut out of the fill, and are kept thin so that the fill is what shows.
		style, levels = paint.Filled, 3
	} else if state == reconcile.Divergent {
		style, levels = paint.Acked, 3
	}
	hash := row.Hash()
	if hash == (common.Hash{}) {
		return style.S("·")
	}
	digit := int(hash[r/2] >> (4 * (1 - r%2)) & 0xf)
	return style.S(bars[digit*levels/16])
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
	return []paint.Line{
		entry(paint.Of(reconcile.Agrees), "▃▇▅", named(reconcile.Agrees, "confirmed"), "full height: the chain bears the record out"),
		entry(paint.Filled, "▂▁▃", named(reconcile.Divergent, "divergent"), "filled: the record and the chain differ"),
		entry(paint.Acked, "▂▁▃", paint.Acked.S(paint.AckedShape+" divergent"), "not filled: it has been acknowledged"),
		entry(paint.Of(reconcile.Undetermined), "▂▁·", named(reconcile.Undetermined, "undetermined"), "low: no verdict yet, or none to be had"),
		paint.Muted.S("A column is an execution; its bars are its hash, and dots mean it has none."),
	}
}
