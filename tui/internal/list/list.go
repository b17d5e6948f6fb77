// Package list draws the executions as rows.
package list

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/paint"
	"github.com/reckon/reckon/internal/report"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/reconcile"
)

const (
	gap          = 2
	maxID        = 10
	verdictWidth = 16
	hashWidth    = 11
	viaWidth     = 15
	chainWidth   = 12
	minTitle     = 18
)

// Model is the list's scroll position and the shape of its columns.
type Model struct {
	rows          []engine.Row
	offset        int
	idWidth       int
	timeLayout    string
	severalChains bool
}

// Set gives the list its rows.
func (m *Model) Set(rows []engine.Row) {
	m.rows, m.idWidth, m.timeLayout, m.severalChains = rows, 2, "", false
	var day time.Time
	for i := range rows {
		row := &rows[i]
		if row.Execution.Swept == nil {
			m.idWidth = max(m.idWidth, min(len(row.Execution.ID), maxID))
		}
		m.severalChains = m.severalChains || row.ChainID != rows[0].ChainID
		switch at := row.Time().Truncate(24 * time.Hour); {
		case at.IsZero():
		case day.IsZero():
			day, m.timeLayout = at, "15:04"
		case !at.Equal(day):
			m.timeLayout = "01-02 15:04"
		}
	}
}

// Reveal scrolls to a row.
func (m *Model) Reveal(row, height int) { m.offset = paint.Reveal(m.offset, row, height, len(m.rows)) }

// A column's width is 0 where the window has no room for it.
type columns struct{ id, time, title, chain, via, hash int }

func (m *Model) columns(width int) columns {
	c := columns{title: width - 2 - verdictWidth - gap}
	offer := func(column *int, width int) {
		if width > 0 && c.title-width-gap >= minTitle {
			*column, c.title = width, c.title-width-gap
		}
	}
	offer(&c.id, m.idWidth)
	offer(&c.hash, hashWidth)
	offer(&c.time, len(m.timeLayout))
	if m.severalChains {
		offer(&c.chain, chainWidth)
	}
	offer(&c.via, viaWidth)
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
func (m *Model) View(width, height, cursor int) (lines []paint.Line) {
	c := m.columns(width)
	for i := m.offset; i < min(len(m.rows), m.offset+height); i++ {
		row := &m.rows[i]
		var marker paint.Line
		main, minor := paint.Text, paint.Muted
		if i == cursor {
			marker, main, minor = paint.Strong.S(">"), paint.Strong, paint.Strong
		}
		id, at, hash := row.Execution.ID, "", "no hash"
		if row.Execution.Swept != nil {
			id = "–"
		}
		if t := row.Time(); !t.IsZero() {
			at = t.UTC().Format(m.timeLayout)
		}
		if h := row.Hash(); h != (common.Hash{}) {
			hash = show.Short(h)
		}
		lines = append(lines, c.line(marker, minor.S(id), minor.S(at), badge(row), main.S(report.Title(row)),
			minor.S(chainName(row)), minor.S(via(row.Result.Attribution)), minor.S(hash)))
	}
	return lines
}

func badge(row *engine.Row) paint.Line {
	if row.Waiting || row.Checking {
		return paint.Muted.S("· checking")
	}
	return paint.Badge(row.Result.Verdict)
}

func chainName(row *engine.Row) string {
	if row.ChainID == 0 {
		return ""
	}
	return chain.Known(row.ChainID).Name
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
