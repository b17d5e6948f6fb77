// Package list draws the executions as rows.
package list

import (
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/rows"
)

const (
	gap          = 2
	maxID        = 10
	verdictWidth = 16
	hashWidth    = 11
	viaWidth     = 15
	chainWidth   = 12
	minTitle     = 18
	// roomyTitle has room for a payment in words, or for a cause and its loss.
	roomyTitle = 32
)

// Model is the list's scroll position.
type Model struct {
	rows   *rows.View
	offset int
}

// Set gives the list its rows.
func (m *Model) Set(v *rows.View) { m.rows = v }

// Reveal scrolls to a place.
func (m *Model) Reveal(place, height int) {
	m.offset = paint.Reveal(m.offset, place, height, len(m.rows.Listed))
}

func (m *Model) timeLayout() string {
	switch {
	case m.rows.SeveralDays:
		return "01-02 15:04"
	case m.rows.HasTimes:
		return "15:04"
	}
	return ""
}

// A column's width is 0 where the window has no room for it.
type columns struct{ id, time, title, chain, via, hash int }

func (m *Model) columns(width int) columns {
	c := columns{title: width - 2 - verdictWidth - gap}
	offer := func(column *int, width int) {
		if width > 0 && c.title-width-gap >= minTitle {
			*column, c.title = width, c.title-width-gap
		}
	}
	if m.rows.LongestID > 0 {
		offer(&c.id, max(2, min(m.rows.LongestID, maxID)))
	}
	offer(&c.hash, hashWidth)
	offer(&c.time, len(m.timeLayout()))
	if m.rows.SeveralChains {
		offer(&c.chain, chainWidth)
	}
	if c.title-viaWidth-gap >= roomyTitle {
		offer(&c.via, viaWidth)
	}
	return c
}

func (c columns) line(marker, id, at, verdict, title, chain, via, hash paint.Line) paint.Line {
	line := marker.Fit(2)
	for _, cell := range []struct {
		text  paint.Line
		width int
	}{{id, c.id}, {at, c.time}, {verdict, verdictWidth}, {title, c.title}, {chain, c.chain}, {via, c.via}, {hash, c.hash}} {
		if cell.width > 0 {
			line = paint.Join(line, cell.text.Fit(cell.width), paint.Gap(gap))
		}
	}
	return line[:len(line)-1]
}

// Heading names the columns.
func (m *Model) Heading(width int) paint.Line {
	s := paint.Muted.S
	return m.columns(width).line(nil, s("id"), s("UTC"), s("verdict"), s("action"), s("chain"), s("via"), s("hash"))
}

// View is a page of rows.
func (m *Model) View(width, height, cursor int, marked func(*engine.Row) bool) (lines []paint.Line) {
	c := m.columns(width)
	for i := m.offset; i < min(len(m.rows.Listed), m.offset+height); i++ {
		row := m.rows.Row(i)
		var marker paint.Line
		main, minor := paint.Text, paint.Muted
		if i == cursor {
			marker, main, minor = paint.Strong.S(">"), paint.Strong, paint.Strong
		}
		if marked(row) {
			marker = paint.Join(marker.Fit(1), paint.Strong.S("*"))
		}
		id, at, hash := row.Execution.ID, "", "no hash"
		if row.Execution.Swept != nil {
			id = "–"
		}
		if t := row.Time(); !t.IsZero() {
			at = t.UTC().Format(m.timeLayout())
		}
		if h := row.Hash(); h != (common.Hash{}) {
			hash = show.Short(h)
		}
		lines = append(lines, c.line(marker, minor.S(id), minor.S(at), badge(row), title(row, main, minor, c.title),
			minor.S(chainName(row)), minor.S(via(row.Result.Attribution)), minor.S(hash)))
	}
	return lines
}

// title gives way to what an investigation found.
func title(row *engine.Row, main, minor paint.Style, width int) paint.Line {
	line := main.S(checkreport.Title(row))
	if row.Trade == nil {
		return line
	}
	found := paint.Join(minor.S(string(row.Trade.Cause)), main.S(strings.TrimRight(" "+tradereport.Loss(row.Trade), " "))).Clip(width)
	if room := width - found.Width() - 1; room >= 4 {
		return paint.Join(line.Fit(room), paint.Gap(1), found)
	}
	return found
}

func badge(row *engine.Row) paint.Line {
	if row.Waiting || row.Checking {
		return paint.Muted.S("· checking")
	}
	return checkreport.Badge(row)
}

func chainName(row *engine.Row) string {
	if row.ChainID == 0 {
		return ""
	}
	return chains.Known(row.ChainID).Name
}

func via(a *reconcile.Attribution) string {
	switch {
	case a == nil:
		return ""
	case a.Strength == reconcile.Indicated:
		return "only indicated"
	}
	return a.Via
}
