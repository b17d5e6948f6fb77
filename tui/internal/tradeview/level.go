package tradeview

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/view"
)

// A page is what one level of the stack shows.
type page interface {
	title() string
	items(width int) []item
	// report is the one that the page is about, or nil.
	report() *forensics.Report
}

// An item is some lines of a page.
type item struct {
	lines []paint.Line
	// evidence, culprit and trader are where enter leads, and toggle is what it does otherwise.
	evidence []string
	culprit  common.Hash
	trader   common.Address
	toggle   func()
	// question and outcome mark the two ends of a turn in a conversation.
	question, outcome bool
}

func plain(lines ...paint.Line) item { return item{lines: lines} }

// selectable reports whether the cursor can rest on the item.
func (it item) selectable() bool {
	leads := it.evidence != nil || it.culprit != common.Hash{} || it.trader != common.Address{}
	return it.question || it.outcome || leads || it.toggle != nil
}

// A level is a page, and the operator's place on it.
type level struct {
	page page
	// cursor counts the selectable items, and scroll counts lines.
	cursor, scroll int
}

func (l *level) items(window view.Window) []item {
	return l.page.items(window.TextWidth() - listing.MarkerWidth)
}

func selectable(items []item) []item {
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !it.selectable() })
}

func countLines(items []item) int {
	lines := 0
	for _, it := range items {
		lines += len(it.lines)
	}
	return lines
}

// selected is the item under the cursor, or the zero value if the page has nothing to select.
func (l *level) selected(window view.Window) item {
	choices := selectable(l.items(window))
	if len(choices) == 0 {
		return item{}
	}
	return choices[min(l.cursor, len(choices)-1)]
}

// move moves the cursor, or scrolls a page that has nothing to select.
func (l *level) move(km *keys.Map, k tea.KeyMsg, window view.Window) {
	items, height := l.items(window), window.PageHeight()
	choices := len(selectable(items))
	if choices == 0 {
		l.scroll = km.Move(k, height)(l.scroll, countLines(items)-height)
		return
	}
	l.cursor = km.Move(k, height/3)(l.cursor, choices-1)
}

// draw returns the lines in view, and how many are below them.
func (l *level) draw(window view.Window) (lines []paint.Line, below int) {
	items, height := l.items(window), window.PageHeight()
	switch p := l.page.(type) {
	case *progressPage:
		l.scroll = countLines(items)
	case *conversation:
		if p.changed {
			l.followLastTurn(items, height)
			p.changed = false
		}
	}
	choice := 0
	for _, it := range items {
		isCursor := it.selectable() && choice == l.cursor
		if isCursor {
			l.reveal(len(lines), len(lines)+len(it.lines), height)
		}
		if it.selectable() {
			choice++
		}
		lines = append(lines, paint.Hang(listing.Marker(isCursor), it.lines)...)
	}
	l.scroll = max(0, min(l.scroll, len(lines)-height))
	lines = lines[l.scroll:]
	return paint.Head(lines, height), max(0, len(lines)-height)
}

// reveal scrolls to the cursor's lines. Some of what follows is kept in view too, so that they do not ride the edge.
func (l *level) reveal(start, end, height int) {
	if l.cursor == 0 && end <= height {
		l.scroll = 0
		return
	}
	l.scroll = max(l.scroll, end+height/4-height)
	l.scroll = min(l.scroll, start)
}

// followLastTurn puts the cursor on the outcome of the last question, and shows that question too if it all fits.
func (l *level) followLastTurn(items []item, height int) {
	var choice, line, outcomeLine int
	for _, it := range items {
		if it.question {
			l.scroll = line
		}
		if it.outcome {
			l.cursor = choice
			outcomeLine = line
		}
		if it.selectable() {
			choice++
		}
		line += len(it.lines)
	}
	l.scroll = max(l.scroll, min(outcomeLine, line-height))
}
