// Package field draws the execution field: a column an execution, and in row r
// a bar as thick as hex digit r of its hash.
package field

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/paint"
	"github.com/reckon/reckon/reconcile"
)

// A column is one cell and a gap.
const pitch = 2

// The thickest bar stops short of its cell, so that rows stay apart.
var bars = []string{"▁", "▂", "▃", "▄", "▅", "▆", "▇"}

// Model is the field's scroll position and its summary of the whole record.
type Model struct {
	rows   []engine.Row
	width  int
	offset int
	// worst is the worst state under each cell of the strip.
	worst []reconcile.State
}

// Set gives the field its rows and its width.
func (m *Model) Set(rows []engine.Row, width int) {
	m.rows, m.width, m.worst = rows, width, nil
	if !m.Scrolls() {
		return
	}
	m.worst = make([]reconcile.State, width)
	for cell := range m.worst {
		from, to := m.under(cell)
		m.worst[cell] = reconcile.Agrees
		for i := from; i < to && m.worst[cell] != reconcile.Divergent; i++ {
			if state := rows[i].Result.Verdict.State(); state != reconcile.Agrees {
				m.worst[cell] = state
			}
		}
	}
}

// under is the rows that a cell of the strip stands for.
func (m *Model) under(cell int) (from, to int) {
	from = cell * len(m.rows) / m.width
	return from, max(from+1, (cell+1)*len(m.rows)/m.width)
}

func (m *Model) columns() int { return max(1, (m.width+1)/pitch) }

// Scrolls reports whether the record is wider than the window, and so has a strip.
func (m *Model) Scrolls() bool { return m.width > 0 && len(m.rows) > m.columns() }

// Reveal scrolls to a row.
func (m *Model) Reveal(row int) { m.offset = paint.Reveal(m.offset, row, m.columns(), len(m.rows)) }

// Strip is the whole record in one line, heavier where the field now is.
func (m *Model) Strip() (line paint.Line) {
	previous := -1
	for cell, state := range m.worst {
		from, to := m.under(cell)
		outside, inside := "─", "━"
		if state == reconcile.Undetermined {
			outside, inside = "╌", "╍"
		}
		glyph := outside
		// Each divergence is marked, and each run of undetermined ones where it starts.
		switch starts := cell == 0 || m.worst[cell-1] != state; {
		case state == reconcile.Divergent && from != previous, state == reconcile.Undetermined && starts:
			glyph = paint.Shape(state)
		case to > m.offset && from < m.offset+m.columns():
			glyph = inside
		}
		line, previous = append(line, paint.Of(state).S(glyph)...), from
	}
	return line
}

// View is the bars, and under them a line with the cursor and a mark for each divergence.
func (m *Model) View(height, cursor int) []paint.Line {
	lines := make([]paint.Line, height+1)
	for i := m.offset; i < min(len(m.rows), m.offset+m.columns()); i++ {
		row := &m.rows[i]
		for r := range height {
			lines[r] = append(append(lines[r], cell(row, r, height)...), paint.Gap(1)...)
		}
		mark := paint.Gap(1)
		if i == cursor {
			mark = paint.Strong.S("^")
		} else if state := row.Result.Verdict.State(); state == reconcile.Divergent {
			mark = paint.Of(state).S(paint.Shape(state))
		}
		lines[height] = append(append(lines[height], mark...), paint.Gap(1)...)
	}
	for i, line := range lines {
		if len(line) > 0 {
			lines[i] = line[:len(line)-1]
		}
	}
	return lines
}

func cell(row *engine.Row, r, height int) paint.Line {
	state := row.Result.Verdict.State()
	if low := (height*4 + 5) / 10; state == reconcile.Undetermined && r < height-max(low, 1) {
		return paint.Gap(1)
	}
	style, levels := paint.Of(state), len(bars)
	if state == reconcile.Divergent {
		// The bars are cut out of the fill, and are kept thin so that the fill is what shows.
		style, levels = paint.Filled, 3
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
	entry := func(sample paint.Line, state reconcile.State, name, meaning string) paint.Line {
		return paint.Join(sample.Fit(7), paint.Of(state).S(paint.Shape(state)+" "+name).Fit(16), paint.Muted.S(meaning))
	}
	spaced := func(style paint.Style, glyphs string) (line paint.Line) {
		for glyph := range strings.SplitSeq(glyphs, "") {
			line = paint.Join(line, style.S(glyph), paint.Gap(1))
		}
		return line
	}
	return []paint.Line{
		entry(spaced(paint.Of(reconcile.Agrees), "▃▇▅"), reconcile.Agrees, "confirmed", "full height: the chain bears the record out"),
		entry(spaced(paint.Filled, "▂▁▃"), reconcile.Divergent, "divergent", "filled: the record and the chain differ"),
		entry(spaced(paint.Of(reconcile.Undetermined), "▂▁·"), reconcile.Undetermined, "undetermined", "low: no verdict yet, or none to be had"),
		paint.Muted.S("A column is an execution; its bars are its hash, and dots mean it has none."),
	}
}
