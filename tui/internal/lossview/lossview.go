// Package lossview is the Investigate view's home: the losses by cause and over time, above the trades, worst first.
package lossview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
)

const (
	// From this width every breakdown is shown at once.
	wide       = 138
	chartWidth = 24
	gap        = 4
	minList    = 3
)

// Model is the cursor's place among the trades and, after them, the other investigations.
type Model struct {
	Names map[common.Address]string
	// Paused is set while the operator wants no trade investigated unasked.
	Paused bool

	// all is nil until the first sums arrive.
	all            *engine.Losses
	cursor, offset int
	// moved is set once the operator has chosen a row, which the cursor then stays with.
	moved     bool
	breakdown int
}

// Set gives the view new sums.
func (m *Model) Set(l *engine.Losses) {
	was, ok := m.Selected()
	m.all = l
	if m.cursor = max(0, min(m.cursor, m.Len()-1)); ok && m.moved {
		if at := slices.IndexFunc(l.Trades, func(e losses.Entry) bool { return e.Key == was.Key }); at >= 0 {
			m.cursor = at
		} else if at := slices.IndexFunc(l.Others, func(e losses.Entry) bool { return e.Key == was.Key }); at >= 0 {
			m.cursor = len(l.Trades) + at
		}
	}
}

// Todo lists the rows that wait to be investigated.
func (m *Model) Todo() []*engine.Row {
	if m.all == nil {
		return nil
	}
	return m.all.Todo
}

// HasTrades is false while there is nothing to sum up.
func (m *Model) HasTrades() bool { return m.all != nil && len(m.all.Trades) > 0 }

// Failure is why some trade could not be investigated, or "".
func (m *Model) Failure() string {
	if m.all == nil || m.all.Summary.Failed == 0 {
		return ""
	}
	return m.all.Trades[slices.IndexFunc(m.all.Trades, func(e losses.Entry) bool { return e.Error != "" })].Error
}

// Len is the number of rows.
func (m *Model) Len() int {
	if m.all == nil {
		return 0
	}
	return len(m.all.Trades) + len(m.all.Others)
}

func (m *Model) entry(i int) losses.Entry {
	if i < len(m.all.Trades) {
		return m.all.Trades[i]
	}
	return m.all.Others[i-len(m.all.Trades)]
}

// Selected is the row under the cursor.
func (m *Model) Selected() (e losses.Entry, ok bool) {
	if m.cursor >= m.Len() {
		return e, false
	}
	return m.entry(m.cursor), true
}

// Move takes the cursor to where travel says.
func (m *Model) Move(travel func(from, last int) int) {
	m.cursor, m.moved = travel(m.cursor, m.Len()-1), true
}

// NextBreakdown changes the one that a narrow window shows.
func (m *Model) NextBreakdown() { m.breakdown++ }

// Rule heads the view. scope says which executions it is about.
func (m *Model) Rule(scope string, width int) paint.Line {
	var progress paint.Line
	if n := len(m.Todo()); n > 0 && m.Paused {
		progress = paint.Strong.F("paused, with %s to go", show.Number(n))
	} else if n > 0 {
		progress = paint.Strong.F("investigating: %s to go", show.Number(n))
	}
	return paint.Divider(paint.Join(paint.Text.S("Losses"), paint.Strong.S(scope)).Clip(max(6, width-progress.Width()-9)), progress, width)
}

// View fills a page.
func (m *Model) View(width, height int) (lines []paint.Line) {
	if m.all == nil {
		return nil
	}
	if m.HasTrades() {
		lines = m.head(width, height)
	} else {
		lines = m.welcome(min(width, 110))
	}
	if m.Len() == 0 {
		return lines
	}
	lines = lines[:max(0, min(len(lines), height-minList-1))]
	return append(lines, m.list(width, height-len(lines))...)
}

func (m *Model) welcome(width int) []paint.Line {
	title := "Why did a trade earn less than it should?"
	if left := m.all.Left; len(m.all.Todo) > 0 {
		title = "Looking for trades…"
	} else if left.Unchecked > 0 {
		title = "No trade so far, with " + show.Count(left.Unchecked, "execution") + " unchecked."
	} else if left.NotTrades+left.NotMined+left.NotTheAgents > 0 {
		title = "None of the executions is a trade."
	}
	return slices.Concat([]paint.Line{nil}, paint.Strong.Wrap(title, width), []paint.Line{nil},
		paint.Muted.Wrap("Paste a hash or an explorer link, or press : to type one. The trade is run again with and without its neighbours, "+
			"and what is found is kept here. The trades of an open record or wallet are summed up here too.", width), []paint.Line{nil})
}

func (m *Model) head(width, height int) []paint.Line {
	s := m.all.Summary
	asides := tradereport.LossAsides(s)
	if n := m.all.Left.Unchecked; n > 0 {
		asides = slices.Insert(asides, 0, show.Count(n, "execution")+" unchecked")
	}
	if failure := m.Failure(); failure != "" {
		asides = slices.Insert(asides, 1, failure)
	}
	lines := append([]paint.Line{tradereport.LossTotal(s)}, paint.Shorten(paint.Muted.Wrap(strings.Join(asides, " · "), width), 2, width)...)
	breakdowns := tradereport.Breakdowns(m.all.Sums)
	bars := min(max(4, len(m.all.ByCause)), (height-len(lines))/2-2)
	if bars < 2 {
		return lines
	}
	chartRoom := chartWidth
	if width < wide {
		breakdowns = breakdowns[m.breakdown%len(breakdowns):][:1]
	}
	if width >= 110 && width < wide || width >= 190 {
		chartRoom = 2 * chartWidth
	}
	chart, peak := tradereport.LossChart(m.all.Timeline, chartRoom, bars)
	var columns []paint.Line
	if chart != nil && width >= 76 {
		columns, width = append([]paint.Line{paint.Spread(paint.Strong.S("Over time"), paint.Muted.S(peak), chartRoom)}, chart...), width-chartRoom
	}
	// The first has the longest labels.
	each := width / len(breakdowns)
	for i, b := range slices.Backward(breakdowns) {
		room := each - gap
		if len(breakdowns) > 1 {
			room += []int{8, -4, -4}[i]
		}
		column := append([]paint.Line{paint.Strong.S(b.Title)}, b.Bars(room, bars, func(a common.Address) string { return cmp.Or(m.Names[a], show.Short(a)) })...)
		columns = paint.Beside(column, room, paint.Gap(gap), columns)
	}
	return slices.Concat(lines, []paint.Line{nil}, paint.Block(columns, bars+1))
}

func (m *Model) list(width, height int) []paint.Line {
	trades, title, times := len(m.all.Trades), "Worst first", tradereport.TradeTimes(m.all.Timeline)
	first, end := 0, trades
	// The other investigations are a list of their own, which the cursor runs on into.
	position := paint.Muted.F("%s of %s", show.Number(m.cursor+1), show.Number(trades))
	if others := len(m.all.Others); m.cursor >= trades {
		first, end, title, times = trades, m.Len(), "Other investigations, newest first", tradereport.TradeTimes(nil)
		position = paint.Muted.F("%s of %s", show.Number(m.cursor-trades+1), show.Number(others))
	} else if others > 0 {
		position = paint.Join(position, paint.Muted.S(", then "+show.Count(others, "other")))
	}
	lines := []paint.Line{paint.Divider(paint.Text.S(title), position, width)}
	m.offset = paint.Reveal(m.offset, m.cursor-first, height-1, end-first)
	for i := first + m.offset; i < min(end, first+m.offset+height-1); i++ {
		marker, style := paint.Gap(1), paint.Text
		if i == m.cursor {
			marker, style = paint.Strong.S(">"), paint.Strong
		}
		lines = append(lines, paint.Join(marker, tradereport.TradeLine(m.entry(i), style, times, func(h common.Hash) string { return show.Short(h) }, width-1)))
	}
	return lines
}
