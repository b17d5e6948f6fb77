package lossview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/view"
)

const (
	// minList is the fewest rows that the list is left with.
	minList = 3
	// columnGap is the room after each breakdown.
	columnGap = 4
)

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	c, height := v.ui.Canvas, v.ui.Window.PageHeight()
	heading := c.Lines(v.heading())
	var top canvas.Block
	switch {
	case v.sums == nil:
	case v.hasTrades():
		top = v.summary()
	default:
		top = c.Lines(v.welcome()...)
	}
	if v.count() == 0 {
		return view.Page{Body: canvas.Stack(heading, top)}
	}
	top = top.Fit(min(top.Height(), height-minList-1))
	return view.Page{Body: canvas.Stack(heading, top, c.Lines(v.list(height-top.Height())...))}
}

// heading has the filter, which gives way to the progress.
func (v *View) heading() paint.Line {
	width := v.ui.Window.Inner()
	var progress paint.Line
	switch waiting := len(v.waiting()); {
	case waiting == 0:
	case v.paused:
		progress = paint.Strong.F("paused, with %s to go", show.Number(waiting))
	default:
		progress = paint.Strong.F("investigating: %s to go", show.Number(waiting))
	}
	title := paint.Text.S("Losses")
	if v.selection.Filtered() {
		title = paint.Join(title, paint.Strong.S(" /"+v.selection.Terms))
	}
	return paint.Divider(title.Clip(max(6, width-progress.Width()-9)), progress, width)
}

const introduction = "Paste a hash or an explorer link, or press : to type one. " +
	"The trade is run again with and without its neighbours, and what is found is kept here. " +
	"The trades of an open record or wallet are summed up here too."

func (v *View) welcome() []paint.Line {
	title := "Why did a trade earn less than it should?"
	switch left := v.sums.Left; {
	case len(v.waiting()) > 0:
		title = "Looking for trades…"
	case left.Unchecked > 0:
		title = "No trade so far, with " + show.Count(left.Unchecked, "execution") + " unchecked."
	case left.NotTrades+left.NotMined+left.NotTheAgents > 0:
		title = "None of the executions is a trade."
	}
	width, blank := v.ui.Window.TextWidth(), []paint.Line{nil}
	return slices.Concat(blank, paint.Strong.Wrap(title, width), blank, paint.Muted.Wrap(introduction, width), blank)
}

// summary is the total, and the charts if there is room for them.
func (v *View) summary() canvas.Block {
	c, width := v.ui.Canvas, v.ui.Window.Inner()
	asides := tradereport.LossAsides(v.sums.Summary)
	if unchecked := v.sums.Left.Unchecked; unchecked > 0 {
		asides = slices.Insert(asides, 0, show.Count(unchecked, "execution")+" unchecked")
	}
	if failure := v.failure(); failure != "" {
		asides = slices.Insert(asides, 1, failure)
	}
	lines := []paint.Line{tradereport.LossTotal(v.sums.Summary)}
	lines = append(lines, paint.Shorten(paint.Muted.Wrap(strings.Join(asides, " · "), width), 2, width)...)

	room := (v.ui.Window.PageHeight()-len(lines))/2 - 2
	bars := min(max(4, len(v.sums.ByCause)), room)
	if bars < 2 {
		return c.Lines(lines...)
	}
	return canvas.Stack(c.Lines(lines...), c.Lines(nil), v.charts(bars).Fit(1+bars))
}

// charts is the breakdowns beside the losses over time. Only a wide window has every breakdown at once.
func (v *View) charts(bars int) canvas.Block {
	c := v.ui.Canvas
	overTime, overTimeWidth := v.overTime(bars)
	breakdowns := tradereport.Breakdowns(v.sums.Sums)
	room := v.ui.Window.Inner() - overTimeWidth
	widths := []int{room}
	if v.ui.Window.Wide() {
		widths = []int{room/3 + 8, room/3 - 4, room/3 - 4} // the first has the longest labels
	} else {
		breakdowns = breakdowns[v.breakdown%len(breakdowns):]
	}
	name := func(a common.Address) string { return cmp.Or(v.names[a], show.Short(a)) }
	var columns []canvas.Block
	for i, width := range widths {
		lines := []paint.Line{paint.Strong.S(breakdowns[i].Title)}
		lines = append(lines, breakdowns[i].Bars(width-columnGap, bars, name)...)
		columns = append(columns, c.Widen(c.Column(lines, width-columnGap), width))
	}
	return canvas.Beside(append(columns, overTime)...)
}

// overTime is the chart of the losses over time, and its width. That is 0 if there is no chart, or no room for it.
func (v *View) overTime(bars int) (canvas.Block, int) {
	inner := v.ui.Window.Inner()
	width := 24
	roomyForOne := inner >= 110 && !v.ui.Window.Wide()
	if roomyForOne || inner >= 190 {
		width *= 2
	}
	chart, peak := tradereport.LossChart(v.sums.Timeline, width, bars)
	if chart == nil || inner < 76 {
		return canvas.Block{}, 0
	}
	title := paint.Spread(paint.Strong.S("Over time"), paint.Muted.S(peak), width)
	return v.ui.Canvas.Lines(slices.Insert(chart, 0, title)...), width
}

// list is the trades, or the other investigations once the cursor has run on into those.
func (v *View) list(height int) []paint.Line {
	title := "Worst first"
	entries := v.sums.Trades
	cursor := v.cursor
	times := tradereport.TradeTimes(v.sums.Timeline)
	var next paint.Line
	if cursor >= len(entries) {
		title = "Other investigations, newest first"
		cursor -= len(entries)
		entries = v.sums.Others
		times = tradereport.TradeTimes(nil)
	} else if others := len(v.sums.Others); others > 0 {
		next = paint.Muted.S(", then " + show.Count(others, "other"))
	}
	width := v.ui.Window.Inner()
	position := paint.Muted.F("%s of %s", show.Number(cursor+1), show.Number(len(entries)))
	lines := []paint.Line{paint.Divider(paint.Text.S(title), paint.Join(position, next), width)}

	room := height - 1
	short := func(h common.Hash) string { return show.Short(h) }
	v.offset = listing.Reveal(v.offset, cursor, room, len(entries))
	for i := v.offset; i < min(len(entries), v.offset+room); i++ {
		style, _ := listing.Styles(i == cursor)
		marker := paint.Gap(1)
		if i == cursor {
			marker = paint.Strong.S(">")
		}
		lines = append(lines, paint.Join(marker, tradereport.TradeLine(entries[i], style, times, short, width-1)))
	}
	return lines
}
