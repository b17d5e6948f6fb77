// Package field draws the execution field: a column an execution, and in row r
// a bar as thick as hex digit r of its hash.
package field

import (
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

// A barSet is the cells that the columns of one state are made of. They are built once, since a frame has hundreds.
type barSet struct {
	// byDigit has the bar for each hex digit.
	byDigit [16]paint.Line
	noHash  paint.Line
}

// newBarSet takes the thickest bar in eighths of a cell.
func newBarSet(style paint.Style, thickest int) *barSet {
	set := &barSet{noHash: style.S("·")}
	for digit := range set.byDigit {
		set.byDigit[digit] = style.S(paint.Eighths(1 + digit*thickest/16))
	}
	return set
}

const (
	// thick stops short of the whole cell, so that rows stay apart.
	thick = 7
	// thin is for a divergence. Its bars are cut out of the fill, and the fill is what should show.
	thin = 3
)

var (
	confirmedBars    = newBarSet(paint.Of(reconcile.Agrees), thick)
	undeterminedBars = newBarSet(paint.Of(reconcile.Undetermined), thick)
	openBars         = newBarSet(paint.Filled, thin)
	ackedBars        = newBarSet(paint.Acked, thin)
)

var (
	blank = paint.Gap(1)
	label = paint.Muted.S("   a column for each execution")
)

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

// Draw is the bars, and under them a line with the cursor and a mark for each divergence.
func (m *Model) Draw(height int, selected *engine.Row) []paint.Line {
	var lines []paint.Line
	for level := range height {
		lines = append(lines, m.line(func(row *engine.Row) paint.Line { return bar(row, level, height) }))
	}
	// A short record leaves room to say what the bars are.
	last := len(lines) - 1
	if labelled := paint.Join(lines[last], label); labelled.Width() <= m.width {
		lines[last] = labelled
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
	set := confirmedBars
	switch state := row.Result.Verdict.State(); {
	case row.Open():
		set = openBars
	case state == reconcile.Divergent:
		set = ackedBars
	case state == reconcile.Undetermined:
		set = undeterminedBars
	}
	lowHeight := max(1, (height*4+5)/10) // 40%, rounded
	switch hash := row.Hash(); {
	case set == undeterminedBars && level < height-lowHeight:
		return blank
	case hash == common.Hash{}:
		return set.noHash
	default:
		return set.byDigit[hexDigit(hash, level)]
	}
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
